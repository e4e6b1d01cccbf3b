// The frame of the methods for large windows that overlap. It sorts the cells of each lattice once,
// so that windows can work on ranks, which are small and distinct whatever the keys are.
#pragma once

#include "cpu/select/key_load.hpp"
#include "cpu/select/key_store.hpp"
#include "cpu/select/lattice.hpp"

namespace ndpool::cpu {

struct RankedCell {
  int64_t key;
  int64_t cell;
};

struct RankedLattice : Lattice {
  /// The valid cells, by key and then by number.
  std::span<RankedCell> sorted;
  /// How many of them are NaN.
  int64_t nans;
  /// Memory that the sort is done with: two words for each cell, and `kSpareWords` more.
  std::uint64_t* spare;
  PickedKeys picked;

  static constexpr int64_t kSpareWords = 128;
};

class RankingMethod : public Method {
 public:
  /// Ranks have 32 bits.
  static constexpr double kMostCells = 1 << 30;

  /// What a tile costs without its windows, which slide along `axis`. Also gives how many lines of
  /// them it has.
  static std::pair<double, double> cycles_and_lines(const SelectionProblem& problem, int axis,
                                                    const Extents& tile);
  /// The tile for windows that slide along `axis`, unless none of them would overlap there.
  static std::optional<CostedTile> choose_tile(const SelectionProblem& problem, int axis,
                                               const std::function<double(const Extents&)>& cycles);

  void run(const Inputs& inputs, const Block& dst, Workspace workspace) const final;

 protected:
  RankingMethod(const SelectionProblem& problem, int axis, const Extents& tile,
                WorkspaceLayout& layout);

  /// Puts the keys of each of the lattice's windows in its `picked`.
  virtual void pick(const RankedLattice& lattice, Workspace workspace) const = 0;

  std::shared_ptr<const Selection> selection_;
  int along_ = 0;  ///< The side of a lattice along which windows slide.

 private:
  Axes padded_;
  KeyLoad load_;
  Lattices lattices_;
  PickedStore store_;
  Buffer sorted_;
  Buffer spare_;
};

}  // namespace ndpool::cpu
