#include "stream/timeline.hpp"

#include "core/arithmetic.hpp"
#include "geometry/per_axis.hpp"
#include "geometry/sizes.hpp"
#include "ops/valid_cells.hpp"
#include "plan/checks.hpp"

namespace ndpool::stream {

Timeline::Timeline(const Spec& spec, const Layout& chunk, int axis, const StreamOptions& options)
    : spec_(spec),
      shape_(chunk.shape()),
      options_(options),
      axis_(axis < 0 ? axis + chunk.rank() : axis) {
  spec.validate();
  if (axis_ < 0 || axis_ >= chunk.rank()) {
    fail("axis is ", axis, " but a chunk has ", chunk.rank(),
         " axes; name the one along which chunks follow each other");
  }
  if (options.length.value_or(0) < 0)
    fail("length is ", *options.length, "; it cannot be negative");
  if (options.index_type) check_has_indices(spec);

  const Dims axes = geometry::pooled_axes(spec, chunk.rank());
  geometry::check_list_lengths(spec, axes.size());
  for (int position = 0; position < axes.size(); ++position) {
    if (axes[position] == axis_) position_ = position;
  }
  // This leaves room below `kMaxExtent` for the widest cells.
  endless_ = kMaxExtent / 16;
  for (int other = 0; other < chunk.rank(); ++other) {
    if (other != axis_) endless_ /= std::max<int64_t>(shape_[other], 1);
  }
  if (!options.length) check_needs_no_length();
  limit_ = shape_[axis_] = options.length.value_or(endless_);
  static_cast<void>(Layout(chunk.dtype(), shape_));  // Refuses a size that overflows.

  // Windows that hang past the end of an endless stream never come, so they may be empty.
  Spec lenient = spec;
  lenient.allow_empty_windows = allows_empty_windows(spec) || !options.length;
  geometry_ = geometry::resolve(lenient, shape_);
  for (int position = 0; position < axes.size() && !allows_empty_windows(spec); ++position) {
    const auto pooled = static_cast<int>(axes[position]);
    if (pooled != axis_) geometry::resolve_axis(spec, position, pooled, shape_[pooled]);
  }
  if (const geometry::Sliding& rule = windows().rule();
      rule.mode == PadMode::wrap && rule.before + rule.after > 0) {
    fail("pad_mode is wrap on axis ", axis_, ", the stream's own, whose first outputs would need ",
         "its last frames and its last outputs the first; use another mode on that axis");
  }
  if (!allows_empty_windows(spec) && position_ >= 0 && windows().outputs() > 0 &&
      windows().padded().taps(0).count == 0) {
    fail("window 0 on axis ", axis_, " holds no input cell (padding ", windows().rule().before,
         " before a span of ", windows().rule().span(),
         "); use less padding, or set allow_empty_windows");
  }
  if (options.index_type == DType::int32) limit_to_index_type();
}

void Timeline::check_needs_no_length() const {
  const auto refuse = [&](const char* reason) {
    fail("length is not given, but ", reason, " the total length of axis ", axis_,
         "; give the stream's length");
  };
  if (options_.index_type && spec_.index_base != IndexBase::plane) {
    refuse("indices that count the whole tensor depend on");
  }
  if (position_ < 0) return;
  if (spec_.output_size.get(position_, 0) > 0) refuse("adaptive and global windows depend on");
  const Padding::Mode mode = spec_.padding.mode;
  if (mode != Padding::Mode::given && mode != Padding::Mode::causal &&
      geometry::sliding_rule(spec_, position_).stride > 1) {
    refuse("'same' padding with a stride above 1 depends on");
  }
  for (const int64_t pooled : geometry::pooled_axes(spec_, shape_.size())) {
    if (options_.index_type && pooled < axis_ && shape_[static_cast<int>(pooled)] > 1) {
      refuse("an earlier axis is pooled too, so row-major indices depend on");
    }
  }
}

void Timeline::limit_to_index_type() {
  if (options_.length || position_ < 0) {
    return check_indices_fit(Layout(DType::int32, {}), geometry_);
  }
  limit_ = int64_t{INT32_MAX} + 1;
  for (int other = 0; other < geometry_.rank; ++other) {
    if (geometry_.pooled[other] && other != axis_) limit_ /= std::max<int64_t>(shape_[other], 1);
  }
  limit_ = std::min(limit_, endless_);
}

void Timeline::refuse_growth(int64_t received, int64_t frames) const {
  const std::string growth = concat("chunk has ", frames, " frames and ", received, " came before");
  if (options_.length) fail(growth, ", but the stream's length is ", limit_, "; push no more");
  if (limit_ < endless_) fail(growth, ", but int32 indices count only ", limit_, "; use int64");
  fail(growth, ", but a stream counts only ", limit_, "; reset it");
}

int64_t Timeline::outputs_ending_at(int64_t received) const {
  if (options_.length) return received == limit_ ? windows().outputs() : 0;
  if (position_ < 0 || spec_.kernel.get(position_, 0) == 0) return received;
  // Without a frame, only constant padding can fill a window, and no other mode has a cell to copy.
  const PadMode mode = spec_.pad_mode.get(position_);
  const bool may_be_empty =
      mode == PadMode::constant || (mode == PadMode::none && allows_empty_windows(spec_));
  if (received == 0 && !may_be_empty) return 0;
  const auto sizes = geometry::sliding_sizes(geometry::sliding_rule(spec_, position_),
                                             spec_.padding.mode, spec_.rounding, received);
  return std::max<int64_t>(sizes.outputs, 0);
}

std::optional<geometry::Geometry> Timeline::ending_at(int64_t received) const {
  if (options_.length && received != limit_) {
    fail("the stream's length is ", limit_, " but only ", received,
         " frames came; push the rest, or give the true length");
  }
  if (outputs_ending_at(received) == 0) return std::nullopt;
  Shape shape = shape_;
  shape[axis_] = received;
  return geometry::resolve(spec_, shape);
}

}  // namespace ndpool::stream
