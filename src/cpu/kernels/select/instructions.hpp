// The instructions of a network: see `NetworkKernels`. Stores are what limits a network that works
// in memory, so each instruction does as many comparisons as it can between a load and a store.
#pragma once

#include "cpu/kernels/common/elements.hpp"
#include "cpu/kernels/select/comparators.hpp"
#include "cpu/kernels/simd/partial.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

template <class Key>
struct Instructions {
  using V = Comparable<Key>;
  /// The vectors that the loops over long lists take at a time.
  static constexpr int kGroup = lesser(4, kSlotBytes / kBytes<V>);

  template <int N>
  static void sort(const Instruction& step, const NetworkFrame& frame) {
    const std::byte* taps[N];
    const std::byte* const slice = frame.keys + step.position * frame.slice_pitch;
    NDPOOL_UNROLL
    for (int i = 0; i < N; ++i) taps[i] = slice + frame.taps[step.count + i];
    std::byte* const out = frame.slots + step.out;
    for (int64_t at = 0; at < kSlotBytes; at += kBytes<V>) {
      V v[N];
      NDPOOL_UNROLL
      for (int i = 0; i < N; ++i) v[i] = load_once<V>(taps[i] + at);
      sort_into(v, out + at);
    }
  }

  template <int M, int N>
  static void merge(const Instruction& given, const NetworkFrame& frame) {
    const Instruction step = given;
    std::byte* const end = frame.slots + kSlotBytes;
    for (std::byte* slots = frame.slots; slots != end; slots += kBytes<V>) {
      V v[M + N];
      const std::byte* a = slots + step.a;
      const std::byte* b = slots + step.b;
      NDPOOL_UNROLL
      for (int i = 0; i < M; ++i, a = opaque(displaced(a, step.a_step))) v[i] = load_once<V>(a);
      NDPOOL_UNROLL
      for (int i = 0; i < N; ++i, b = opaque(displaced(b, step.b_step))) v[M + i] = load_once<V>(b);
      sort_into<M>(v, slots + step.out);
    }
  }

  static void zip(const Instruction& given, const NetworkFrame& frame) {
    const Instruction step = given;
    std::byte* const slots = frame.slots;
    std::byte* out = slots + step.out;
    if (step.head >= 0) {
      copy_slot(slots + step.head, out);
      out += kSlotBytes;
    }
    for (int64_t i = 0; i < step.count; ++i, out += 2 * kSlotBytes) {
      NDPOOL_UNROLL
      for (int at = 0; at < kSlotBytes; at += kBytes<V>) {
        V low = load_once<V>(slots + step.a + i * step.a_step + at);
        V high = load_once<V>(slots + step.b + i * step.b_step + at);
        exchange(low, high);
        store(out + at, low);
        store(out + kSlotBytes + at, high);
      }
    }
    if (step.tail >= 0) copy_slot(slots + step.tail, out);
  }

  static void select(const Instruction& step, const NetworkFrame& frame) {
    std::byte* const out = result(step, frame) + step.out * frame.component_stride;
    for (int group = 0; group < kSlotBytes; group += kGroup * kBytes<V>) {
      const std::byte* const slots = frame.slots + group;
      V least[kGroup];
      each([&](int i, int at) NDPOOL_INLINE_LAMBDA {
        least[i] = step.head >= 0 ? load<V>(slots + step.head + at) : splat<V>(kHighest<Key>);
        if (step.tail >= 0) least[i] = min(least[i], load<V>(slots + step.tail + at));
      });
      for (int64_t pair = 0; pair < step.count; ++pair) {
        const std::byte* const a = slots + step.a + pair * step.a_step;
        const std::byte* const b = slots + step.b + pair * step.b_step;
        each([&](int i, int at) NDPOOL_INLINE_LAMBDA {
          least[i] = min(least[i], fast_extreme<true>(load<V>(a + at), load<V>(b + at)));
        });
      }
      each([&](int i, int at) NDPOOL_INLINE_LAMBDA { store(out + group + at, least[i]); });
    }
  }

  template <bool kIsBalanced>
  static void pick(const Instruction& step, const NetworkFrame& frame) {
    std::byte* const out = result(step, frame);
    for (int group = 0; group < kSlotBytes; group += kGroup * kBytes<V>) {
      V counts[kGroup];
      count_valid<kIsBalanced>(step, frame, group, counts);
      const std::byte* const sorted = frame.slots + step.a + group;
      for (int component = 0; component < 2; ++component) {
        V picked[kGroup];
        each([&](int i, int at) NDPOOL_INLINE_LAMBDA { picked[i] = load<V>(sorted + at); });
        for (int64_t rank = 1; rank < step.count; ++rank) {
          const V too_few = biased(frame.least_counts[2 * rank + component] - 1);
          const std::byte* const keys = sorted + rank * step.a_step;
          each([&](int i, int at) NDPOOL_INLINE_LAMBDA {
            picked[i] = choose(counts[i] > too_few, load<V>(keys + at), picked[i]);
          });
        }
        store_unless_nan(frame, sorted, picked, out + component * frame.component_stride + group);
      }
    }
  }

