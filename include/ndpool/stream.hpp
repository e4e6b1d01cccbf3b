// Pooling of an array that arrives in chunks along one axis. docs/arrays/streams.md has examples.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "ndpool/array.hpp"
#include "ndpool/export.h"
#include "ndpool/masks.hpp"
#include "ndpool/spec.hpp"

namespace ndpool {

struct StreamOptions {
  /// The frames in the whole stream. Adaptive windows and strided "same" padding need it.
  std::optional<std::int64_t> length{};
  /// int64 or int32: max and min also give each result's index, as the whole array would.
  std::optional<DType> index_type{};
  /// The masks that come with every chunk.
  MaskTypes masks{};
};

/// A frame is one step along the stream's axis. The outputs of all pushes and the flush, end to
/// end, are those of pooling all the frames at once.
///
/// A stream works on the calling thread, and one thread may use it at a time. A call that throws
/// changes nothing.
class NDPOOL_API Stream {
 public:
  /// `chunk` gives the type and the lengths of the other axes; its length along `axis` affects
  /// only speed. Chunks may have any strides, and are fastest if they resemble it. All memory is
  /// allocated here, unless a window spans more than 64 frames and more than 2^20 cells: it then
  /// grows with the frames pushed.
  Stream(const Spec& spec, const Layout& chunk, int axis, const StreamOptions& options = {});
  Stream(Stream&&) noexcept;
  Stream& operator=(Stream&&) noexcept;
  ~Stream();

  /// Writes the outputs that `chunk` completes at the start of `output`, and returns how many.
  /// `output`, and `indices` if there are any, may be longer than that. Allocates nothing, except
  /// for such long windows. `masks` broadcast to the chunk.
  std::int64_t push(const ConstView& chunk, const View& output, const View& indices = {},
                    const Masks& masks = {});
  /// Ends the stream, and likewise writes the outputs whose windows reach past its end. A stream
  /// too short for any window has none.
  std::int64_t flush(const View& output, const View& indices = {});
  /// Forgets all frames and starts again.
  void reset();

  /// How many outputs a push of this many frames would give now.
  [[nodiscard]] std::int64_t outputs_for(std::int64_t frames) const;
  /// How many outputs `flush` would give now.
  [[nodiscard]] std::int64_t outputs_left() const;
  /// No push of up to this many frames, and no flush, ever gives more outputs.
  [[nodiscard]] std::int64_t max_outputs(std::int64_t frames) const;
  /// A dense array for `count` outputs, in the memory order of the chunks.
  [[nodiscard]] Layout output_layout(std::int64_t count) const;

  /// Output `i` comes with frame `i * stride + latency()`: 0 for causal padding. For adaptive
  /// windows, a bound on how far one reaches past its first frame. The first outputs also wait
  /// for the frames that reflected padding copies.
  [[nodiscard]] std::int64_t latency() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace ndpool
