// What the methods of selection have in common. Each offers the planner candidates with a cost:
//
//     network     sorting networks, with a window in each lane     small and medium windows
//     pivot       ranks a tile, and searches from the last result  large windows that overlap
//     sliding     ranks a tile, and updates a tree of its cells    rolling windows; large modes
//     per window  a radix selection or sort of each window         all the rest
#pragma once

#include <cmath>
#include <functional>
#include <memory>

#include "cpu/machine.hpp"
#include "cpu/select/selection.hpp"
#include "cpu/workspace.hpp"

namespace ndpool::cpu {

struct SelectionProblem {
  const Machine& machine;
  const Axes& axes;
  std::shared_ptr<const Selection> selection;
  /// The methods work in these coordinates, and leave what padding holds to `Load`.
  Axes padded = axes.padded();

  [[nodiscard]] const NetworkKernels& kernels() const {
    return machine.kernels->select->networks[selection->key_size];
  }
  /// Whether any cell is skipped, or any window reaches into padding that holds nothing.
  [[nodiscard]] bool may_have_holes() const;
  /// Whether any window can have too few valid cells.
  [[nodiscard]] bool may_fill() const;
  /// The cycles that it takes to load or store a box of this size, of an array of size `whole`, if
  /// a tile has this many buffers of about that size.
  [[nodiscard]] double staging_cost(const Extents& box, const Extents& whole,
                                    double buffers = 2) const;
  /// How much longer a step takes if it keeps this many bytes in use than if it keeps few.
  [[nodiscard]] double cache_factor(double bytes) const;
};

class Method {
 public:
  virtual ~Method() = default;
  /// Computes a box of outputs that is not empty, and no larger than the method's tile.
  virtual void run(const Inputs& inputs, const Block& dst, Workspace workspace) const = 0;
};

using MethodPtr = std::unique_ptr<const Method>;

struct CostedTile {
  Extents size;
  double cycles_per_output;
};

struct Candidate {
  std::string_view name;
  CostedTile tile;
  std::function<MethodPtr(WorkspaceLayout&)> make;
};

/// Doubles the extents of `tile` for as long as that pays. `cycles` gives the cost of a whole tile,
/// which is infinite if it is too large.
CostedTile grow_tile(Extents tile, const Extents& outputs,
                     const std::function<double(const Extents&)>& cycles);

// The problem must outlive the candidates, but not the methods that they make.
void offer_networks(const SelectionProblem& problem, std::vector<Candidate>& candidates);
void offer_pivot(const SelectionProblem& problem, std::vector<Candidate>& candidates);
void offer_sliding(const SelectionProblem& problem, std::vector<Candidate>& candidates);
void offer_per_window(const SelectionProblem& problem, std::vector<Candidate>& candidates);

/// A product that costs can use, since it does not saturate.
inline double cells_in(const Extents& size) {
  double cells = 1;
  for (const int64_t extent : size) cells *= static_cast<double>(extent);
  return cells;
}

/// The memory traffic that takes about as long as these outputs: see `Tiling`.
inline int64_t work_bytes_of(double cycles_per_output, const Extents& outputs) {
  constexpr double kBytesPerCycle = 8;
  return static_cast<int64_t>(std::min(kBytesPerCycle * cycles_per_output * cells_in(outputs),
                                       static_cast<double>(kMaxExtent)));
}

}  // namespace ndpool::cpu