  /// The longest run of equal keys. Only a longer run replaces it, so the lowest key wins a tie.
  static void mode(const Instruction& step, const NetworkFrame& frame) {
    std::byte* const out = result(step, frame);
    for (int group = 0; group < kSlotBytes; group += kGroup * kBytes<V>) {
      const std::byte* const sorted = frame.slots + step.a + group;
      V best[kGroup];
      if (frame.marks == nullptr) {
        longest_run(step, sorted, best, [](V equal, int, int64_t) { return equal; });
      } else {
        V counts[kGroup];
        count_valid<false>(step, frame, group, counts);
        longest_run(step, sorted, best, [&](V equal, int i, int64_t rank) NDPOOL_INLINE_LAMBDA {
          return equal & (counts[i] > biased(rank));
        });
      }
      store_unless_nan(frame, sorted, best, out + group);
    }
  }

  static void balance(const BalanceArgs& args) {
    const BalanceArgs a = args;
    const auto column = [&](int64_t at, auto lanes) NDPOOL_INLINE_LAMBDA {
      V is_low{};
      for (int64_t row = 0; row < a.rows; ++row, at += a.pitch) {
        const V keys = load<V>(a.keys + at);
        const V marks = load<V>(a.marks + at);
        const V is_hole = marks == kHighest<Key>;
        is_low ^= is_hole;
        lanes.store(a.keys + at, keys ^ (is_low & is_hole));
        if (a.marks != a.keys) lanes.store(a.marks + at, marks ^ (is_low & is_hole));
      }
    };
    int64_t at = 0;
    for (; at + kBytes<V> <= a.row_bytes; at += kBytes<V>) column(at, Whole<V>{});
    if (at < a.row_bytes) column(at, Part<V>((a.row_bytes - at) / kBytes<Key>));
  }

  static void survey(const SurveyArgs& args) {
    V lows[kGroup];
    V highs[kGroup];
    each([&](int i, int)
             NDPOOL_INLINE_LAMBDA { lows[i] = highs[i] = splat<V>(load<Key>(args.keys)); });
    constexpr int64_t kGroupBytes = int64_t{kGroup} * kBytes<V>;
    const int64_t bytes = args.count * kBytes<Key>;
    const auto take = [&](int i, V keys) NDPOOL_INLINE_LAMBDA {
      lows[i] = min(lows[i], keys);
      highs[i] = fast_extreme<true>(highs[i], keys);
    };
    const V is_in_last = lane_numbers<V>() < static_cast<Key>(args.count % kLanes<V>);
    for (int64_t row = 0; row < args.rows; ++row) {
      const std::byte* const keys = args.keys + row * args.pitch;
      int64_t done = 0;
      for (; done + kGroupBytes <= bytes; done += kGroupBytes)
        each([&](int i, int at) NDPOOL_INLINE_LAMBDA { take(i, load_once<V>(keys + done + at)); });
      for (; done + kBytes<V> <= bytes; done += kBytes<V>) take(0, load<V>(keys + done));
      take(1, choose(is_in_last, load<V>(keys + done), lows[1]));
    }
    each([&](int i, int) NDPOOL_INLINE_LAMBDA {
      lows[0] = min(lows[0], lows[i]);
      highs[0] = fast_extreme<true>(highs[0], highs[i]);
    });
    Key low = lows[0][0];
    Key high = highs[0][0];
    for (int lane = 1; lane < kLanes<V>; ++lane) {
      low = lesser<Key>(low, lows[0][lane]);
      high = greater<Key>(high, highs[0][lane]);
    }
    *args.range = {low, high};
  }

 private:
  using Unsigned = Comparable<std::make_unsigned_t<Key>>;

  /// Calls `visit(number, offset)` for each vector of a group.
  template <class Visit>
  NDPOOL_INLINE static void each(Visit visit) {
    NDPOOL_UNROLL
    for (int i = 0; i < kGroup; ++i) visit(i, i * kBytes<V>);
  }

  NDPOOL_INLINE static V min(V a, V b) { return fast_extreme<false>(a, b); }

  NDPOOL_INLINE static void copy_slot(const std::byte* from, std::byte* to) {
    NDPOOL_UNROLL
    for (int at = 0; at < kSlotBytes; at += kBytes<V>) store(to + at, load<V>(from + at));
  }

