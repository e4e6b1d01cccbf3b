// The part of lowering that adds `missing`, `min_count` and `fill_value` to a program. It knows no
// op: a missing element becomes the accumulator's identity, and the counts are one more term.
#pragma once

#include "cpu/lowering.hpp"

namespace ndpool::cpu {

/// Makes a program that reads the input skip missing cells, and fill the windows that have too few
/// valid ones with the spec's fill value. These functions do nothing for a spec without either.
void restrict_to_valid_cells(Program& program, const Operation& operation);

/// Likewise for the first step of a gradient, whose result for such a window is the identity of
/// `weights`.
void restrict_to_valid_cells(Program& per_window, const Operation& operation,
                             const KernelSet& weights);

/// Makes the last step of a gradient give 0 to missing cells.
void zero_missing_cells(Program& per_cell, const Operation& operation);

/// The first step of the gradient of a sum or an average of valid cells: what each window passes to
/// them, as float64. `result` is the type of the result's gradient.
Program lower_linear_weights(const Operation& operation, DType result, bool averages);

}  // namespace ndpool::cpu
