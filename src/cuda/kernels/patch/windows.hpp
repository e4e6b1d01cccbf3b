// The windows of a patch along one axis.
//
// Each class has `reduce(lanes, read)`, which calls `read(tap)` for the sources and combines what
// it returns into one value for each of the patch's results. A value may itself be the results of
// an inner axis, so the classes nest. Operands keep the order of their positions, as ties need it.
#pragma once

#include "cuda/kernels/elements.hpp"
#include "cuda/kernels/patch/arguments.hpp"

namespace ndpool::cuda {

/// An array that a function can return. Indices must be constants, or it leaves the registers.
template <class T, int kCount>
struct Several {
  T at[kCount];
};

struct PatchTap {
  int32_t position;
  /// The position is known to lie within the array.
  bool is_inside = false;
  /// In the gradient of an average, the reciprocal of this axis's factor of the divisor.
  float weight = 1;
};

/// Calls `use` on the lanes at one place in each of the nested arrays, for every place.
template <class Use, class T, class... Others>
NDPOOL_HOST_DEVICE void for_each_lanes(Use use, T& value, const Others&... others) {
  if constexpr (requires { value.at; }) {
    NDPOOL_DEVICE_UNROLL
    for (int i = 0; i < int{sizeof value.at / sizeof value.at[0]}; ++i) {
      for_each_lanes(use, value.at[i], others.at[i]...);
    }
  } else {
    use(value, others...);
  }
}

template <class Lanes, class Value>
NDPOOL_HOST_DEVICE Value combine(const Lanes& lanes, Value earlier, const Value& later) {
  for_each_lanes([&](auto& a, const auto& b) { a = lanes.combine(a, b); }, earlier, later);
  return earlier;
}

template <class Lanes, class Value>
NDPOOL_HOST_DEVICE void clear(const Lanes& lanes, Value& value) {
  for_each_lanes([&](auto& each) { each = lanes.identity(); }, value);
}

NDPOOL_HOST_DEVICE Interval clipped(const PatchAxis& axis, Interval sources) {
  return {greater(sources.begin, 0), lesser(sources.end, axis.sources)};
}

/// Combines a run of sources. It goes backwards, as an identity must be the later operand.
template <class Lanes, class Read>
NDPOOL_HOST_DEVICE auto fold(const Lanes& lanes, const PatchAxis& axis, Interval sources,
                             Read read) {
  sources = clipped(axis, sources);
  decltype(read(PatchTap{})) total;
  clear(lanes, total);
  const auto take = [&](int32_t position) {
    total = combine(lanes, read(PatchTap{.position = position, .is_inside = true}), total);
  };
  if constexpr (requires { total.at; }) {
    NDPOOL_DEVICE_LOOP
    for (int32_t position = sources.end - 1; position >= sources.begin; --position) take(position);
  } else {
    // On the innermost axis a step is a single load, so several must be in flight.
    NDPOOL_DEVICE_UNROLL_BY_4
    for (int32_t position = sources.end - 1; position >= sources.begin; --position) take(position);
  }
  return total;
}

/// An axis's factor of a divisor: how many of a window's positions count.
NDPOOL_HOST_DEVICE float counted_in(const PatchAxis& axis, Interval window) {
  return static_cast<float>(
      greater(lesser(window.end, axis.counted.end) - greater(window.begin, axis.counted.begin), 1));
}

/// Sliding windows of a constant size and stride. At stride 1 they may be dilated, and the results
/// of a patch then lie as far apart as the taps.
template <int kKernel, int kStride, int kCount>
class FixedWindows {
 public:
  static constexpr int kResults = kCount;

  NDPOOL_HOST_DEVICE FixedWindows(const PatchArgs& args, int axis, int32_t patch)
      : axis_(args.axes[axis]), step_(kStride == 1 ? axis_.dilation.template value<int32_t>() : 1) {
    const int32_t phase = kStride == 1 ? axis_.dilation.take_from(patch) : 0;
    first_ = patch * kCount * step_ + phase;
  }

  [[nodiscard]] NDPOOL_HOST_DEVICE int32_t result(int i) const { return first_ + i * step_; }

  [[nodiscard]] NDPOOL_HOST_DEVICE float factor(int32_t position) const {
    const int32_t begin = position * kStride - axis_.before;
    return counted_in(axis_, {begin, begin + kKernel});
  }