  NDPOOL_INLINE static std::byte* result(const Instruction& step, const NetworkFrame& frame) {
    return frame.results + step.position * frame.result_pitch;
  }

  /// Counts start from the lowest key, so that signed comparisons serve bytes up to 255.
  NDPOOL_INLINE static V biased(int64_t count) {
    return splat<V>(static_cast<Key>(count + kLowest<Key>));
  }

  /// Stores the counts of a window's result, and gives the last of them with its bias. The counts
  /// of the window before are there too, and are brought up to date if that is less work.
  template <bool kIsBalanced>
  NDPOOL_INLINE static void count_valid(const Instruction& step, const NetworkFrame& frame,
                                        int group, V (&counts)[kGroup]) {
    const std::byte* const window = frame.marks + step.position * frame.window_pitch + group;
    const int64_t taps = frame.tap_count;
    const int64_t moving = step.position > 0 ? frame.moving_taps : 0;
    // Comparisons give -1, so these are the changes in the counts of high and low holes, negated.
    Unsigned high[kGroup] = {};
    Unsigned low[kGroup] = {};
    const auto tally = [&](const std::byte* marks, auto enters) NDPOOL_INLINE_LAMBDA {
      each([&](int i, int at) NDPOOL_INLINE_LAMBDA {
        const V mark = load<V>(marks + at);
        const auto is_high = bits_as<Unsigned>(mark == kHighest<Key>);
        const auto is_low = bits_as<Unsigned>(mark == kLowest<Key>);
        high[i] = enters ? high[i] + is_high : high[i] - is_high;
        if constexpr (kIsBalanced) low[i] = enters ? low[i] + is_low : low[i] - is_low;
      });
    };
    for (int64_t tap = moving > 0 ? taps - moving : 0; tap < taps; ++tap)
      tally(window + frame.taps[tap], std::true_type{});
    for (int64_t tap = 0; tap < moving; ++tap)
      tally(window - frame.window_pitch + frame.taps[tap], std::false_type{});

    const auto update = [&](int component, int at, int64_t origin,
                            Unsigned change) NDPOOL_INLINE_LAMBDA {
      std::byte* const out = result(step, frame) + component * frame.component_stride + group + at;
      const Unsigned count =
          change + (moving > 0 ? load<Unsigned>(out - frame.result_pitch)
                               : splat<Unsigned>(static_cast<LaneOf<Unsigned>>(origin)));
      store(out, count);
      return bits_as<V>(count) ^ kLowest<Key>;
    };
    each([&](int i, int at) NDPOOL_INLINE_LAMBDA {
      counts[i] = update(2, at, taps, high[i] + low[i]);
      if constexpr (kIsBalanced) counts[i] = update(3, at, frame.balance_origin, high[i] - low[i]);
    });
  }

  /// `extends(equal, vector, rank)` says in which lanes a key continues a run.
  template <class Extends>
  NDPOOL_INLINE static void longest_run(const Instruction& step, const std::byte* sorted,
                                        V (&best)[kGroup], Extends extends) {
    // Runs are measured by the keys after their first.
    Unsigned run[kGroup] = {};
    Unsigned longest[kGroup] = {};
    each([&](int i, int at) NDPOOL_INLINE_LAMBDA { best[i] = load<V>(sorted + at); });
    for (int64_t rank = 1; rank < step.count; ++rank) {
      const std::byte* const keys = sorted + rank * step.a_step;
      each([&](int i, int at) NDPOOL_INLINE_LAMBDA {
        const V key = load<V>(keys + at);
        const V continues = extends(key == load<V>(keys - step.a_step + at), i, rank);
        const V overtakes = continues & bits_as<V>(run[i] == longest[i]);
        run[i] = (run[i] + 1) & bits_as<Unsigned>(continues);
        longest[i] -= bits_as<Unsigned>(overtakes);
        best[i] = choose(overtakes, key, best[i]);
      });
    }
  }

  NDPOOL_INLINE static void store_unless_nan(const NetworkFrame& frame, const std::byte* sorted,
                                             V (&keys)[kGroup], std::byte* out) {
    if (frame.has_nan) {
      each([&](int i, int at) NDPOOL_INLINE_LAMBDA {
        const V lowest = load<V>(sorted + at);
        keys[i] = choose(lowest == kLowest<Key>, lowest, keys[i]);
      });
    }
    each([&](int i, int at) NDPOOL_INLINE_LAMBDA { store(out + at, keys[i]); });
  }
};

}  // namespace ndpool::cpu::NDPOOL_ISA
