#pragma once

#include "ndpool/array.hpp"

namespace ndpool {

/// The axes from outermost to innermost in memory. Axes whose stride says nothing (length 1, or
/// broadcast) keep their place.
Dims memory_order(const Layout& layout);

}  // namespace ndpool
