#pragma once

#include <cstdint>

namespace ndpool::geometry {

/// The input cells of one window along one axis. With a count of 0, `first` is 0.
struct Taps {
  std::int64_t first;
  std::int64_t count;
};

}  // namespace ndpool::geometry
