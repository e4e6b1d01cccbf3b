// Random choices that are the same with every standard library.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>
#include <span>

#include "ndpool/array.hpp"

namespace ndpool::test {

using std::int64_t;

class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}
  /// The first choices are read from `script`, each from as few bytes as can hold it, so that a
  /// fuzzer steers them one by one.
  explicit Random(std::span<const std::uint8_t> script) : engine_(0), script_(script) {}

  std::uint64_t bits() { return draw(UINT64_MAX); }
  /// Both ends are included.
  int64_t between(int64_t low, int64_t high) {
    const auto most = static_cast<std::uint64_t>(high - low);
    return low + static_cast<int64_t>(draw(most) % (most + 1));
  }
  bool one_in(int64_t count) { return between(1, count) == 1; }
  /// In [0, 1).
  double fraction() { return static_cast<double>(bits() >> 11) * 0x1p-53; }

  /// Repeat a choice to make it more likely.
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }
  template <class List>
  const auto& among(const List& choices) {
    return choices[between(0, std::ssize(choices) - 1)];
  }

  void shuffle(Dims& dims) {
    for (int i = dims.size() - 1; i > 0; --i) {
      std::swap(dims[i], dims[static_cast<int>(between(0, i))]);
    }
  }

 private:
  std::uint64_t draw(std::uint64_t most) {
    if (script_.empty()) return engine_();
    std::uint64_t value = 0;
    for (; most > 0 && !script_.empty(); most >>= 8) {
      value = value << 8 | script_.front();
      script_ = script_.subspan(1);
    }
    return value;
  }

  std::mt19937_64 engine_;
  std::span<const std::uint8_t> script_;
};

}  // namespace ndpool::test
