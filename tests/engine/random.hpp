// Random choices that are the same with every standard library.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>

#include "ndpool/array.hpp"

namespace ndpool::test {

using std::int64_t;

class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t bits() { return engine_(); }
  /// Both ends are included.
  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(bits() % static_cast<std::uint64_t>(high - low + 1));
  }
  bool one_in(int64_t count) { return between(1, count) == 1; }
  /// In [0, 1).
  double fraction() { return static_cast<double>(bits() >> 11) * 0x1p-53; }

  /// Repeat a choice to make it more likely.
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[bits() % choices.size()];
  }

  void shuffle(Dims& dims) {
    for (int i = dims.size() - 1; i > 0; --i) {
      std::swap(dims[i], dims[static_cast<int>(between(0, i))]);
    }
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace ndpool::test
