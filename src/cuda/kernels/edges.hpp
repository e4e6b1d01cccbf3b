// Padding that holds cells, as plain data that a kernel can evaluate. Kernels pool the windows of
// `Windows::padded`, and ask here which cell each of those positions copies. geometry/edges.hpp has
// the same map in sections, for the CPU.
#pragma once

#include "core/divider.hpp"
#include "geometry/plain_windows.hpp"

namespace ndpool::cuda {

class Edges {
 public:
  /// The positions from `begin` up to but not including `end`.
  struct Run {
    int64_t begin;
    int64_t end;

    [[nodiscard]] NDPOOL_HOST_DEVICE bool is_empty() const { return begin >= end; }
  };

  Edges() = default;
  explicit Edges(const geometry::Windows& windows) {
    if (!windows.has_edges()) return;
    const geometry::Sliding& rule = windows.rule();
    before_ = rule.before;
    length_ = windows.inputs();
    padded_length_ = windows.padded().inputs();
    mode_ = length_ == 1 && rule.mode != PadMode::constant ? PadMode::edge : rule.mode;
    if (!repeats()) return;
    const int64_t period = mode_ == PadMode::wrap      ? length_
                           : mode_ == PadMode::reflect ? 2 * length_ - 2
                                                       : 2 * length_;
    period_ = Divider(period);
    first_phase_ = (period - before_ % period) % period;
  }

  /// Without them, positions are cells.
  [[nodiscard]] NDPOOL_HOST_DEVICE bool exist() const { return mode_ != PadMode::none; }

  /// The cell that a position holds, or -1 for the constant.
  [[nodiscard]] NDPOOL_HOST_DEVICE int64_t source(int64_t position) const {
    const int64_t cell = position - before_;
    if (!exist() || (cell >= 0 && cell < length_)) return cell;
    if (mode_ == PadMode::constant) return -1;
    if (mode_ == PadMode::edge) return cell < 0 ? 0 : length_ - 1;
    const int64_t phase = phase_of(position);
    return phase < length_ ? phase : mirrored(phase);
  }

  /// The first adjacent positions that hold `cell`, among those from `start` on. The edges must
  /// exist.
  [[nodiscard]] NDPOOL_HOST_DEVICE Run copies(int64_t cell, int64_t start) const {
    if (!repeats()) {
      const bool extends = mode_ == PadMode::edge;
      return {greater(extends && cell == 0 ? 0 : before_ + cell, start),
              extends && cell == length_ - 1 ? padded_length_ : before_ + cell + 1};
    }
    const int64_t period = period_.value();
    const int64_t phase = phase_of(start);
    const auto distance_to = [&](int64_t other) {
      return other - phase + (other < phase ? period : 0);
    };
    const int64_t image = mirrored(cell);
    const bool has_image = image >= length_ && image < period;
    const int64_t first = start + lesser(distance_to(cell), distance_to(has_image ? image : cell));
    return {first, lesser(first + 1, padded_length_)};
  }

 private:
  /// These modes repeat a period: the input, followed by as many cells backwards as they mirror.
  [[nodiscard]] NDPOOL_HOST_DEVICE bool repeats() const {
    return mode_ == PadMode::reflect || mode_ == PadMode::symmetric || mode_ == PadMode::wrap;
  }

  [[nodiscard]] NDPOOL_HOST_DEVICE int64_t phase_of(int64_t position) const {
    int64_t shifted = position + first_phase_;
    return period_.take_from(shifted);
  }

  /// Turns a phase of the backward part into its cell, and a cell into that phase.
  [[nodiscard]] NDPOOL_HOST_DEVICE int64_t mirrored(int64_t phase) const {
    return period_.value() - phase - (mode_ == PadMode::symmetric ? 1 : 0);
  }

  PadMode mode_ = PadMode::none;
  int64_t before_ = 0;
  int64_t length_ = 0;
  int64_t padded_length_ = 0;
  int64_t first_phase_ = 0;
  Divider period_;
};

}  // namespace ndpool::cuda
