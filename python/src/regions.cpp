// A region is a tuple of slices here, so that it can index an array.
#include "regions.hpp"

#include <vector>

#include "arguments.hpp"
#include "array.hpp"
#include "core/fail.hpp"
#include "gil.hpp"
#include "masks.hpp"
#include "regions/regions.hpp"
#include "spec.hpp"

namespace ndpool::python {
namespace {

using namespace nb::literals;
using geometry::Region;
using regions::RegionPooling;
using std::int64_t;

Region to_region(nb::handle slices) {
  Region region;
  for (const nb::handle cut : slices) {
    const int64_t start = to_integer("start", cut.attr("start"));
    region.begin.push_back(start);
    region.shape.push_back(to_integer("stop", cut.attr("stop")) - start);
  }
  return region;
}

nb::tuple to_slices(const Region& region) {
  nb::list slices;
  for (int axis = 0; axis < region.shape.size(); ++axis) {
    slices.append(
        nb::slice(nb::int_(region.begin[axis]), nb::int_(region.range(axis).end), nb::none()));
  }
  return nb::tuple(slices);
}

const geometry::Windows& windows_of(const RegionPooling& self, int axis) {
  if (axis < 0 || axis >= self.geometry().rank) fail("axis is ", axis, "; there is no such axis");
  return self.geometry().windows[axis];
}

/// The values and perhaps the indices, in the memory order of `model`, as `fill` writes them.
template <class Fill>
nb::tuple results(const RegionPooling& self, const Layout& model, const Shape& shape, Fill fill) {
  const Array values = numpy::make(Layout::like(model, self.output_type(), shape));
  const std::optional<DType> index_type = self.index_type();
  const Array indices = index_type ? numpy::make(Layout::like(model, *index_type, shape)) : Array{};
  run_interruptibly([&] { fill(values.view, indices.view); });
  return index_type ? nb::make_tuple(values.object, indices.object) : nb::make_tuple(values.object);
}

/// Only the type of `example` is used, and only the types and shapes of the masks.
void construct_regions(RegionPooling* self, nb::handle spec, nb::handle example, nb::handle shape,
                       nb::handle where, nb::handle weights) {
  const PythonSpec& given = to_spec(spec);
  const DType dtype = borrow_array("x", example, Access::inspect).view.layout.dtype();
  const Shape whole = to_shape("shape", shape);
  const MaskTypes masks = check_masks(given.spec, MaskArrays(where, weights).layouts(), whole);
  new (self) RegionPooling(given.spec, dtype, whole, given.index_type, masks);
}

nb::tuple empty_results(const RegionPooling& self) {
  const Shape shape = Region::at_origin(self.geometry().output_shape()).begin;
  return results(self, Layout(DType::uint8, shape), shape, [](const View&, const View&) {});
}

nb::tuple output_chunks(const RegionPooling& self, int axis, nb::handle input_chunks) {
  std::vector<int64_t> lengths;
  for (const nb::handle length : input_chunks) lengths.push_back(to_integer("a chunk", length));
  nb::list chunks;
  for (const int64_t length : geometry::output_chunks(windows_of(self, axis), lengths)) {
    chunks.append(length);
  }
  return nb::tuple(chunks);
}

nb::tuple choose_tile(const RegionPooling& self, int64_t bytes, nb::handle order,
                      nb::handle input_block, nb::handle output_block) {
  const auto tile =
      self.choose_tile(bytes, to_shape("order", order), to_shape("input_block", input_block),
                       to_shape("output_block", output_block));
  return nb::make_tuple(to_python(tile.outputs), to_python(tile.inputs));
}

nb::tuple pool_region(const RegionPooling& self, nb::handle x, nb::handle where, nb::handle weights,
                      nb::handle outputs, int threads) {
  const MaskArrays masks(where, weights);
  const Array input = borrow_array("x", x, Access::read);
  const Region region = to_region(outputs);
  return results(
      self, input.view.layout, region.shape, [&](const View& values, const View& indices) {
        self.pool(input.view, region, values, indices, {.threads = threads}, masks.views());
      });
}

nb::object reduce(const RegionPooling& self, nb::handle x, nb::handle where, nb::handle weights,
                  nb::handle piece, nb::handle outputs) {
  const MaskArrays masks(where, weights);
  const Array input = borrow_array("x", x, Access::read);
  const Region part = to_region(piece);
  const Region region = to_region(outputs);
  const Array partial = numpy::make(Layout(DType::uint8, {self.partial_bytes(region)}));
  run_interruptibly(
      [&] { self.reduce(input.view, part, region, bytes_in(partial), masks.views()); });
  return partial.object;
}

void merge(const RegionPooling& self, nb::handle total, nb::handle other, nb::handle outputs) {
  self.merge(to_region(outputs), bytes_in(borrow_array("total", total, Access::write)),
             bytes_in(borrow_array("other", other, Access::read)));
}

nb::tuple finish_partial(const RegionPooling& self, nb::handle total, nb::handle outputs) {
  const Array partial = borrow_array("total", total, Access::read);
  const Region region = to_region(outputs);
  return results(self, Layout(DType::uint8, region.shape), region.shape,
                 [&](const View& values, const View& indices) {
                   self.finish(region, bytes_in(partial), values, indices);
                 });
}

}  // namespace

void bind_regions(nb::module_& module) {
  nb::class_<RegionPooling> type(module, "Regions", nb::is_final());
  type.def("__init__", construct_regions, "spec"_a.none(), "example"_a, "shape"_a,
           "where"_a = nb::none(), "weights"_a = nb::none());
  type.def_prop_ro("output_shape", [](const RegionPooling& self) {
    return to_python(self.geometry().output_shape());
  });
  type.def("empty_results", empty_results);
  type.def(
      "inputs_of",
      [](const RegionPooling& self, nb::handle outputs) {
        return to_slices(self.inputs_of(to_region(outputs)));
      },
      "outputs"_a);
  type.def("output_chunks", output_chunks, "axis"_a, "input_chunks"_a);
  type.def(
      "output_grid",
      [](const RegionPooling& self, int axis) {
        const auto [origin, step] = geometry::output_grid(windows_of(self, axis));
        return nb::make_tuple(origin, step);
      },
      "axis"_a);
  type.def(
      "is_worth_splitting",
      [](const RegionPooling& self, int axis, int64_t chunk) {
        return geometry::is_worth_splitting(windows_of(self, axis), chunk) && self.can_cut(axis);
      },
      "axis"_a, "chunk"_a);
  type.def("choose_tile", choose_tile, "budget"_a, "order"_a, "input_block"_a, "output_block"_a);
  type.def("pool", pool_region, "x"_a, "where"_a.none(), "weights"_a.none(), "outputs"_a,
           "threads"_a);
  type.def("reduce", reduce, "x"_a, "where"_a.none(), "weights"_a.none(), "piece"_a, "outputs"_a);
  type.def("merge", merge, "total"_a, "other"_a, "outputs"_a);
  type.def("finish", finish_partial, "total"_a, "outputs"_a);
}

}  // namespace ndpool::python
