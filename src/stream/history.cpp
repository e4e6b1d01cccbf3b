#include "stream/history.hpp"

#include "cpu/map.hpp"

namespace ndpool::stream {

using geometry::Range;

History::History(const Extents& inputs, int slot, int64_t cell_bytes, int64_t span)
    : slot_(slot), cell_bytes_(cell_bytes) {
  Extents size = inputs;
  size[slot] = 1;
  const int64_t frame_bytes = std::max<int64_t>(cpu::volume(size) * cell_bytes, 1);
  // Measured: copying a chunk whole beats pooling its seam apart while the chunk is this short.
  const int64_t cheap = std::max(std::min(saturating_product(span, 16), (256 << 10) / frame_bytes),
                                 (2 << 10) / frame_bytes);
  longest_append_ = std::max(span, cheap);
  // With this much room, frames that move to the front never land on one another.
  capacity_ = std::min(2 * span + longest_append_, inputs[slot]);
  memory_ =
      cpu::AlignedBytes(checked(Int128{capacity_} * cpu::volume(size) * cell_bytes, "the history"));
  has_adjacent_frames_ = cpu::volume(size, 0, slot) == 1;
  size[slot] = capacity_;
  frames_ = {memory_.data(), {{}, size}, cpu::dense_strides(size, cell_bytes)};
  clear();
}

void History::append(const Block& chunk, int64_t needed, int64_t end) {
  Range held = frames_.box.range(slot_);
  if (needed >= held.end) {
    held.begin = held.end = std::min(needed, end);
  } else if (end - held.begin > capacity_) {
    held.begin = needed;
    copy(frames_, held, frames_.data);
  }
  copy(chunk, {held.end, end}, frames_.data + held.size() * frames_.stride[slot_]);
  frames_.box.set(slot_, {held.begin, end});
}

bool History::is_like_frames(const Block& source) const {
  return std::equal(source.stride.begin() + slot_, source.stride.end(),
                    frames_.stride.begin() + slot_);
}

void History::copy(const Block& source, Range positions, std::byte* to) const {
  if (positions.size() == 0) return;
  // For a few samples, walking a block costs far more than the copy.
  if (has_adjacent_frames_ && is_like_frames(source)) {
    const int64_t pitch = frames_.stride[slot_];
    std::memcpy(to, source.data + (positions.begin - source.box.begin[slot_]) * pitch,
                positions.size() * pitch);
    return;
  }
  // Frames that have only half moved could not be put back.
  const cpu::Cancellation::Scope uncancellable(nullptr);
  Block destination{to, frames_.box, frames_.stride};
  destination.box.set(slot_, positions);
  cpu::Map::copy({cell_bytes_}).apply(source.part(destination.box), destination);
}

}  // namespace ndpool::stream
