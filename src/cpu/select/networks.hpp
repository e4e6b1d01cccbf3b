// The networks that a selection needs for one row of windows. Without holes a quantile has fixed
// ranks, and its network drops all others early. With holes, the ranks depend on each lane's count,
// so the network lists all that are possible and the last instruction picks among them.
#pragma once

#include "cpu/select/method.hpp"
#include "cpu/select/network.hpp"

namespace ndpool::cpu {

struct WindowNetwork {
  Network steps;
  /// See `NetworkFrame::least_counts`.
  std::vector<std::int32_t> least_counts{};
  /// Whether the keys must first go through `NetworkKernels::balance`.
  bool is_balanced = false;
};

class Networks {
 public:
  /// The stores for each window in the usual tile, and in all the networks together. They are
  /// infinite if a count that is needed would not fit a key.
  static std::pair<double, double> estimate_stores(const SelectionProblem& problem,
                                                   const WindowRow& row);

  /// See `NetworkFrame::balance_origin`.
  static int balance_origin(const WindowRow& row) { return row.slice_taps + 1; }

  Networks(const SelectionProblem& problem, const WindowRow& row);

  /// `counts` says whether the tile has holes or NaN.
  [[nodiscard]] const WindowNetwork& choose(bool counts, bool has_nan) const {
    if (!counts && whole_) return *whole_;
    return balanced_ && !has_nan ? *balanced_ : *general_;
  }
  /// Of a window without holes.
  [[nodiscard]] const Ranks& ranks() const { return ranks_; }
  [[nodiscard]] int64_t slots() const;

 private:
  Ranks ranks_;
  std::optional<WindowNetwork> whole_;
  std::optional<WindowNetwork> balanced_;
  std::optional<WindowNetwork> general_;
};

}  // namespace ndpool::cpu
