// The recent frames of a stream, kept adjacent so that kernels can read them as one block.
#pragma once

#include "cpu/workspace.hpp"

namespace ndpool::stream {

using cpu::Block;
using cpu::Extents;

class History {
 public:
  /// `inputs` are the whole stream's extents, and `slot` its axis. Fewer than `span` frames are
  /// ever still needed.
  History(const Extents& inputs, int slot, int64_t cell_bytes, int64_t span);

  [[nodiscard]] const Block& frames() const { return frames_; }
  /// The most frames that `append` may add. At least the span.
  [[nodiscard]] int64_t longest_append() const { return longest_append_; }

  /// Makes it hold the frames [needed, end). Those that it lacks are in `chunk`.
  void append(const Block& chunk, int64_t needed, int64_t end);
  /// Forgets the frames from `end` on.
  void truncate(int64_t end) {
    frames_.box.set(slot_, {std::min(frames_.box.begin[slot_], end), end});
  }
  void clear() { frames_.box.set(slot_, {}); }

 private:
  [[nodiscard]] bool is_like_frames(const Block& source) const;
  /// Copies `positions` from `source` to `to`.
  void copy(const Block& source, geometry::Range positions, std::byte* to) const;

  int slot_ = 0;
  int64_t cell_bytes_ = 0;
  int64_t longest_append_ = 0;
  int64_t capacity_ = 0;
  /// No axis lies outside the stream's, so that any run of frames is one run of bytes.
  bool has_adjacent_frames_ = false;
  cpu::AlignedBytes memory_;
  Block frames_;
};

}  // namespace ndpool::stream
