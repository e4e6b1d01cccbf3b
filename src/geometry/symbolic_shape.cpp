#include "core/fail.hpp"
#include "geometry/per_axis.hpp"
#include "geometry/resolve.hpp"
#include "geometry/sizes.hpp"
#include "ndpool/symbolic.hpp"

namespace ndpool {

std::vector<TDim> symbolic_output_shape(const Spec& spec, const std::vector<TDim>& input) {
  spec.validate();
  Shape known;  // Refuses too many axes.
  for (const TDim& length : input) {
    if (length < 0) fail("shape has the length ", length, "; lengths must not be negative");
    known.push_back(length.as_i64().value_or(-1));
  }
  const Dims axes = geometry::pooled_axes(spec, known.size());
  geometry::check_list_lengths(spec, axes.size());

  std::vector<TDim> output = input;
  for (int position = 0; position < axes.size(); ++position) {
    const auto axis = static_cast<int>(axes[position]);
    if (known[axis] >= 0) {
      output[axis] = geometry::resolve_axis(spec, position, axis, known[axis]).outputs();
    } else if (const std::int64_t outputs = spec.output_size.get(position, 0); outputs > 0) {
      output[axis] = outputs;
    } else if (spec.kernel.get(position, 0) > 0) {
      const geometry::Sliding rule = geometry::sliding_rule(spec, position);
      output[axis] =
          geometry::sliding_sizes(rule, spec.padding.mode, spec.rounding, input[axis]).outputs;
    }
  }
  return output;
}

}  // namespace ndpool
