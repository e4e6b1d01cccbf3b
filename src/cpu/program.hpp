// A pooling as data: every op on every type is a few terms, each of them store(reduce(load(x))),
// and perhaps an epilogue that joins them. lowering.cpp writes programs, and `TileProgram` runs
// them.
//
//     max        {elements -> max}
//     average    {to float -> sum -> divide}
//     variance   {to moments -> merge -> squares / (count - ddof)}
//     blend      {max}, {average}; the epilogue mixes them
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "cpu/divisors.hpp"

namespace ndpool::cpu {

/// One way to compute a term.
struct Reduction {
  std::string_view name;  ///< Of the accumulator, for `Plan::describe`.
  Map load;
  const KernelSet* accumulator = nullptr;
  Map store;
  /// Set if the accumulators are keys. `load` then takes each cell's index as its side operand.
  std::optional<Map> store_indices;
  /// Set for averages. They are the side operand of `store`, or for a gradient that of `load`.
  std::optional<Divisors> divisors;
  bool divides_on_load = false;

  /// Kernels that do all three steps at once, for the windows that they take. May be null.
  const KernelSet* fused = nullptr;
  /// If no fused kernel applies, this reduction is skipped, as it would only repeat its fallback.
  bool needs_fused = false;
  /// If any of these `FloatScope` flags is raised, the fallback must redo the tile.
  unsigned failure_flags = 0;
  /// Whether the rolling pass may take all three steps at once.
  bool may_roll = false;

  /// The same with its three steps kept apart.
  [[nodiscard]] Reduction unfused() const {
    Reduction apart = *this;
    apart.fused = nullptr;
    apart.may_roll = false;
    return apart;
  }
};

/// A reduction that is exact for every input, perhaps after a fast path that can fail.
using Term = std::vector<Reduction>;

struct Program {
  std::vector<Term> terms;
  /// Makes the result from the first term's. Its side operand is the second term's result, or else
  /// the second input. Without it there is one term, which stores the result itself.
  std::optional<Map> epilogue{};
  /// Converts the second input, which has the shape of the result, for the epilogue.
  std::optional<Map> load_second_input{};
};

}  // namespace ndpool::cpu
