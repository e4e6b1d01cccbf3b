// Sorts the cells of a lattice once, so that its windows can work on small integers.
#pragma once

#include "cpu/select/key_load.hpp"
#include "cpu/select/lattice.hpp"
#include "cpu/select/radix.hpp"

namespace ndpool::cpu {

struct RankedCell {
  int64_t key;
  int64_t cell;
};

/// The valid cells of a lattice, by key and then by number.
template <class Key>
std::span<RankedCell> sort_cells(const StagedKeys& staged, const Lattice& lattice,
                                 RankedCell* cells, RankedCell* spare) {
  Nest<2> nest;
  for (const Lattice::Side& side : lattice.sides())
    nest.push(side.cells, {side.staged_pitch, side.pitch});
  const Nest<2>::Level run = nest.pop();
  const Key* const keys = reinterpret_cast<const Key*>(staged.keys.data);
  const Key* const marks = reinterpret_cast<const Key*>(staged.marks);
  RankedCell* next = cells;
  nest.each([&](const Nest<2>::Offsets& at) {
    for (int64_t i = 0; i < run.count; ++i) {
      const int64_t place = lattice.first_staged + at[0] + i * run.stride[0];
      *next = {keys[place], at[1] + i};
      next += marks == nullptr || marks[place] != std::numeric_limits<Key>::max() ? 1 : 0;
    }
  });
  radix_sort(std::span(cells, next), spare);
  return {cells, next};
}

}  // namespace ndpool::cpu
