#include "streams.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "arguments.hpp"
#include "array.hpp"
#include "core/fail.hpp"
#include "gil.hpp"
#include "masks.hpp"
#include "ndpool/stream.hpp"
#include "ops/masks.hpp"
#include "spec.hpp"
#include "stream/readings.hpp"

namespace ndpool::python {
namespace {

using namespace nb::literals;
using std::int64_t;

constexpr const char* kStreamDoc = R"(Pools an array that arrives in chunks along `axis`.

The results of every `push` and of `flush`, joined along `axis`, are those of `pool` on all the
chunks joined. The first chunk sets the type, the lengths of the other axes, which of `where` and
`weights` come with every chunk, and whether the results are masked arrays.

length: the total along `axis`. Adaptive windows and strided "same" padding need it.

>>> stream = Stream(Spec("max", kernel=(3,), stride=1, padding=1), axis=0)
>>> stream.push(np.array([1, 5]))
array([5])
>>> stream.push(np.array([2, 0, 3]))
array([5, 5, 3])
>>> stream.flush()
array([3])
)";

/// A C++ stream is made for one type and shape, so it is opened by the first chunk.
class PythonStream {
 public:
  PythonStream(nb::handle spec, nb::handle axis, nb::handle length) : spec_(to_spec(spec)) {
    const int64_t given = to_integer("axis", axis);
    if (given < -kMaxRank || given >= kMaxRank) {
      fail("axis is ", given, ", but an array has at most ", kMaxRank, " axes");
    }
    axis_ = static_cast<int>(given);
    if (!length.is_none()) length_ = to_integer("length", length);
    try {
      readings_ = stream::readings_of_axis(spec_.spec, axis_, length_);
    } catch (const Error&) {
      // Masks allow windows that hold no cell, and only the first chunk shows whether they come.
      Spec lenient = spec_.spec;
      lenient.allow_empty_windows = true;
      readings_ = stream::readings_of_axis(lenient, axis_, length_);
    }
  }

  nb::object push(nb::handle chunk, nb::handle where, nb::handle weights) {
    if (masked_.is_valid() || numpy::is_masked_array(chunk))
      return push_masked(chunk, where, weights);
    const Array input = borrow_array("chunk", chunk, Access::read_untracked);
    const MaskArrays masks(where, weights);
    const Turn turn(is_busy_);
    const Layout& layout = input.view.layout;
    std::optional<Stream> opened;
    if (!stream_) {
      opened.emplace(spec_.spec, layout, axis_,
                     StreamOptions{length_, spec_.index_type, types_of(masks.layouts())});
    }
    Stream& stream = opened ? *opened : *stream_;

    // A chunk of the wrong rank is refused by the push.
    const int axis = axis_ < 0 ? axis_ + layout.rank() : axis_;
    const int64_t frames = axis >= 0 && axis < layout.rank() ? layout.shape()[axis] : 0;
    nb::object result = collect(stream, input, stream.outputs_for(frames),
                                [&](const View& values, const View& indices) {
                                  stream.push(input.view, values, indices, masks.views());
                                });
    if (opened) {
      model_ = {finish(make_array_like(input, stream.output_layout(0))), {}};
      stream_ = std::move(opened);
    }
    return result;
  }

  nb::object flush() {
    const Turn turn(is_busy_);
    if (masked_.is_valid()) return masked_.attr("flush")();
    if (stream_) {
      return collect(
          *stream_, model_, stream_->outputs_left(),
          [&](const View& values, const View& indices) { stream_->flush(values, indices); });
    }
    if (length_.value_or(0) > 0) fail("the stream's length is ", *length_, " but no frame came");
    nb::object none = numpy::make(Layout(spec_.spec.dtype.value_or(DType::float32), {0})).object;
    if (!spec_.index_type) return none;
    return nb::make_tuple(none, numpy::make(Layout(*spec_.index_type, {0})).object);
  }

  void reset() {
    const Turn turn(is_busy_);
    stream_.reset();
    masked_.reset();
  }

