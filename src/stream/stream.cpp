// Checks each call and keeps the counts. The pooling is in pipeline.cpp.
#include "ndpool/stream.hpp"

#include "core/dtype.hpp"
#include "core/layout.hpp"
#include "cpu/lowering.hpp"
#include "geometry/edges.hpp"
#include "ops/masks.hpp"
#include "ops/op_table.hpp"
#include "plan/checks.hpp"
#include "plan/index_base.hpp"
#include "stream/pipeline.hpp"
#include "stream/port.hpp"
#include "stream/timeline.hpp"

namespace ndpool {
namespace {

using geometry::Range;
using geometry::Region;
using geometry::Windows;
using namespace stream;

Layout resized(const Layout& model, DType dtype, Shape shape, int axis, int64_t length) {
  shape[axis] = length;
  return Layout::like(model, dtype, shape);
}

/// An axis of one frame has no stride to go by, so it keeps its place.
Layout ordering_model(const Layout& chunk, int axis) {
  return resized(chunk, chunk.dtype(), chunk.shape(), axis, 2);
}

/// The order in which the engine walks the axes. If a chunk has only a few frames, they cannot fill
/// a vector, so the stream's axis goes outermost and the lanes are the cells of a frame.
Dims walking_order(const Layout& chunk, int axis) {
  constexpr int64_t kFewFrames = 8;
  constexpr int64_t kManyCells = 64;
  const Dims order = memory_order(ordering_model(chunk, axis));
  const int64_t frames = chunk.shape()[axis];
  if (order[order.size() - 1] != axis || frames < 1 || frames > kFewFrames ||
      chunk.element_count() < kManyCells * frames) {
    return order;
  }
  Dims frames_first{axis};
  for (int i = 0; i + 1 < order.size(); ++i) frames_first.push_back(order[i]);
  return frames_first;
}

}  // namespace

class Stream::Impl {
 public:
  Impl(const Spec& spec, const Layout& chunk, int axis, const StreamOptions& options)
      : timeline_(spec, chunk, axis, options),
        spec_(simplified(spec)),
        index_type_(options.index_type),
        masks_(options.masks),
        axis_(timeline_.axis()),
        chunk_("chunk", ordering_model(chunk, axis_), axis_, false),
        output_("output", result_model(result_type(spec, chunk.dtype())), axis_, true),
        indices_("indices", result_model(index_type_.value_or(DType::int64)), axis_, true),
        placement_(cpu::Placement::unmerged(timeline_.geometry(), walking_order(chunk, axis_))),
        slot_(placement_.slot(axis_)) {
    check_is_built(spec.op, chunk.dtype());
    spec_.divisor = timeline_.geometry().divisor;
    check_indices(indices_.model(), indices_.model().shape());
    if (rebases()) IndexRebase(spec.index_base, timeline_.geometry(), indices_.model());
    if (output_.model().element_count() > 0) pipeline_ = pipeline_for(0);
  }

  int64_t push(const ConstView& chunk, const View& output, const View& indices,
               const Masks& masks) {
    if (has_ended_) fail("the stream has been flushed; reset it to start another");
    const Block& frames = chunk_.bind(chunk, placement_, received_);
    const int64_t end = received_ + chunk_.length();
    const Range outputs{emitted_, emitted_ + outputs_for(chunk_.length())};
    const Results results = bind_results(output, indices, outputs.size());
    output_.array().check_apart_from(chunk_.array());
    if (index_type_) indices_.array().check_apart_from(chunk_.array());
    if (masks.where || masks.weights || masks_.has_where || masks_.weights)
      bind_masks(masks, chunk.layout.shape());

    if (pipeline_) {
      if (end > pipeline_->horizon()) grow(end);
      pipeline_->push({frames, where_, weights_}, chunk_.is_packed(), results, outputs);
    }
    received_ = end;
    return finish(indices, outputs.size());
  }

  int64_t flush(const View& output, const View& indices) {
    const std::optional<geometry::Geometry> geometry = timeline_.ending_at(received_);
    const int64_t count = outputs_left();
    const Results results = bind_results(output, indices, count);
    if (count > 0 && pipeline_) {
      cpu::Axes axes = placement_.axes();
      axes.windows[slot_] = geometry->windows[axis_];
      pipeline_->flush(program(axes), axes, results, {emitted_, emitted_ + count});
    }
    has_ended_ = true;
    return finish(indices, count);
  }

  void reset() {
    received_ = emitted_ = 0;
    has_ended_ = false;
    if (pipeline_) pipeline_->reset();
  }

  [[nodiscard]] int64_t outputs_for(int64_t frames) const {
    check_count("frames", frames);
    if (has_ended_) return 0;
    timeline_.check_room(received_, frames);
    if (received_ + frames == 0) return 0;
    return geometry::windows_ending_by(windows(), received_ + frames) - emitted_;
  }

  [[nodiscard]] int64_t outputs_left() const {
    return std::max<int64_t>(timeline_.outputs_ending_at(received_) - emitted_, 0);
  }

  [[nodiscard]] int64_t max_outputs(int64_t frames) const {
    check_count("frames", frames);
    const int64_t most = std::min(frames, windows().inputs());
    // The first push has the most, but for a remainder that earlier frames may have left.
    const geometry::Sliding& rule = windows().rule();
    const int64_t awaited = geometry::copied_at_start(rule);
    const int64_t start =
        windows().is_sliding() ? std::max(geometry::lookahead(windows()), awaited) : 0;
    const int64_t pushed = geometry::windows_ending_by(windows(), start + most) + 1;
    // A stream that ends while the first outputs wait gives those too.
    const int64_t flushed =
        geometry::windows_ending_by(windows(), awaited) + ceil_div(rule.after, rule.stride) + 1;
    return std::min(std::max(pushed, flushed), windows().outputs());
  }

