// A push pools the windows that lie within the chunk where they are. Those that began earlier are
// pooled from the history, to which enough of the chunk is added first.
#include "ndpool/stream.hpp"

#include "core/dtype.hpp"
#include "core/layout.hpp"
#include "geometry/spec_fields.hpp"
#include "plan/checks.hpp"
#include "plan/index_base.hpp"
#include "stream/history.hpp"
#include "stream/port.hpp"
#include "stream/running.hpp"
#include "stream/timeline.hpp"

namespace ndpool {
namespace {

using geometry::Range;
using geometry::Windows;
using namespace stream;

/// Below this overlap the ordinary kernels are quick enough even for one output.
constexpr int64_t kLeastRunningOverlap = 8;

Layout resized(const Layout& model, DType dtype, Shape shape, int axis, int64_t length) {
  shape[axis] = length;
  return Layout::like(model, dtype, shape);
}

/// An axis of one frame has no stride to go by, so it keeps its place.
Layout ordering_model(const Layout& chunk, int axis) {
  return resized(chunk, chunk.dtype(), chunk.shape(), axis, 2);
}

}  // namespace

class Stream::Impl {
 public:
  Impl(const Spec& spec, const Layout& chunk, int axis, const StreamOptions& options)
      : timeline_(spec, chunk, axis, options),
        spec_(spec),
        index_type_(options.index_type),
        axis_(timeline_.axis()),
        chunk_("chunk", ordering_model(chunk, axis_), axis_, false),
        output_("output", result_model(result_type(spec.op, chunk.dtype())), axis_, true),
        indices_("indices", result_model(index_type_.value_or(DType::int64)), axis_, true),
        placement_(timeline_.geometry(), memory_order(chunk_.model())),
        slot_(placement_.slot(axis_)) {
    spec_.divisor = timeline_.geometry().divisor;
    check_indices(indices_.model(), indices_.model().shape());
    if (rebases()) IndexRebase(spec.index_base, timeline_.geometry(), indices_.model());
    if (output_.model().element_count() > 0) plan();
  }

  int64_t push(const ConstView& chunk, const View& output, const View& indices) {
    if (has_ended_) fail("the stream has been flushed; reset it to start another");
    const Block& frames = chunk_.bind(chunk, placement_, received_);
    const int64_t end = received_ + chunk_.length();
    const Range outputs{emitted_, emitted_ + outputs_for(chunk_.length())};
    const Results results = bind_results(output, indices, outputs.size());
    check_apart(output_, output, chunk_, chunk);
    if (index_type_) check_apart(indices_, indices, chunk_, chunk);

    if (packed_) {
      const cpu::FloatScope scope;
      const int64_t seam =
          std::min(geometry::windows_starting_before(windows(), received_), outputs.end);
      int64_t done = emitted_;
      if (seam > done) {
        done = chunk_.length() <= history_.longest_append() ? outputs.end : seam;
        history_.append(frames, geometry::first_needed(windows(), emitted_),
                        std::max(windows().reach({done - 1, done}).end, received_));
        pool(history_.frames(), true, results, {emitted_, done});
      }
      pool(frames, chunk_.is_packed(), results, {done, outputs.end});
      history_.append(frames, geometry::first_needed(windows(), outputs.end), end);
    }
    received_ = end;
    return finish(indices, outputs.size());
  }

  int64_t flush(const View& output, const View& indices) {
    const std::optional<geometry::Geometry> geometry = timeline_.ending_at(received_);
    const int64_t count = outputs_left();
    const Results results = bind_results(output, indices, count);
    if (count > 0 && packed_) {
      cpu::Axes axes = placement_.axes();
      axes.windows[slot_] = geometry->windows[axis_];
      BoxPooling tail = plan_boxes(formula(axes), axes, {&kAnyStrides, &kAnyStrides});
      Arena arena(tail.scratch_bytes());
      const cpu::FloatScope scope;
      tail.run(history_.frames(), part(results.values, {emitted_, emitted_ + count}),
               results.indices, arena.scratch());
    }
    has_ended_ = true;
    return finish(indices, count);
  }

  void reset() {
    received_ = emitted_ = 0;
    has_ended_ = false;
    history_.clear();
    if (!running_) return;
    for (RunningFold& term : running_->terms()) term.reset();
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
    const int64_t start = windows().is_sliding() ? geometry::lookahead(windows()) : 0;
    const int64_t pushed = geometry::windows_ending_by(windows(), start + most) + 1;
    const geometry::Sliding& rule = windows().rule();
    const int64_t flushed =
        geometry::windows_ending_by(windows(), 0) + ceil_div(rule.after, rule.stride) + 1;
    return std::min(std::max(pushed, flushed), windows().outputs());
  }

