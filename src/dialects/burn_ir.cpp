#include "ndpool/burn_ir.hpp"

#include "dialects/burn_fields.hpp"
#include "dialects/burn_step.hpp"
#include "dialects/json_text.hpp"
#include "json/parse.hpp"
#include "ops/op_table.hpp"

namespace ndpool::burn {
namespace {

using dialects::Field;
using dialects::Fields;

constexpr std::size_t kOpCount = std::variant_size_v<OperationIr>;

template <std::size_t... Positions>
OperationIr blank_op(std::size_t position, std::index_sequence<Positions...> /*all*/) {
  OperationIr op;
  ((position == Positions ? static_cast<void>(op.emplace<Positions>()) : void()), ...);
  return op;
}

OperationIr blank_op(std::size_t position) {
  return blank_op(position, std::make_index_sequence<kOpCount>{});
}

std::string name_of(const OperationIr& op) {
  return std::visit([]<class T>(const T&) { return name_of_layer<T>(); }, op);
}

bool uses_ceil_mode(const OperationIr& any) {
  return std::visit(
      []<class T>(const T& op) {
        if constexpr (Slides<T>) return op.ceil_mode;
        return false;
      },
      any);
}

Attributes op_fields(const OperationIr& any, Release release) {
  check_release_has(release, uses_ceil_mode(any), false);
  return std::visit([&](const auto& op) { return fields_of(op, release); }, any);
}

Attribute op_tree(const OperationIr& op, Release release) {
  return Attributes{{"Module", Attributes{{name_of(op), op_fields(op, release)}}}};
}

void read_op_fields(Fields& fields, Source source, OperationIr& any) {
  std::visit([&](auto& op) { read_fields(fields, source, op); }, any);
}

OperationIr read_op(const Field& field) {
  constexpr std::array<std::string_view, 1> kModule{"Module"};
  static const std::vector<std::string> kOwnedNames = op_names("");
  static const std::vector<std::string_view> kNames(kOwnedNames.begin(), kOwnedNames.end());

  const auto outer = field.variant(kModule);
  if (!outer) field.refuse(R"(a pooling operation, such as {"Module": {"MaxPool2d": {...}}})");
  const auto inner = outer->second.variant(kNames);
  if (!inner) outer->second.refuse("one operation: " + dialects::alternatives(kNames));
  OperationIr op = blank_op(inner->first);
  Fields fields(inner->second);
  read_op_fields(fields, Source::file, op);
  return op;
}

/// The IR has no defaults, so attributes that are left out take those of the configs.
void read_op_attributes(Fields& attributes, OperationIr& any) {
  std::visit(
      [&]<class T>(T& op) {
        if constexpr (Slides<T>) read_value(attributes.require("kernel_size"), op.stride);
        if constexpr (HasOutputSize<T>) attributes.require("output_size");
        if constexpr (IsBackward<T> && !Slides<T>) attributes.require("x");
        if constexpr (TakesMax<T>) op.dilation = detail::ones<T::kSpatialAxes>();
      },
      any);
  // Tensors come all together or not at all.
  for (const std::string_view name : {"grad", "indices", "out", "out_indices"}) {
    if (attributes.has(name)) attributes.require("x");
  }
  read_op_fields(attributes, attributes.has("x") ? Source::file : Source::attributes, any);
}

void check_rank(std::string_view name, const TensorIr& tensor, const Spec& spec) {
  if (tensor.shape.size() != spec.min_rank) {
    fail(name, ".shape is ", tensor.shape, ", of rank ", tensor.shape.size(),
         "; this op takes rank ", spec.min_rank, ": batch, channels and its spatial axes");
  }
}

template <class T>
Step step_of(const T& op) {
  Step step{unpadded_spec(op), op.x, op.out};
  if constexpr (Slides<T>) {
    const Dims padding = sizes_of("padding", as_span(op.padding), 0);
    step.spec.padding = Padding::sides(padding, padding);
  } else if constexpr (IsBackward<T>) {
    check_rank("grad", op.grad, step.spec);
    const Dims spatial(std::span(op.grad.shape.begin() + 2, op.grad.shape.end()));
    step.spec.output_size = dialects::checked_sizes("grad's spatial shape", spatial, 0, 1);
  }
  if constexpr (IsBackward<T>) step.grad = op.grad;
  if constexpr (ReadsIndices<T>) step.indices = op.indices;
  if constexpr (WritesIndices<T>) step.out_indices = op.out_indices;
  return step;
}

Step unchecked_step(const OperationIr& any) {
  return std::visit([](const auto& op) { return step_of(op); }, any);
}

void check_shape(std::string_view name, const TensorIr& tensor, const Shape& expected) {
  if (tensor.shape != expected) {
    fail(name, ".shape is ", tensor.shape, " but x and the op's sizes make it ", expected,
         "; correct one of them");
  }
}

void check_values(std::string_view name, const TensorIr& tensor, const Shape& shape, DType dtype) {
  check_shape(name, tensor, shape);
  if (tensor.dtype != dtype) {
    fail<TypeError>(name, ".dtype is ", burn::name_of(tensor.dtype), " but x.dtype is ",
                    burn::name_of(dtype), "; they must agree");
  }
}

void check_indices(std::string_view name, const TensorIr& tensor, const Shape& shape) {
  check_shape(name, tensor, shape);
  if (tensor.dtype < DType::I64) {
    fail<TypeError>(name, ".dtype is ", burn::name_of(tensor.dtype), "; use I32 or I64");
  }
}

/// Checks the op's inputs, and returns the shape of its forward result.
Shape pooled_shape(const Step& step) {
  check_rank("x", step.x, step.spec);
  const Shape pooled = step.spec.output_shape(step.x.shape);
  if (step.grad) check_values("grad", *step.grad, pooled, step.x.dtype);
  if (step.indices) check_indices("indices", *step.indices, pooled);
  return pooled;
}

struct Hasher {
  std::size_t state = 0;

