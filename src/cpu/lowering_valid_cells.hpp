// The part of lowering that says which cells count: `missing`, `where`, `min_count`, `fill_value`
// and `pad_value`. It knows no op: a skipped element becomes the accumulator's identity, and the
// counts are one more term.
#pragma once

#include "cpu/lowering.hpp"

namespace ndpool::cpu {

/// The bits of one cell, from its first byte on.
using CellBits = std::array<std::uint64_t, kMaxCellBytes / 8>;

/// `scalar` as an element of a type that holds it.
std::uint64_t bits_of(const Kernels& kernels, const Scalar& scalar, DType type);

/// The type under which the maps for cells of this size are listed.
DType unsigned_type(int64_t bytes);

/// Replaces the cells whose side operand, a bool, is false.
Map keep_valid(const Kernels& kernels, CellFormat format, const CellBits& replacement);

/// Whether any cell may be skipped, because of `missing` or `where`.
bool skips_cells(const Operation& operation);

/// Makes a loading give `replacement` for the skipped cells, and tells it what constant padding
/// holds.
void restrict_to_valid_cells(Loading& loading, const Operation& operation,
                             const CellBits& replacement);

/// Does that for each term of a program that reads the input, and makes it give the spec's fill
/// value to the windows that have too few valid cells.
void restrict_to_valid_cells(Program& program, const Operation& operation);

/// Likewise for the first step of a gradient, whose result for such a window is the identity of
/// `weights`.
void restrict_to_valid_cells(Program& per_window, const Operation& operation,
                             const KernelSet& weights);

/// Makes the last step of a gradient give 0 to skipped cells.
void zero_skipped_cells(Program& per_cell, const Operation& operation);

/// The first step of the gradient of a sum or an average of valid cells: what each window passes to
/// them, as float64. `result` is the type of the result's gradient.
Program lower_linear_weights(const Operation& operation, DType result, bool averages);

}  // namespace ndpool::cpu
