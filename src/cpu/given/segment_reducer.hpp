// Reduces segments of one axis to accumulators. A row is all the cells at one position of that
// axis.
//
// A long segment reads a tree instead of most of its rows. Each node of the tree holds the
// accumulators of `kFanOut` nodes of the level below, and level 0 is the rows. With a fan-out of 4:
//
//     level 2   |               |###############|               |
//     level 1   |   |   |   |###|   |   |   |   |###|###|   |   |
//     level 0   ..........##.............................#.......
//     segment             [------------------------------)
#pragma once

#include <span>

#include "cpu/jobs/job.hpp"
#include "cpu/load.hpp"

namespace ndpool::cpu {

inline constexpr int64_t kFanOut = 32;

/// The nodes of the next level that lie wholly within `range`. May be empty.
inline geometry::Range parents_within(geometry::Range range) {
  const int64_t first = ceil_div(range.begin, kFanOut);
  return {first, std::max(first, range.end / kFanOut)};
}

/// How much is worked on at a time. The two sizes differ only along `axis`.
struct SegmentTiles {
  explicit SegmentTiles(const Axes& axes);

  int axis;
  Extents rows;
  Extents windows;
};

class SegmentReducer {
 public:
  SegmentReducer(const Problem& problem, const SegmentTiles& tiles, const Reduction& reduction,
                 WorkspaceLayout& shared);

  /// What a call reads besides its own box.
  struct Context {
    const Inputs& inputs;
    /// A longer segment reads the tree. It is at least twice `kFanOut`.
    int64_t longest_direct;
    Workspace shared;
    Workspace own;
  };

  // The boxes of these two are no larger than `SegmentTiles::windows`.

  /// Computes a box of the nodes of a level from 1 on, whose children have been computed.
  void fill_nodes(int level, const Box& nodes, const Context& context) const;
  /// Computes the accumulators of a box of segments.
  void reduce(const Block& dst, const Context& context) const;

  [[nodiscard]] int64_t workspace_bytes() const { return workspace_bytes_; }
  [[nodiscard]] std::string describe() const;

 private:
  using Ranges = std::span<const geometry::Range>;

  [[nodiscard]] Block cells_in(const Buffer& buffer, const Box& box, Workspace workspace) const;
  [[nodiscard]] Block nodes_of(int level, Workspace shared) const;
  void write_lengths(Ranges segments, const Block& dst, Workspace workspace) const;
  /// `ranges` are of one level, and there is one for each window of `cells`.
  void reduce_ranges(int level, Ranges ranges, const Block& cells, const Context& context) const;
  /// The same for ranges that lie within `reach`, which fits `SegmentTiles::rows`.
  void stage_and_pool(int level, geometry::Range reach, Ranges ranges, const Block& cells,
                      const Context& context) const;
  void pool(const Block& src, Ranges ranges, const Block& cells, Workspace workspace) const;
  void merge(const Block& total, const Block& part) const;

  SegmentTiles tiles_;
  Extents inputs_;
  std::string_view name_;
  const KernelSet* set_;
  PoolFn across_;
  PoolFn along_;
  bool counts_all_taps_;
  bool reads_in_place_;
  std::vector<Buffer> levels_;  ///< Shared, from level 1 on.
  Buffer staged_;
  Buffer total_;
  Buffer part_;
  Buffer piece_;
  int64_t component_stride_;
  Buffer ranges_;
  Buffer taps_;
  std::optional<Load> load_;
  int64_t workspace_bytes_;
};

}  // namespace ndpool::cpu