  [[nodiscard]] Layout output_layout(int64_t count) const {
    check_count("count", count);
    const DType dtype = output_.model().dtype();
    return resized(chunk_.model(), dtype, output_.model().shape(), axis_, count);
  }

  [[nodiscard]] const Windows& windows() const { return timeline_.windows(); }

 private:
  static void check_count(std::string_view name, int64_t count) {
    if (count < 0) fail(name, " is ", count, "; it cannot be negative");
  }

  [[nodiscard]] Layout result_model(DType dtype) const {
    return resized(chunk_.model(), dtype, timeline_.geometry().output_shape(), axis_, 2);
  }
  [[nodiscard]] cpu::Program program(const cpu::Axes& axes) const {
    return cpu::lower_for_boxes(
        {*cpu::current_machine().kernels, axes, spec_, chunk_.model().dtype(), masks_},
        index_type_);
  }
  [[nodiscard]] bool rebases() const { return index_type_ && spec_.index_base != IndexBase::plane; }

  [[nodiscard]] std::unique_ptr<Pipeline> pipeline_for(int64_t frames) const {
    const cpu::Axes& axes = placement_.axes();
    const InputBytes bytes{bytes_of(chunk_.model().dtype()), masks_.has_where ? 1 : 0,
                           masks_.weights ? bytes_of(*masks_.weights) : 0};
    return std::make_unique<Pipeline>(program(axes), axes, slot_, bytes, timeline_.endless(),
                                      frames);
  }

  /// If memory runs out, the stream is as it was.
  void grow(int64_t frames) {
    std::unique_ptr<Pipeline> larger = pipeline_for(frames);
    larger->take_over(*pipeline_);
    pipeline_ = std::move(larger);
  }

  /// The results must have been bound.
  void bind_masks(const Masks& masks, const Shape& shape) {
    check_masks_are(masks_, masks);
    Region frames = Region::at_origin(shape);
    frames.begin[axis_] = received_;
    const auto bind = [&](std::string_view name, const ConstView& mask) {
      const Layout layout = broadcast(name, mask.layout, shape);
      const Footprint footprint(layout);
      const NamedArray array{name, mask.data, footprint};
      array.check_not_null();
      output_.array().check_apart_from(array);
      if (index_type_) indices_.array().check_apart_from(array);
      return placement_.block({mask.data, layout}, frames);
    };
    if (masks.where) where_ = bind("where", *masks.where);
    if (masks.weights) weights_ = bind("weights", *masks.weights);
  }

  const Block& bind_result(Port& port, const View& view, int64_t count) {
    const Block& block = port.bind(view, placement_, emitted_);
    if (port.length() < count) {
      fail(port.name(), " has room for ", port.length(), " outputs but this call gives ", count,
           "; size it with outputs_for, outputs_left or max_outputs");
    }
    return block;
  }

  Results bind_results(const View& output, const View& indices, int64_t count) {
    const Block& values = bind_result(output_, output, count);
    if (index_type_.has_value() != (indices.layout.rank() > 0)) {
      fail(index_type_ ? "indices is not given, but the stream has an index_type; pass an array"
                       : "indices is given, but the stream has no index_type; set one");
    }
    if (!index_type_) return {values, cpu::kNoBlock, output_.is_packed()};
    const Block& positions = bind_result(indices_, indices, count);
    indices_.array().check_apart_from(output_.array());
    return {values, positions, output_.is_packed()};
  }

  int64_t finish(const View& indices, int64_t count) {
    if (rebases()) {
      const cpu::Cancellation::Scope uncancellable(nullptr);  // The stream has moved on.
      Region written = Region::at_origin(indices.layout.shape());
      written.set(axis_, {emitted_, emitted_ + count});
      const Layout layout = Layout::from_byte_strides(indices.layout.dtype(), written.shape,
                                                      indices.layout.byte_strides());
      IndexRebase(spec_.index_base, timeline_.geometry(), layout).run(indices.data, written.begin);
    }
    emitted_ += count;
    return count;
  }

  Timeline timeline_;
  Spec spec_;
  std::optional<DType> index_type_;
  MaskTypes masks_;
  int axis_;
  Port chunk_;
  Port output_;
  Port indices_;
  Block where_;
  Block weights_;
  cpu::Placement placement_;
  int slot_;
  std::unique_ptr<Pipeline> pipeline_;  ///< Null if a frame of the output is empty.

  int64_t received_ = 0;
  int64_t emitted_ = 0;
  bool has_ended_ = false;
};

Stream::Stream(const Spec& spec, const Layout& chunk, int axis, const StreamOptions& options)
    : impl_(std::make_unique<Impl>(with_masks(spec, options.masks), chunk, axis, options)) {}
Stream::Stream(Stream&&) noexcept = default;
Stream& Stream::operator=(Stream&&) noexcept = default;
Stream::~Stream() = default;

int64_t Stream::push(const ConstView& chunk, const View& output, const View& indices,
                     const Masks& masks) {
  return impl_->push(chunk, output, indices, masks);
}
int64_t Stream::flush(const View& output, const View& indices) {
  return impl_->flush(output, indices);
}
void Stream::reset() { impl_->reset(); }
int64_t Stream::outputs_for(int64_t frames) const { return impl_->outputs_for(frames); }
int64_t Stream::outputs_left() const { return impl_->outputs_left(); }
int64_t Stream::max_outputs(int64_t frames) const { return impl_->max_outputs(frames); }
Layout Stream::output_layout(int64_t count) const { return impl_->output_layout(count); }
int64_t Stream::latency() const { return geometry::lookahead(impl_->windows()); }

}  // namespace ndpool
