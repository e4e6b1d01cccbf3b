// Which cells count: the rules of `missing`, `min_count`, `fill_value`, `where` and `weights`.
#pragma once

#include "oracle/windows.hpp"

namespace ndpool::oracle {

/// Each has its own shape, which broadcasts to the input's.
struct MaskValues {
  std::optional<Values> where{};
  std::optional<Values> weights{};
  /// These too are arrays of a call, and make a window's valid cells count.
  SegmentList segments{};
};

/// The cells of `mask`, repeated to fill `shape`.
Values broadcast_to(const Values& mask, const Shape& shape);

Real real_of(const Scalar& scalar);

/// A float type holds what it can round without overflow, and an integer type its own values.
bool can_hold(DType dtype, Real value);

/// The spec's `missing` as an element. Nothing if it has none, or if that is NaN in integers.
std::optional<Real> missing_value(const Spec& spec, DType input);

/// The spec's `fill_value` or its default, before it is rounded to the result's type.
Real fill_value(const Spec& spec, DType result);

/// Whether the input's type holds `missing`, and the result's type the fill value.
bool scalars_fit(const Spec& spec, DType input, DType result);

/// Like `for_each_window`, with only the taps that count, but for the windows that give the fill
/// value. Those it leaves out.
void for_each_unfilled_window(const Spec& spec, const Values& input, const MaskValues& masks,
                              const std::function<void(const Window&)>& visit);

}  // namespace ndpool::oracle
