// What a layer does to an input: sizes, padding, and the windows at the edges.
#pragma once

#include "porting/source.hpp"

namespace ndpool::porting {

/// The tree that `ndpool explain --json` prints; docs/networks/porting.md lists its fields.
Attributes explain(const Source& source);

}  // namespace ndpool::porting
