// The windows of fractional max pooling (Graham, 2014) along one axis.
#pragma once

#include <algorithm>
#include <span>

#include "core/dtype.hpp"

namespace ndpool::geometry {

/// Fills in where each window starts, for a `sample` from 0 to 1. `last` is the axis's length less
/// the kernel. Each step is rounded to the sample's `type`, as in PyTorch, since that decides which
/// cell a window starts at.
inline void fractional_starts(double sample, DType type, std::int64_t last,
                              std::span<std::int64_t> starts) {
  const auto fill = [&](auto rounded) {
    const std::int64_t gaps = std::ssize(starts) - 1;
    const auto whole = [&](std::int64_t number) { return rounded(static_cast<double>(number)); };
    const auto cell = [](double position) { return static_cast<std::int64_t>(position); };
    const double step = rounded(whole(last) / whole(std::max<std::int64_t>(gaps, 1)));
    const std::int64_t shift = cell(rounded(sample * step));
    for (std::int64_t i = 0; i < gaps; ++i) {
      const std::int64_t start = cell(rounded(rounded(whole(i) + sample) * step)) - shift;
      starts[i] = std::clamp<std::int64_t>(start, 0, last);  // Rounding can carry it too far.
    }
    starts[gaps] = last;
  };
  if (is_half(type)) return fill([&](double real) { return round_to_half(real, type); });
  if (type == DType::float32)
    return fill([](double real) -> double { return static_cast<float>(real); });
  fill([](double real) { return real; });
}

}  // namespace ndpool::geometry