  [[nodiscard]] Layout output_layout(int64_t count) const {
    check_count("count", count);
    const DType dtype = output_.model().dtype();
    return resized(chunk_.model(), dtype, output_.model().shape(), axis_, count);
  }

  [[nodiscard]] const Windows& windows() const { return timeline_.windows(); }

 private:
  struct Results {
    const Block& values;
    const Block& indices;
  };

  static void check_count(std::string_view name, int64_t count) {
    if (count < 0) fail(name, " is ", count, "; it cannot be negative");
  }

  static void check_apart(const Port& written, const ConstView& view, const Port& other,
                          const ConstView& others_view) {
    if (written.footprint().overlaps(view.data, other.footprint(), others_view.data)) {
      fail(written.name(), " overlaps ", other.name(), "; give it memory of its own");
    }
  }

  [[nodiscard]] Layout result_model(DType dtype) const {
    return resized(chunk_.model(), dtype, timeline_.geometry().output_shape(), axis_, 2);
  }
  [[nodiscard]] Formula formula(const cpu::Axes& axes) const {
    return {axes, spec_, chunk_.model().dtype(), index_type_};
  }
  [[nodiscard]] bool rebases() const { return index_type_ && spec_.index_base != IndexBase::plane; }
  [[nodiscard]] Block part(const Block& results, Range outputs) const {
    Box box = results.box;
    box.set(slot_, outputs);
    return results.part(box);
  }

  void plan() {
    const cpu::Axes& axes = placement_.axes();
    // An unpooled stream axis is planned as endless whatever its length, because the kernels for a
    // short innermost axis need all of it at once.
    cpu::Axes frames = axes;
    frames.windows[slot_] = Windows::identity(timeline_.endless());
    const cpu::Axes& planned = windows().is_identity() ? frames : axes;

    const Formula whole = formula(axes);
    packed_ = plan_boxes(whole, planned, {});
    strided_ = plan_boxes(whole, planned, {&kAnyStrides, &kAnyStrides});
    int64_t scratch_bytes = std::max(packed_->scratch_bytes(), strided_->scratch_bytes());
    if (geometry::overlap(windows()) >= kLeastRunningOverlap) {
      running_.emplace(whole, [&](const cpu::Recipes& recipes) {
        return RunningFold(recipes, axes, frames, slot_);
      });
      running_limit_ = running_->terms().back().break_even();
      scratch_bytes = std::max(scratch_bytes, running_->scratch_bytes());
    }
    arena_ = Arena(scratch_bytes);
    history_ =
        History(axes.inputs(), slot_, bytes_of(chunk_.model().dtype()), windows().max_reach(1));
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
    if (!index_type_) return {values, no_indices_};
    const Block& winners = bind_result(indices_, indices, count);
    check_apart(indices_, indices, output_, output);
    return {values, winners};
  }

  void pool(const Block& src, bool is_packed, const Results& results, Range outputs) {
    if (outputs.size() == 0) return;
    const Block dst = part(results.values, outputs);
    if (outputs.size() <= running_limit_) {
      return running_->run(src, dst, results.indices, arena_.scratch());
    }
    (is_packed && output_.is_packed() ? packed_ : strided_)
        ->run(src, dst, results.indices, arena_.scratch());
  }

  int64_t finish(const View& indices, int64_t count) {
    if (rebases()) {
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
  int axis_;
  Port chunk_;
  Port output_;
  Port indices_;
  Block no_indices_;
  Placement placement_;
  int slot_;

  // All three are null if a frame of the output is empty.
  std::optional<BoxPooling> packed_;
  std::optional<BoxPooling> strided_;
  std::optional<Evaluator<RunningFold>> running_;
  int64_t running_limit_ = 0;
  Arena arena_;
  History history_;

  int64_t received_ = 0;
  int64_t emitted_ = 0;
  bool has_ended_ = false;
};

Stream::Stream(const Spec& spec, const Layout& chunk, int axis, const StreamOptions& options)
    : impl_(std::make_unique<Impl>(spec, chunk, axis, options)) {}
Stream::Stream(Stream&&) noexcept = default;
Stream& Stream::operator=(Stream&&) noexcept = default;
Stream::~Stream() = default;

int64_t Stream::push(const ConstView& chunk, const View& output, const View& indices) {
  return impl_->push(chunk, output, indices);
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
