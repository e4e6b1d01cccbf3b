// The cells that the bins of a region of interest read. Every rule is one axis at a time.
//
// Which cells a bin holds depends on how its edges round, so the arithmetic is torchvision's, step
// for step and in the same type, `Real`.
#pragma once

#include <cmath>

#include "geometry/windows.hpp"
#include "ndpool/bounds.hpp"

namespace ndpool::geometry {

/// The limit on the magnitude of a coordinate, in cells. Within it, the rounding of a float32 moves
/// a bin's edge by at most a few hundred cells.
inline constexpr double kMaxRoiCoordinate = 1 << 30;
inline constexpr std::int64_t kMaxRoiBins = 1 << 16;
inline constexpr std::int64_t kMaxSamplingRatio = 1 << 12;

/// An upper bound on the cells that all the bins of a box read along one axis, where a cell counts
/// once for each bin that reads it.
inline std::int64_t max_roi_taps(std::int64_t length, std::int64_t bins) {
  constexpr std::int64_t kLostToRounding = 2048;
  return 2 * length + 4 * bins + kLostToRounding;
}

/// The bins of `RoiMethod::max`. The box is rounded to whole cells, and holds at least one.
template <class Real>
class WholeCellBins {
 public:
  /// `low` and `high` are the box's coordinates in cells.
  WholeCellBins(Real low, Real high, std::int64_t bins, std::int64_t length)
      : first_(std::llround(low)),
        size_(static_cast<Real>(std::max<std::int64_t>(std::llround(high) - first_ + 1, 1)) /
              static_cast<Real>(bins)),
        length_(length) {}

  [[nodiscard]] Range cells(std::int64_t bin) const {
    const auto clip = [&](Real edge) {
      return std::clamp<std::int64_t>(first_ + static_cast<std::int64_t>(edge), 0, length_);
    };
    return {clip(static_cast<Real>(bin) * size_),
            clip(std::ceil(static_cast<Real>(bin + 1) * size_))};
  }

 private:
  std::int64_t first_;
  Real size_;
  std::int64_t length_;
};

/// The bins of the bilinear methods, each with evenly spaced samples.
template <class Real>
class SampledBins {
 public:
  SampledBins(const RoiSpec& spec, Real low, Real high, std::int64_t bins, std::int64_t length)
      : start_(low - (spec.aligned ? Real{0.5} : 0)), length_(length) {
    const Real extent = (high - (spec.aligned ? Real{0.5} : 0)) - start_;
    size_ = (spec.aligned ? extent : std::max<Real>(extent, 1)) / static_cast<Real>(bins);
    samples_ = spec.sampling_ratio > 0 ? spec.sampling_ratio
                                       : std::max<std::int64_t>(std::llround(std::ceil(size_)), 0);
  }

  /// In each bin, wherever they lie.
  [[nodiscard]] std::int64_t samples() const { return samples_; }

  /// Calls `visit(cell, weight)` for the two cells of each sample that lies within a cell of the
  /// axis, and returns how many do. However long the bin is, the cost follows the axis's length.
  template <class Visit>
  std::int64_t for_each_tap(std::int64_t bin, Visit visit) const {
    std::int64_t inside = 0;
    for (std::int64_t i = first_near(bin); i < samples_ && length_ > 0; ++i) {
      const Real at = position(bin, i);
      const bool is_past = at > static_cast<Real>(length_);
      if (is_past && size_ > 0) break;
      if (is_past || at < -1) continue;
      const std::int64_t low =
          std::clamp<std::int64_t>(static_cast<std::int64_t>(at), 0, length_ - 1);
      const bool is_last = low == length_ - 1;
      const Real share = is_last || at < 0 ? 0 : at - static_cast<Real>(low);
      visit(low, 1 - share);
      visit(is_last ? low : low + 1, share);
      ++inside;
    }
    return inside;
  }

 private:
  [[nodiscard]] Real position(std::int64_t bin, std::int64_t sample) const {
    const Real middle = static_cast<Real>(sample) + Real{0.5};
    return start_ + static_cast<Real>(bin) * size_ + middle * size_ / static_cast<Real>(samples_);
  }

  /// Skips the samples that lie before the axis. Those of a box that is turned inside out descend,
  /// but it has no more than the sampling ratio.
  [[nodiscard]] std::int64_t first_near(std::int64_t bin) const {
    if (size_ <= 0 || start_ >= -1) return 0;
    Range rest{0, samples_};
    while (rest.size() > 0) {
      const std::int64_t middle = rest.begin + rest.size() / 2;
      rest = position(bin, middle) < -1 ? Range{middle + 1, rest.end} : Range{rest.begin, middle};
    }
    return rest.begin;
  }

  Real start_;
  Real size_;
  std::int64_t samples_;
  std::int64_t length_;
};

}  // namespace ndpool::geometry