  template <class Lanes, class Read>
  NDPOOL_HOST_DEVICE auto reduce(const Lanes& lanes, Read read) const {
    using Value = decltype(read(PatchTap{}));
    constexpr int kSources = (kCount - 1) * kStride + kKernel;
    Value sources[kSources];
    NDPOOL_DEVICE_UNROLL
    for (int i = 0; i < kSources; ++i) {
      sources[i] = read(PatchTap{first_ * kStride - axis_.before + i * step_});
    }
    // At stride 1 two adjacent windows share all their taps but one, which are combined once.
    constexpr int kGroup = kStride == 1 ? 2 : 1;
    static_assert(kCount % kGroup == 0);
    Several<Value, kCount> results;
    NDPOOL_DEVICE_UNROLL
    for (int i = 0; i < kCount; i += kGroup) {
      const int first = i * kStride;
      Value rest = sources[first + 1];
      NDPOOL_DEVICE_UNROLL
      for (int tap = 2; tap < kKernel; ++tap) rest = combine(lanes, rest, sources[first + tap]);
      results.at[i] = combine(lanes, sources[first], rest);
      if constexpr (kGroup == 2) results.at[i + 1] = combine(lanes, rest, sources[first + kKernel]);
    }
    return results;
  }

 private:
  const PatchAxis& axis_;
  int32_t step_;
  int32_t first_;
};

/// The same windows for a gradient, without dilation: a result reads the windows that hold it.
///
///   results   0 1 2 3      With a kernel of 3 and a stride of 2, source 0 starts before the patch
///   source 0  x            and the others within it.
///   source 1  x x x
///   source 2      x x
template <int kKernel, int kStride, int kCount>
class TransposedWindows {
  static_assert(kCount % kStride == 0 && kKernel >= kStride);
  static constexpr int kEarly = (kKernel - 1) / kStride;

 public:
  static constexpr int kResults = kCount;
  static constexpr int kSources = kEarly + kCount / kStride;

  NDPOOL_HOST_DEVICE TransposedWindows(const PatchArgs& args, int axis, int32_t patch)
      : axis_(args.axes[axis]),
        first_result_(axis_.first_result + patch * kCount),
        first_source_(axis_.first_source + patch * (kCount / kStride) - kEarly) {
    NDPOOL_DEVICE_UNROLL
    for (float& weight : weights_) weight = 1;
    if (!args.divisors_vary) return;
    NDPOOL_DEVICE_UNROLL
    for (int i = 0; i < kSources; ++i) weights_[i] = rough_reciprocal(factor(source(i)));
  }

  static NDPOOL_HOST_DEVICE bool holds(int source, int result) {
    const int tap = result - (source - kEarly) * kStride;
    return tap >= 0 && tap < kKernel;
  }

  [[nodiscard]] NDPOOL_HOST_DEVICE int32_t result(int i) const { return first_result_ + i; }
  [[nodiscard]] NDPOOL_HOST_DEVICE int32_t source(int i) const { return first_source_ + i; }

  /// `position` is a source's, as a gradient divides what it reads.
  [[nodiscard]] NDPOOL_HOST_DEVICE float factor(int32_t position) const {
    const int32_t begin = (position - axis_.first_source) * kStride + axis_.first_result;
    return counted_in(axis_, {begin, begin + kKernel});
  }

  template <class Lanes, class Read>
  NDPOOL_HOST_DEVICE auto reduce(const Lanes& lanes, Read read) const {
    Several<decltype(read(PatchTap{})), kCount> results{};
    NDPOOL_DEVICE_UNROLL
    for (int i = 0; i < kSources; ++i) {
      const auto value = read(PatchTap{.position = source(i), .weight = weights_[i]});
      NDPOOL_DEVICE_UNROLL
      for (int j = 0; j < kCount; ++j) {
        if (holds(i, j))
          results.at[j] = holds(i - 1, j) ? combine(lanes, results.at[j], value) : value;
      }
    }
    return results;
  }

 private:
  const PatchAxis& axis_;
  int32_t first_result_;
  int32_t first_source_;
  float weights_[kSources];
};

/// Windows at stride 1 of any size from `kCount` up, so that they all share a core:
///
///   result 0  s s c c c          Each is a suffix of the taps before the core, the core, and a
///   result 1    s c c c p        prefix of the taps after it. Nothing is subtracted.
///   result 2      c c c p p
template <int kCount>
class WideWindows {
 public:
  static constexpr int kResults = kCount;

