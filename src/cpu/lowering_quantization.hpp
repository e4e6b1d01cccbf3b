// The part of lowering that applies `Spec::quantization`.
#pragma once

#include "cpu/lowering.hpp"

namespace ndpool::cpu {

/// Rewrites the program of a plain avg, max or min, before it is restricted to its valid cells.
/// Does nothing if the spec has no quantization.
void apply_quantization(Program& program, const Operation& operation);

}  // namespace ndpool::cpu