  void add(std::uint64_t number) {
    state ^= std::hash<std::uint64_t>{}(number) + 0x9E3779B97F4A7C15 + (state << 6) + (state >> 2);
  }
  void add(std::span<const std::size_t> sizes) {
    for (const std::size_t size : sizes) add(size);
  }
  void add(const TensorIr& tensor) {
    add(tensor.id.value);
    for (const std::int64_t length : tensor.shape) add(length);
    add(static_cast<std::uint64_t>(tensor.status));
    add(static_cast<std::uint64_t>(tensor.dtype));
  }
};

}  // namespace

Step checked_step(const OperationIr& op) {
  const Step step = unchecked_step(op);
  const Shape pooled = pooled_shape(step);
  check_values("out", step.out, step.grad ? step.x.shape : pooled, step.x.dtype);
  if (step.out_indices) check_indices("out_indices", *step.out_indices, pooled);
  return step;
}

std::vector<std::string> op_names(std::string_view suffix) {
  std::vector<std::string> names;
  while (names.size() < kOpCount) names.push_back(name_of(blank_op(names.size())).append(suffix));
  return names;
}

dialects::Layer read_op_layer(std::size_t position, Fields& attributes,
                              std::optional<Release> release) {
  OperationIr op = blank_op(position);
  read_op_attributes(attributes, op);
  if (release) check_release_has(*release, uses_ceil_mode(op), false);
  const bool has_tensors = attributes.has("x");
  const Step step = has_tensors ? checked_step(op) : unchecked_step(op);
  if (!step.out_indices) return {step.spec};
  const auto type = has_tensors ? Fields(attributes.require("out_indices")).require("dtype")
                                : attributes.find("dtype_indices");
  return {step.spec, type ? dialects::read_index_type(*type) : ndpool::DType::int64};
}

Spec to_spec(const OperationIr& op) { return checked_step(op).spec; }

std::string debug_string(const OperationIr& op) {
  return concat(name_of(op), "OpIr { ", rust_text(op_fields(op, Release::v0_21)), " }");
}

std::string debug_string(const TensorIr& tensor) {
  const Attribute tree = to_tree(tensor, Release::v0_21);
  return concat("TensorIr { ", rust_text(std::get<Attributes>(tree.value())), " }");
}

std::string to_json(const TensorIr& tensor, Release release) {
  return dialects::json_text(to_tree(tensor, release));
}

std::string to_json(const OperationIr& op, Release release) {
  return dialects::json_text(op_tree(op, release));
}

std::string to_json(std::span<const OperationIr> ops, Release release) {
  Attribute::List list;
  for (const OperationIr& op : ops) list.push_back(op_tree(op, release));
  return dialects::json_text(std::move(list));
}

Shape detail::output_shape(const OperationIr& op) {
  const Step step = unchecked_step(op);
  const Shape pooled = pooled_shape(step);
  return step.grad ? step.x.shape : pooled;
}

std::size_t detail::hash(const OperationIr& op) {
  Hasher hasher{op.index()};
  const auto add = [&](std::string_view /*name*/, const auto& value) { hasher.add(value); };
  std::visit([&](const auto& held) { each_field(held, add); }, op);
  return hasher.state;
}

std::size_t detail::hash(const TensorIr& tensor) {
  Hasher hasher;
  hasher.add(tensor);
  return hasher.state;
}

std::string detail::fields_to_json(const OperationIr& op, Release release) {
  return dialects::json_text(op_fields(op, release));
}

void detail::read_fields(std::string_view json, OperationIr& op) {
  const Attribute document = json::parse(json);
  Fields fields(Field("", document));
  read_op_fields(fields, Source::file, op);
}

void detail::read(std::string_view json, TensorIr& tensor) {
  read_value(Field("", json::parse(json)), tensor);
}

void detail::read(std::string_view json, OperationIr& op) {
  op = read_op(Field("", json::parse(json)));
}

void detail::read(std::string_view json, std::vector<OperationIr>& ops) {
  const Attribute document = json::parse(json);
  for (const Field& element : Field("", document).elements()) ops.push_back(read_op(element));
}

}  // namespace ndpool::burn
