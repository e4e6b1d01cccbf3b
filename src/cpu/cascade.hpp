// Pools an array in blocks of several sizes at once, where each size is a multiple of the one
// before. A level merges the accumulators of the level below it, never its results, so no level
// inherits another's rounding:
//
//     elements --load, reduce--> level 0 --merge--> level 1 --merge--> level 2
//                                   | store            | store            | store
//
// The work goes depth first, so each level holds only one cache-sized tile of accumulators.
#pragma once

#include <span>
#include <variant>

#include "cpu/piecewise.hpp"

namespace ndpool::cpu {

class Cascade {
 public:
  /// The array, or the accumulators with which another cascade of the same program ended.
  using Source = std::variant<InputBlocks, PartialBlock>;

  /// `program` is exact for the largest blocks that its accumulators will ever hold. `levels` has
  /// each level's windows over the whole array, and `factor` the ratio of one level's to the next.
  Cascade(const Machine& machine, const Program& program, const Spec& spec, const Extents& factor,
          std::span<const Axes> levels, const Source& source);

  /// Computes `box` of the last level, and all that lies under it. `box` is no larger than `tile`.
  /// Returns its accumulators, which lie in the workspace. It must be called within a `FloatScope`.
  PartialBlock run(const Box& box, std::span<const Block> results, Workspace workspace) const {
    return run_level(levels_.size() - 1, box, results, workspace);
  }

  [[nodiscard]] const Extents& tile() const { return levels_.back().tile; }
  [[nodiscard]] int64_t workspace_bytes() const { return workspace_bytes_; }

 private:
  struct Level {
    Axes step;                  ///< Its windows over the level below.
    std::vector<Route> routes;  ///< One for each term.
    PartialStore store;
    Extents tile;  ///< The largest box that `accumulators` holds.
    Buffer accumulators{};
  };

  PartialBlock run_level(std::size_t number, const Box& box, std::span<const Block> results,
                         Workspace workspace) const;
  void merge(const Level& level, const PartialBlock& below, const PartialBlock& cells,
             const Box& box, Workspace workspace) const;

  PartialFormat format_;
  Extents factor_;
  Source source_;
  std::vector<Level> levels_;
  int64_t workspace_bytes_ = 0;
};

}  // namespace ndpool::cpu
