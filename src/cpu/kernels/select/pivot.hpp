// Finds quantiles along a line of large windows from the ranks of their cells, after Weiss, "Fast
// isotropic median filtering" (2025). It keeps only a pivot, which is a rank near the last result,
// and a count of the window's cells below it. From there it tests 64 ranks at a time for whether
// their cells lie in the window.
#pragma once

#include "cpu/kernels/simd/bits.hpp"
#include "cpu/select_api.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

template <class Rank, class Coordinate>
class PivotLine {
 public:
  static void run(const PivotArgs& args) {
    if (args.sides == 2) return PivotLine(args).template follow<2>();
    PivotLine(args).template follow<0>();
  }

 private:
  using Ranks = Native<Rank>;
  using Coordinates = Native<Coordinate>;
  using Offsets = Native<std::make_unsigned_t<Coordinate>>;
  static constexpr int64_t kWordRanks = 64;

  explicit PivotLine(const PivotArgs& args)
      : a_(args),
        last_((args.run_length - 1) / kLanes<Ranks> * kLanes<Ranks>),
        in_last_(lane_numbers<Ranks>() < static_cast<Rank>(args.run_length - last_)) {
    for (int side = 0; side < a_.sides; ++side) bound(side, a_.taps[side]);
  }

  /// `kSides` is 0 for any number.
  template <int kSides>
  NDPOOL_INLINE void follow() {
    int64_t word = *a_.first_word;
    Taps held{0, 0};
    int64_t below = 0;
    int64_t valid = 0;
    int64_t nans = 0;
    for (int64_t i = 0; i < a_.window_count; ++i) {
      const Taps window = a_.windows[i];
      PivotResult& result = a_.results[i] = {0, 0, 0};
      if (window.count == 0) continue;
      const bool is_first = held.count == 0;
      below += change(held, window, word * kWordRanks);
      valid = a_.has_holes ? valid + change(held, window, a_.valid_cells)
                           : window.count * a_.run_count * a_.run_length;
      if (a_.nans > 0) nans += change(held, window, a_.nans);
      held = window;
      result.count = static_cast<std::int32_t>(valid);
      if (valid == 0 || nans > 0) continue;  // Rank 0 is then a NaN.

      bound(a_.along, window);
      const int64_t place = a_.places[valid] / 2;
      std::uint64_t bits = 0;
      if (below > place) {
        while (below > place) below -= __builtin_popcountll(bits = members<kSides>(--word));
      } else {
        for (; below + __builtin_popcountll(bits = members<kSides>(word)) <= place; ++word)
          below += __builtin_popcountll(bits);
      }
      if (is_first) *a_.first_word = word;
      bits = without_lowest_bits(bits, place - below);
      result.lower = result.upper = rank_of(word, bits);
      if (a_.places[valid] % 2 == 0) continue;
      int64_t next = word;
      for (bits &= bits - 1; bits == 0;) bits = members<kSides>(++next);
      result.upper = rank_of(next, bits);
    }
  }

  NDPOOL_INLINE static std::int32_t rank_of(int64_t word, std::uint64_t bits) {
    return static_cast<std::int32_t>(word * kWordRanks + __builtin_ctzll(bits));
  }

  /// Moves a window's coordinates to the bottom of the signed range, so one comparison tests them.
  NDPOOL_INLINE void bound(int side, Taps taps) {
    constexpr int64_t kBottom = -(int64_t{1} << (8 * kBytes<Coordinate> - 1));
    shifts_[side] =
        bits_as<Offsets>(splat<Coordinates>(static_cast<Coordinate>(kBottom - taps.first)));
    ends_[side] = splat<Coordinates>(static_cast<Coordinate>(kBottom + taps.count));
  }

  /// A bit for each rank of a word, which is set if its cell lies in the window.
  template <int kSides>
  [[nodiscard]] NDPOOL_INLINE std::uint64_t members(int64_t word) const {
    std::uint64_t bits = 0;
    NDPOOL_UNROLL
    for (int first = 0; first < kWordRanks; first += kLanes<Coordinates>) {
      const std::byte* const at = a_.coordinates + (word * kWordRanks + first) * kBytes<Coordinate>;
      const auto is_inside = [&](int side) NDPOOL_INLINE_LAMBDA {
        const auto own = load<Offsets>(at + side * a_.coordinate_pitch);
        return bits_as<Coordinates>(own + shifts_[side]) < ends_[side];
      };
      Coordinates inside = is_inside(0) & is_inside(1);
      for (int side = 2; kSides != 2 && side < a_.sides; ++side) inside &= is_inside(side);
      bits |= lane_bits(inside) << first;
    }
    return bits;
  }

  /// How many more ranks below `limit` a window holds than an earlier one.
  [[nodiscard]] NDPOOL_INLINE int64_t change(Taps from, Taps to, int64_t limit) const {
    const auto limits = splat<Ranks>(static_cast<Rank>(limit));
    const int64_t end = from.first + from.count;
    return sum_of_lanes(minus_count(from.first, lesser(end, to.first), limits) -
                        minus_count(greater(end, to.first), to.first + to.count, limits));
  }

  [[nodiscard]] NDPOOL_INLINE Ranks minus_count(int64_t slice, int64_t end, Ranks limits) const {
    Ranks total{};
    for (; slice < end; ++slice) {
      for (int64_t run = 0; run < a_.run_count; ++run) {
        const std::byte* const ranks = a_.ranks + (slice * a_.pitch + a_.runs[run]) * kBytes<Rank>;
        for (int64_t i = 0; i < last_; i += kLanes<Ranks>)
          total += load<Ranks>(ranks + i * kBytes<Rank>) < limits;
        total += (load<Ranks>(ranks + last_ * kBytes<Rank>) < limits) & in_last_;
      }
    }
    return total;
  }

  const PivotArgs a_;
  /// The last vector of a run starts here, and has these lanes.
  int64_t last_;
  Ranks in_last_;
  Offsets shifts_[kMostSides];
  Coordinates ends_[kMostSides];
};

}  // namespace ndpool::cpu::NDPOOL_ISA
