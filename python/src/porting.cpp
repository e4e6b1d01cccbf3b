#include "porting.hpp"

#include "arguments.hpp"
#include "array.hpp"
#include "attributes.hpp"
#include "floor/floor.hpp"
#include "porting/explain.hpp"
#include "porting/lint.hpp"
#include "porting/translate.hpp"
#include "spec.hpp"

namespace ndpool::python {
namespace {

using namespace nb::literals;

Attribute tree_of(const std::vector<std::string>& lines) {
  return Attribute::List(lines.begin(), lines.end());
}

Attribute tree_of(const std::vector<porting::Step>& steps) {
  Attribute::List list;
  for (const auto& [name, arguments] : steps) list.push_back(Attribute::List{name, arguments});
  return list;
}

Attribute tree_of(const Tensor& array) {
  const auto values = array.values<double>();
  return Attribute::List{Attribute::List(values.begin(), values.end()),
                         porting::to_attribute(array.shape())};
}

Attribute tree_of(const std::optional<porting::Counterexample>& example) {
  if (!example) return nullptr;
  return Attributes{{"input", tree_of(example->input)},
                    {"expected", tree_of(example->expected)},
                    {"nearest", tree_of(example->nearest)},
                    {"actual", example->nearest.empty() ? nullptr : tree_of(example->actual)}};
}

Attribute tree_of(const std::vector<porting::Finding>& findings) {
  Attribute::List list;
  for (const auto& [rule, reason, fix, replacement] : findings) {
    list.emplace_back(Attributes{
        {"rule", rule}, {"reason", reason}, {"fix", fix}, {"replacement", tree_of(replacement)}});
  }
  return list;
}

porting::PartialShape to_partial_shape(nb::handle shape) {
  if (shape.is_none()) return std::nullopt;
  if (!PyTuple_Check(shape.ptr()) && !PyList_Check(shape.ptr())) {
    fail<TypeError>("shape is ", shown(shape), "; use a tuple of ints, names and None");
  }
  std::vector<std::optional<TDim>> lengths;
  for (const nb::handle entry : shape) {
    lengths.push_back(entry.is_none() ? std::nullopt : std::optional(to_size(entry)));
  }
  return lengths;
}

/// From `ndpool._porting.Layer`.
porting::NamedLayer to_layer(nb::handle layer) {
  return {to_text("dialect", layer.attr("dialect")), to_version(layer.attr("version")),
          to_text("layer", layer.attr("name")),
          to_attributes(nb::cast<nb::dict>(layer.attr("attributes")))};
}

porting::Source to_source(nb::handle layer, nb::handle shape) {
  if (!nb::isinstance<PythonSpec>(layer)) {
    return porting::Source::read(to_layer(layer), to_partial_shape(shape));
  }
  const auto& [spec, index_type] = to_spec(layer);
  return {spec, index_type.has_value(), to_partial_shape(shape)};
}

nb::object explain(nb::handle layer, nb::handle shape) {
  return from_attribute(porting::explain(to_source(layer, shape)));
}

nb::object translate(nb::handle layer, nb::handle shape, nb::handle to, nb::handle version) {
  const porting::Source source = to_source(layer, shape);
  const auto result = porting::translate(source, to_text("to", to), to_version(version));
  return from_attribute(Attributes{{"version", result.version},
                                   {"input_shape", porting::to_attribute(source.shape)},
                                   {"output_shape", porting::to_attribute(source.output_shape())},
                                   {"steps", tree_of(result.replacement.steps)},
                                   {"notes", tree_of(result.replacement.notes)},
                                   {"reasons", tree_of(result.reasons)},
                                   {"counterexample", tree_of(result.counterexample)}});
}

nb::object lint_pool(nb::handle node, nb::handle shape, bool is_in_qdq_form) {
  return from_attribute(
      tree_of(porting::lint_pool(to_layer(node), to_partial_shape(shape), is_in_qdq_form)));
}

nb::object lint_unpool(const nb::dict& attributes, nb::handle shape, nb::handle requested) {
  return from_attribute(tree_of(porting::lint_unpool(
      to_attributes(attributes), to_partial_shape(shape), to_partial_shape(requested))));
}

PythonSpec spec_of_layer(nb::handle layer) {
  const auto [spec, index_type] = to_layer(layer).read();
  return {spec, index_type};
}

std::uint64_t move_bytes(nb::handle source, nb::handle destination, int threads) {
  const Array input = borrow_array("source", source, Access::read);
  const Array output = borrow_array("destination", destination, Access::write);
  return memory_floor::move_bytes(bytes_in(input), bytes_in(output), threads);
}

}  // namespace

void bind_porting(nb::module_& module) {
  module.def("explain", explain, "layer"_a, "shape"_a.none());
  module.def("translate", translate, "layer"_a, "shape"_a.none(), "to"_a.none(),
             "to_version"_a.none());
  module.def("lint_pool", lint_pool, "node"_a, "shape"_a.none(), "is_in_qdq_form"_a = false);
  module.def("lint_unpool", lint_unpool, "attributes"_a, "shape"_a.none(), "requested"_a.none());
  module.def("spec_of_layer", spec_of_layer, "layer"_a);
  module.def("move_bytes", move_bytes, "source"_a, "destination"_a, "threads"_a);
}

}  // namespace ndpool::python
