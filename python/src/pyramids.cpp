#include "pyramids.hpp"

#include <vector>

#include "arguments.hpp"
#include "array.hpp"
#include "gil.hpp"
#include "masks.hpp"
#include "regions/pyramid.hpp"
#include "spec.hpp"

namespace ndpool::python {
namespace {

using namespace nb::literals;
using regions::Pyramid;

/// An array from `make` for each layout, as `fill` writes them.
template <class Make, class Fill>
nb::list new_levels(const std::vector<Layout>& layouts, Make make, Fill fill) {
  std::vector<Array> arrays;
  std::vector<View> views;
  arrays.reserve(layouts.size());
  views.reserve(layouts.size());
  for (const Layout& layout : layouts) views.push_back(arrays.emplace_back(make(layout)).view);
  run_interruptibly([&] { fill(views); });
  nb::list levels;
  for (const Array& array : arrays) levels.append(finish(array));
  return levels;
}

nb::list specs_of_levels(const PythonSpec& first, nb::handle levels, nb::handle shape) {
  nb::list specs;
  for (const Spec& spec :
       regions::pyramid_specs(first.spec, to_integer("levels", levels), to_shape("shape", shape))) {
    specs.append(PythonSpec{spec, std::nullopt});
  }
  return specs;
}

nb::list whole_pyramid(nb::handle x, const PythonSpec& first, nb::handle levels, nb::handle where,
                       nb::handle weights) {
  const Array input = borrow_array("x", x, Access::read_untracked);
  const Layout& layout = input.view.layout;
  const MaskArrays masks(where, weights);
  check_masks(first.spec, masks.layouts(), layout.shape());
  std::vector<Layout> layouts;
  for (const Spec& spec :
       regions::pyramid_specs(first.spec, to_integer("levels", levels), layout.shape())) {
    layouts.push_back(spec.output_layout(layout));
  }
  return new_levels(
      layouts, [&](const Layout& level) { return make_array_like(input, level); },
      [&](std::span<const View> results) {
        regions::pool_pyramid(input.view, first.spec, results, {}, masks.views());
      });
}

/// Only the type of `example` is used, and only the types and shapes of the masks.
void construct_pyramid(Pyramid* self, const PythonSpec& first, std::int64_t levels,
                       std::int64_t tile_levels, nb::handle example, nb::handle shape,
                       nb::handle where, nb::handle weights) {
  const DType dtype = borrow_array("x", example, Access::inspect).view.layout.dtype();
  const Shape whole = to_shape("shape", shape);
  const MaskTypes masks = check_masks(first.spec, MaskArrays(where, weights).layouts(), whole);
  new (self) Pyramid(first.spec, levels, tile_levels, dtype, whole, masks);
}

nb::list levels_of_tile(Pyramid& self, nb::handle x, nb::handle where, nb::handle weights,
                        nb::handle begin, int threads) {
  const MaskArrays masks(where, weights);
  const Array input = borrow_array("x", x, Access::read);
  const Shape origin = to_shape("begin", begin);
  return new_levels(self.tile_layouts(input.view.layout), numpy::make,
                    [&](std::span<const View> results) {
                      self.pool(input.view, origin, results, {.threads = threads}, masks.views());
                    });
}

nb::list last_levels(Pyramid& self) {
  return new_levels(self.last_layouts(), numpy::make,
                    [&](std::span<const View> results) { self.finish(results, {}); });
}

}  // namespace

void bind_pyramids(nb::module_& module) {
  module.def("pyramid_specs", specs_of_levels, "first"_a, "levels"_a.none(), "shape"_a);
  module.def("pyramid", whole_pyramid, "x"_a.none(), "first"_a, "levels"_a.none(), "where"_a.none(),
             "weights"_a.none());
  nb::class_<Pyramid> type(module, "Pyramid", nb::is_final());
  type.def("__init__", construct_pyramid, "first"_a, "levels"_a, "tile_levels"_a, "example"_a,
           "shape"_a, "where"_a.none(), "weights"_a.none());
  type.def("pool", levels_of_tile, "x"_a, "where"_a.none(), "weights"_a.none(), "begin"_a,
           "threads"_a);
  type.def("finish", last_levels);
}

}  // namespace ndpool::python
