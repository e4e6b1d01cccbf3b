#pragma once

#include "cpu/block.hpp"

namespace ndpool::cpu {

/// Nested loops that walk N strided operands together, with as few levels as their strides allow.
template <int N>
class Nest {
 public:
  using Offsets = std::array<int64_t, N>;
  struct Level {
    int64_t count;
    Offsets stride;
  };

  /// Adds a loop inside the others.
  void push(int64_t count, const Offsets& stride) {
    if (count == 1) return;
    bool continues = depth_ > 0;
    for (int i = 0; i < N && continues; ++i) {
      continues = levels_[depth_ - 1].stride[i] == stride[i] * count;
    }
    if (continues) count *= levels_[--depth_].count;
    levels_[depth_++] = {count, stride};
  }

  /// Takes the innermost loop out, for a kernel to run. If none is left, gives one of one step.
  Level pop() { return depth_ > 0 ? levels_[--depth_] : Level{1, {}}; }

  /// Takes the innermost loop out and gives its count if it has these strides; otherwise gives 1.
  int64_t pop_run(const Offsets& unit) {
    return depth_ > 0 && levels_[depth_ - 1].stride == unit ? levels_[--depth_].count : 1;
  }

  /// Calls `visit(offsets)` for each step of the remaining loops, in order.
  template <class Visit>
  void each(Visit visit) const {
    std::array<int64_t, kAxes> index;
    for (int level = 0; level < depth_; ++level) {
      if (levels_[level].count == 0) return;
      index[level] = 0;
    }
    Offsets offsets{};
    for (int level = 0; level >= 0;) {
      visit(offsets);
      for (level = depth_ - 1; level >= 0; --level) {
        const bool wraps = ++index[level] == levels_[level].count;
        const int64_t steps = wraps ? 1 - index[level] : 1;
        for (int i = 0; i < N; ++i) offsets[i] += steps * levels_[level].stride[i];
        if (!wraps) break;
        index[level] = 0;
      }
    }
  }

 private:
  std::array<Level, kAxes> levels_;
  int depth_ = 0;
};

/// The loops over the axes [first, last) of two blocks that have the same extents there.
inline Nest<2> nest_of(const Block& src, const Block& dst, int first, int last) {
  Nest<2> nest;
  for (int axis = first; axis < last; ++axis) {
    nest.push(dst.box.size[axis], {src.stride[axis], dst.stride[axis]});
  }
  return nest;
}

}  // namespace ndpool::cpu