  int64_t outputs_for(nb::handle frames) {
    const int64_t count = to_integer("frames", frames);
    return ask([count](const Stream& stream) { return stream.outputs_for(count); });
  }
  int64_t latency() {
    return ask([](const Stream& stream) { return stream.latency(); });
  }

 private:
  /// Kernels run without the GIL, so a second thread could otherwise enter.
  class Turn {
   public:
    explicit Turn(bool& is_busy) : is_busy_(is_busy) {
      if (is_busy) fail("another thread is using this stream; give each thread its own");
      is_busy = true;
    }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() { is_busy_ = false; }

   private:
    bool& is_busy_;
  };

  nb::object push_masked(nb::handle chunk, nb::handle where, nb::handle weights) {
    const Turn turn(is_busy_);
    if (stream_) {
      fail<TypeError>(
          "chunk is a masked array, but the stream's first chunk was not; make that one with "
          "numpy.ma.asarray");
    }
    nb::object masked = masked_;
    if (!masked.is_valid()) {
      const nb::object type = nb::module_::import_("ndpool._masked").attr("MaskedStream");
      masked = type(nb::cast(spec_, nb::rv_policy::copy), axis_,
                    length_ ? nb::cast(*length_) : nb::none());
    }
    nb::object result = masked.attr("push")(chunk, where, weights);
    masked_ = masked;
    return result;
  }

  template <class Fill>
  [[nodiscard]] nb::object collect(const Stream& stream, const Array& model, int64_t count,
                                   Fill fill) const {
    const Layout layout = stream.output_layout(count);
    const Array values = make_array_like(model, layout);
    Array indices;
    if (spec_.index_type) {
      indices = make_array_like(model, Layout::like(layout, *spec_.index_type, layout.shape()));
    }
    run_interruptibly([&] { fill(values.view, indices.view); });
    // The stream has moved on, so a refusal would lose these outputs.
    const auto result = [](const Array& written) { return finish(written, IfNarrowed::use_numpy); };
    return spec_.index_type ? nb::make_tuple(result(values), result(indices)) : result(values);
  }

  template <class Question>
  int64_t ask(Question question) {
    const Turn turn(is_busy_);
    if (masked_.is_valid()) return nb::cast<PythonStream&>(masked_.attr("values")).ask(question);
    if (stream_) return question(*stream_);
    if (readings_.size() > 1) {
      fail("which window lies along axis ", axis_, " depends on the chunks' rank; push one first, ",
           "even an empty one, or give the spec its axes");
    }
    return question(Stream(readings_.front(), Layout(DType::float32, {0}), 0, {length_}));
  }

  PythonSpec spec_;
  int axis_ = 0;
  std::optional<int64_t> length_;
  std::vector<Spec> readings_;
  std::optional<Stream> stream_;
  /// Does the work in place of `stream_` if the first chunk was a masked array.
  nb::object masked_;
  /// An empty array of the chunks' kind.
  Array model_;
  bool is_busy_ = false;
};

}  // namespace

void bind_streams(nb::module_& module) {
  nb::class_<PythonStream> type(module, "Stream", kStreamDoc, nb::is_final());
  type.attr("__module__") = "ndpool";
  type.def(nb::init<nb::handle, nb::handle, nb::handle>(), "spec"_a.none(), "axis"_a.none(),
           nb::kw_only(), "length"_a = nb::none());
  type.def("push", &PythonStream::push, "chunk"_a.none(), nb::kw_only(), "where"_a = nb::none(),
           "weights"_a = nb::none(),
           "The outputs that `chunk` completes, or (values, indices) with `return_indices`."
           "\n\n`where` and `weights` are those of `pool`, and broadcast to the chunk.");
  type.def("flush", &PythonStream::flush,
           "Ends the stream, and gives the outputs whose windows reach past its end.");
  type.def("reset", &PythonStream::reset, "Forgets all chunks and starts again.");
  type.def("outputs_for", &PythonStream::outputs_for, "frames"_a.none(),
           "How many outputs a chunk of this length would give now.");
  type.def_prop_ro("latency", &PythonStream::latency,
                   "Output i comes with frame i * stride + latency.");
}

}  // namespace ndpool::python
