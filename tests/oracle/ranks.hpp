// The ops that depend on the order of a window's values: the quantile and the mode.
#pragma once

#include "oracle/windows.hpp"

namespace ndpool::oracle {

/// A quantile lies `fraction` of the way from `low` to `high`, which are values of cells.
struct Bracket {
  Real low;
  Real high;
  /// 0 where one value is selected.
  Real fraction;
};

/// The window must have a tap. If any is NaN, that is what is selected.
Bracket quantile_bracket(const Spec& spec, const Window& window, const Values& input);

/// The smallest of the commonest values, or NaN if any is. The window must have a tap.
Real commonest_value(const Window& window, const Values& input);

}  // namespace ndpool::oracle
