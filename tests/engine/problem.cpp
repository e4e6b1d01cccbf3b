#include "engine/problem.hpp"

#include <cstdlib>
#include <iomanip>
#include <sstream>

#include "oracle/oracle.hpp"

namespace ndpool::test {
namespace {

template <class Enum>
const char* name_among(Enum value, std::initializer_list<const char*> names) {
  return names.begin()[static_cast<int>(value)];
}

void print(std::ostream& out, const char* name, const PerAxis& sizes) {
  if (!sizes.is_set()) return;
  out << ' ' << name << '=' << (sizes.is_scalar() ? "" : "{");
  const char* separator = "";
  for (const int64_t size : sizes.values()) {
    out << separator << (size == PerAxis::kNone ? "none" : std::to_string(size));
    separator = ",";
  }
  out << (sizes.is_scalar() ? "" : "}");
}

void print(std::ostream& out, const char* name, const std::optional<Scalar>& scalar) {
  if (!scalar) return;
  out << ' ' << name << '=' << std::setprecision(17);
  std::visit([&](auto number) { out << number; }, scalar->value());
}

void print(std::ostream& out, const char* name, const Layout& layout) {
  out << ' ' << name << '=';
  if (layout == Layout(layout.dtype(), layout.shape())) {
    out << "dense";
  } else if (layout == Layout::channels_last(layout.dtype(), layout.shape())) {
    out << "channels_last";
  } else {
    out << "byte_strides" << layout.byte_strides();
  }
}

void print(std::ostream& out, const PadModes& modes) {
  const char* separator = " pad_mode=";
  for (int i = 0; i < modes.codes().values().size(); ++i) {
    out << separator
        << name_among(modes.get(i), {"none", "constant", "edge", "reflect", "symmetric", "wrap"});
    separator = ",";
  }
}

void print(std::ostream& out, const std::optional<Quantization>& quantization) {
  if (!quantization) return;
  out << " quantized scale=" << std::setprecision(17) << quantization->scale
      << " zero_point=" << quantization->zero_point;
  if (quantization->output_scale) out << " output_scale=" << *quantization->output_scale;
  if (quantization->output_zero_point)
    out << " output_zero_point=" << *quantization->output_zero_point;
  out << name_among(quantization->rounding, {"", " half_away"});
}

void print_mask(std::ostream& out, const char* name, const std::optional<Layout>& mask,
                std::string_view contents) {
  if (!mask) return;
  print(out, name, *mask);
  out << ' ' << name_of(mask->dtype()) << mask->shape() << ' ' << contents;
}

}  // namespace

std::string_view name_of(Pass pass) {
  return name_among(pass, {"forward", "indices", "backward", "backward_from_indices", "unpool",
                           "unpool_backward"});
}

bool takes_result_type(Op op) {
  return op == Op::avg || op == Op::area || op == Op::sum || op == Op::lp ||
         oracle::measures_spread(op) || oracle::is_quantile(op);
}

bool is_supported(Pass pass, Op op, DType dtype, std::optional<DType> result) {
  if (result && !takes_result_type(op)) return false;
  const bool selects = op == Op::max || op == Op::min;
  if (!selects && pass != Pass::forward && pass != Pass::backward) return false;
  if (op == Op::mode) return pass == Pass::forward;
  if (oracle::is_float(dtype)) return true;
  if (pass == Pass::indices || pass == Pass::unpool) return true;
  return pass == Pass::forward &&
         (result || selects || op == Op::sum || oracle::measures_spread(op) ||
          ((op == Op::avg || op == Op::area || oracle::is_quantile(op)) &&
           dtype != DType::boolean));
}

Layout dense_layout(Order order, DType dtype, const Shape& shape) {
  return order == Order::channels_last ? Layout::channels_last(dtype, shape) : Layout(dtype, shape);
}

Problem Problem::dense(Pass pass, const Spec& spec, DType dtype, const Shape& shape, Order order,
                       Data data) {
  const Shape pooled = oracle::output_shape(spec, shape).value();
  return {.pass = pass,
          .spec = spec,
          .full = dense_layout(order, dtype, shape),
          .pooled = dense_layout(order, oracle::output_type(spec, dtype), pooled),
          .indices = dense_layout(order, DType::int64, pooled),
          .grad_input = dense_layout(order, dtype, shape),
          .data = data};
}

Plan Problem::plan(Device device) const {
  if (segments && pass == Pass::backward)
    return Plan::segments_backward(spec, full, bounds, pooled, grad_input, device, masks);
  if (segments) {
    return Plan::segments(spec, full, bounds, pooled,
                          pass == Pass::indices ? std::optional(indices) : std::nullopt, device,
                          masks);
  }
  const Dims axes = spec.axes.empty() ? oracle::pooled_axes(spec, full.rank()) : spec.axes;
  switch (pass) {
    case Pass::forward: break;
    case Pass::indices: return Plan::forward(spec, full, pooled, indices, device, masks);
    case Pass::backward: return Plan::backward(spec, full, pooled, grad_input, device, masks);
    case Pass::backward_from_indices:
      return Plan::backward_from_indices(spec, indices, pooled, grad_input, device);
    case Pass::unpool: return Plan::unpool(axes, pooled, indices, full, device);
    case Pass::unpool_backward: return Plan::unpool_backward(axes, indices, full, pooled, device);
  }
  return Plan::forward(spec, full, pooled, device, masks);
}

oracle::Values Problem::make_input(Random& random) const {
  return with_holes(make_values(data, full.dtype(), full.shape(), random), holes, spec, random);
}

std::string describe(const Spec& spec) {
  std::ostringstream out;
  out << name_among(spec.op, {"max", "min", "avg", "sum", "lp", "blend", "var", "std", "quantile",
                              "median", "mode", "area"});
  print(out, "kernel", spec.kernel);
  print(out, "stride", spec.stride);
  print(out, "before", spec.padding.before);
  print(out, "after", spec.padding.after);
  out << name_among(spec.padding.mode, {"", " same_upper", " same_lower", " causal",
                                        " same_undilated", " keep_length"});
  print(out, "dilation", spec.dilation);
  out << name_among(spec.rounding, {"", " ceil", " ceil_keep", " floor_drop"});
  print(out, "output_size", spec.output_size);
  print(out, "axes", spec.axes);
  out << name_among(spec.divisor, {"", " divisor=input", " divisor=kernel",
                                   " divisor=", " divisor=input_if_symmetric"});
  if (spec.divisor == Divisor::constant) out << spec.divisor_value;
  if (spec.op == Op::lp) out << " p=" << spec.p;
  if (spec.op == Op::blend) out << " blend=" << spec.blend;
  if (spec.op == Op::quantile) out << " q=" << std::setprecision(17) << spec.q;
  out << name_among(spec.method, {"", " lower", " higher", " nearest", " midpoint"});
  if (spec.ddof != 0) out << " ddof=" << spec.ddof;
  if (spec.dtype) out << " dtype=" << name_of(*spec.dtype);
  print(out, "missing", spec.missing);
  if (spec.min_count) out << " min_count=" << *spec.min_count;
  print(out, "fill_value", spec.fill_value);
  print(out, spec.pad_mode);
  print(out, "pad_value", spec.pad_value);
  print(out, spec.quantization);
  if (spec.allow_empty_windows) out << " allow_empty_windows";
  return out.str();
}

std::string describe(const Problem& problem) {
  std::ostringstream out;
  out << name_of(problem.pass) << ' ' << name_of(problem.full.dtype()) << ' '
      << problem.full.shape() << ' ' << describe(problem.spec);
  if (problem.pass != Pass::backward_from_indices) print(out, "full", problem.full);
  print(out, "pooled", problem.pooled);
  if (problem.pass != Pass::forward && problem.pass != Pass::backward) {
    print(out, problem.indices.dtype() == DType::int32 ? "indices32" : "indices", problem.indices);
  }
  if (problem.pass == Pass::backward || problem.pass == Pass::backward_from_indices) {
    print(out, "grad_input", problem.grad_input);
  }
  out << " data=" << name_of(problem.data);
  if (problem.holes != Holes::none) out << " holes=" << name_of(problem.holes);
  print_mask(out, "where", problem.masks.where, name_of(problem.skipped));
  print_mask(out, "weights", problem.masks.weights, name_of(problem.weighting));
  if (problem.segments)
    out << " segments=" << problem.segments->size() << (problem.bounds.ends ? "" : " offsets");
  return out.str();
}

bool is_selected(const Problem& problem) {
  const char* setting = std::getenv("NDPOOL_TEST_WORDS");
  if (setting == nullptr) return true;
  const std::string line = " " + describe(problem);
  std::istringstream words(setting);
  for (std::string word; words >> word;) {
    const bool is_wanted = !word.starts_with('-');
    const bool is_found = line.find(" " + word.substr(is_wanted ? 0 : 1)) != std::string::npos;
    if (is_found != is_wanted) return false;
  }
  return true;
}

}  // namespace ndpool::test
