// The ways to run a pooling, and the choice among them.
#pragma once

#include "cuda/pooling.hpp"

namespace ndpool::cuda {

/// The first five are patch kernels, by their access and their stencil.
enum class Method {
  packed_fixed,
  staged_fixed,
  packed_wide,
  staged_wide,
  staged_any,
  direct,
  /// For edges: the pooling as if its padding were empty, and then a fold of each border.
  borders,
  /// A fold, or for a gradient a gather.
  whole_windows,
  /// Passes, or the gather for `kRoute`. It takes every pooling.
  general,
};

/// In the order in which they are preferred, where each pays.
inline constexpr std::array kMethods{
    Method::packed_fixed, Method::staged_fixed,  Method::packed_wide,
    Method::staged_wide,  Method::staged_any,    Method::direct,
    Method::borders,      Method::whole_windows, Method::general};

/// Adds the launches of the `wanted` method if it can do the pooling, and otherwise of the best.
void add_pooling(const Pooling& pooling, std::optional<Method> wanted, Schedule& schedule);

}  // namespace ndpool::cuda
