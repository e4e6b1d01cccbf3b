// Chooses the instruction set at run time.
#pragma once

#include <span>

#include "cpu/kernel_api.hpp"

namespace ndpool::cpu {

/// The kernels that this processor can run, worst first.
std::span<const Kernels* const> available_kernels();

/// The best of them that NDPOOL_MAX_ISA allows. The variable is read once.
const Kernels& best_kernels();

}  // namespace ndpool::cpu