  NDPOOL_HOST_DEVICE WideWindows(const PatchArgs& args, int axis, int32_t patch)
      : axis_(args.axes[axis]), first_(patch * kCount) {}

  [[nodiscard]] NDPOOL_HOST_DEVICE int32_t result(int i) const { return first_ + i; }

  [[nodiscard]] NDPOOL_HOST_DEVICE float factor(int32_t position) const {
    return counted_in(axis_, window(position));
  }

  template <class Lanes, class Read>
  NDPOOL_HOST_DEVICE auto reduce(const Lanes& lanes, Read read) const {
    using Value = decltype(read(PatchTap{}));
    const Interval first = window(first_);
    Value before[kCount - 1];
    Value after[kCount - 1];
    NDPOOL_DEVICE_UNROLL
    for (int i = 0; i < kCount - 1; ++i) {
      before[i] = read(PatchTap{first.begin + i});
      after[i] = read(PatchTap{first.end + i});
    }
    Several<Value, kCount> results;
    results.at[kCount - 1] = fold(lanes, axis_, {first.begin + kCount - 1, first.end}, read);
    NDPOOL_DEVICE_UNROLL
    for (int i = kCount - 2; i >= 0; --i)
      results.at[i] = combine(lanes, before[i], results.at[i + 1]);
    NDPOOL_DEVICE_UNROLL
    for (int i = 1; i < kCount; ++i) {
      if (i > 1) after[i - 1] = combine(lanes, after[i - 2], after[i - 1]);
      results.at[i] = combine(lanes, results.at[i], after[i - 1]);
    }
    return results;
  }

 private:
  [[nodiscard]] NDPOOL_HOST_DEVICE Interval window(int32_t position) const {
    return {position - axis_.before, position - axis_.before + axis_.high};
  }

  const PatchAxis& axis_;
  int32_t first_;
};

/// Any windows without dilation. One loop passes over the sources of all the results, and each
/// result takes those of its own window.
template <int kCount>
class AnyWindows {
 public:
  static constexpr int kResults = kCount;

  NDPOOL_HOST_DEVICE AnyWindows(const PatchArgs& args, int axis, int32_t patch)
      : axis_(args.axes[axis]),
        first_(kCount == 1 ? patch : patch * axis_.patch_results),
        count_(kCount == 1 ? 1 : lesser(axis_.patch_results, axis_.results - first_)) {}

  /// A result that the patch lacks has the position -1.
  [[nodiscard]] NDPOOL_HOST_DEVICE int32_t result(int i) const {
    return i < count_ ? first_ + i : -1;
  }

  [[nodiscard]] NDPOOL_HOST_DEVICE float factor(int32_t position) const {
    return counted_in(axis_, axis_.window(greater(position, 0)));
  }

  template <class Lanes, class Read>
  NDPOOL_HOST_DEVICE auto reduce(const Lanes& lanes, Read read) const {
    using Value = decltype(read(PatchTap{}));
    Several<Value, kCount> results;
    Interval windows[kCount];
    NDPOOL_DEVICE_UNROLL
    for (int i = 0; i < kCount; ++i) {
      windows[i] = axis_.window(first_ + lesser(i, count_ - 1));
      clear(lanes, results.at[i]);
    }
    if constexpr (kCount == 1) {
      results.at[0] = fold(lanes, axis_, windows[0], read);
    } else {
      const Interval all = clipped(axis_, {windows[0].begin, windows[kCount - 1].end});
      NDPOOL_DEVICE_LOOP
      for (int32_t position = all.end - 1; position >= all.begin; --position) {
        const Value value = read(PatchTap{.position = position, .is_inside = true});
        NDPOOL_DEVICE_UNROLL
        for (int i = 0; i < kCount; ++i) {
          if ((position >= windows[i].begin) & (position < windows[i].end)) {
            results.at[i] = combine(lanes, value, results.at[i]);
          }
        }
      }
    }
    return results;
  }

 private:
  const PatchAxis& axis_;
  int32_t first_;
  int32_t count_;
};

}  // namespace ndpool::cuda
