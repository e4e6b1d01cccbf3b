// A pooling as data: every op on every type is a few terms, each of them store(reduce(load(x))),
// and perhaps an epilogue that joins them. lowering.cpp writes programs, and `TileProgram` runs
// them.
//
//     max        {elements -> max}
//     average    {to float -> sum -> divide}
//     variance   {to moments -> merge -> squares / (count - ddof)}
//     blend      {max}, {average}; the epilogue mixes them
//     weighted   {times weight -> sum}, {weights -> sum}; the epilogue divides
//     quantised  {less the zero point -> sum -> divide and rescale}
#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "cpu/divisors.hpp"
#include "cpu/inputs.hpp"

namespace ndpool::cpu {

/// Replaces the cells of a block that stand for skipped elements.
struct Mask {
  /// From the elements to a bool for each. Unset if none is missing.
  std::optional<Map> validity;
  /// From `where` to those bools, with what `validity` made of them as its side operand.
  std::optional<Map> where;
  Map keep;  ///< Works in place, with those bools as its side operand.
};

/// Multiplies float64 cells by their weights.
struct Weighing {
  Map widen;     ///< From the weights to float64.
  Map multiply;  ///< Works in place, with those as its side operand.
};

/// How cells are made from the inputs: `load`, then `weighing`, then `mask`.
struct Loading {
  Input input = Input::elements;
  Map load;
  /// Whether `load` takes each element's index as its side operand.
  bool takes_indices = false;
  /// Whether it can also read them from a table of int32.
  bool reads_index_table = false;
  std::optional<Weighing> weighing;
  std::optional<Mask> mask;
  /// The element of `input` that constant padding holds. Only `load` applies to it, at index -1.
  std::uint64_t pad_bits = 0;

  /// Whether the cells are the elements as they are.
  [[nodiscard]] bool only_copies() const {
    return input == Input::elements && load.function == nullptr && !weighing && !mask;
  }
};

/// One way to compute a term.
struct Reduction : Loading {
  std::string_view name;  ///< Of the accumulator, for `Plan::describe`.
  const KernelSet* accumulator = nullptr;
  Map store;
  /// Set if the accumulators are keys.
  std::optional<Map> store_indices;
  /// Set for averages. They are the side operand of `store`, or for a gradient that of `load`.
  std::optional<Divisors> divisors;
  bool divides_on_load = false;
  /// Set for an average of valid cells, in place of `divisors`. It makes those from the counts.
  std::optional<Map> divisors_from_counts;

  /// Kernels that do all three steps at once, for the windows that they take. May be null.
  const KernelSet* fused = nullptr;
  std::string_view fused_name;  ///< Of their accumulator, if it is another.
  /// If no fused kernel applies, this reduction is skipped, as it would only repeat its fallback.
  bool needs_fused = false;
  /// If any of these `FloatScope` flags is raised, the fallback must redo the tile.
  unsigned failure_flags = 0;
  /// Whether the fallback gives the same bits wherever this succeeds, and raises the same flags
  /// where it fails. After one tile has failed, the next can then go straight to the fallback.
  bool agrees_with_fallback = false;
  /// Whether the rolling pass may take all three steps at once.
  bool may_roll = false;
  /// Whether it is a count that skips nothing, so that a segment's length can stand in for it.
  bool counts_all_taps = false;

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

/// Counts each window's valid cells before the other terms run, and afterwards gives the fill value
/// to the windows that have too few.
struct Counting {
  /// Where only their presence matters, the counts are bools.
  Term count;
  /// From a count to a bool that says whether it is enough. Unset if the counts are such bools.
  std::optional<Map> has_enough;
  // These work in place, with those bools as their side operand.
  Map fill;
  std::optional<Map> fill_indices;
  /// A fast path for the whole program, which finds the windows to fill without counting.
  std::optional<Reduction> uncounted{};
};

struct Selection;

struct Program {
  std::vector<Term> terms;
  /// Makes the result from the first term's. Its side operand is the second term's result, or else
  /// the second input. Without it there is one term, which stores the result itself.
  std::optional<Map> epilogue{};
  /// Converts the second input, which has the shape of the result, for the epilogue.
  std::optional<Map> load_second_input{};
  std::optional<Counting> counting{};
  /// For a gradient: zeroes the results where the second input is skipped.
  std::optional<Mask> mask_result{};
  /// Which array of the second input `load_second_input` converts.
  Input second_input = Input::elements;
  /// A quantile or a mode has this and nothing else: see select/selection.hpp.
  std::shared_ptr<const Selection> selection{};

  /// The terms, and after them the count if there is one.
  [[nodiscard]] std::vector<const Term*> all_terms() const {
    std::vector<const Term*> all;
    all.reserve(terms.size() + 1);
    for (const Term& term : terms) all.push_back(&term);
    if (counting) all.push_back(&counting->count);
    return all;
  }
};

}  // namespace ndpool::cpu
