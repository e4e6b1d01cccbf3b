#include "stream/readings.hpp"

#include "core/arithmetic.hpp"
#include "geometry/per_axis.hpp"
#include "ops/valid_cells.hpp"
#include "stream/timeline.hpp"

namespace ndpool::stream {
namespace {

/// The windows of the pooled axis at `position`, as a spec for an array with that axis alone.
Spec one_axis(const Spec& spec, int position) {
  if (const int64_t outputs = spec.output_size.get(position, 0); outputs > 0) {
    return {.output_size = {outputs}, .allow_empty_windows = allows_empty_windows(spec)};
  }
  if (spec.kernel.get(position, 0) == 0) return {.kernel = {1}};
  const geometry::Sliding rule = geometry::sliding_rule(spec, position);
  const bool is_given = spec.padding.mode == Padding::Mode::given;
  return {.kernel = {rule.kernel},
          .stride = rule.stride,
          .padding = is_given ? Padding::sides(rule.before, rule.after) : spec.padding,
          .dilation = rule.dilation,
          .rounding = spec.rounding,
          .allow_empty_windows = allows_empty_windows(spec),
          .pad_mode = rule.mode};
}

}  // namespace

std::vector<Spec> readings_of_axis(const Spec& spec, int axis, std::optional<int64_t> length) {
  const Spec unpooled{.kernel = {1}};
  std::vector<Spec> readings;
  std::string refusal;
  bool has_stream = false;
  for (int rank = axis < 0 ? -axis : axis + 1; rank <= kMaxRank; ++rank) {
    const int own = axis < 0 ? axis + rank : axis;
    bool applies = false;
    try {
      const Dims axes = geometry::pooled_axes(spec, rank);
      geometry::check_list_lengths(spec, axes.size());
      applies = true;
      const auto position = std::find(axes.begin(), axes.end(), own) - axes.begin();
      Spec reading = position < axes.size() ? one_axis(spec, static_cast<int>(position)) : unpooled;
      if (reading != unpooled && std::count(readings.begin(), readings.end(), reading) == 0) {
        readings.push_back(reading);
      }
      Shape shape;
      while (shape.size() < rank) shape.push_back(1);
      reading.axes = {own};
      const Timeline accepted(reading, Layout(DType::float32, shape), own, {length});
      has_stream = true;
    } catch (const Error& error) {
      if (refusal.empty() || applies) refusal = error.what();
    }
  }
  if (!has_stream) fail(refusal);
  return readings.empty() ? std::vector{unpooled} : readings;
}

}  // namespace ndpool::stream
