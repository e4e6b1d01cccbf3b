// Small windows when the width is the contiguous axis, in one pass. The input rows are reduced
// first, a group of S vectors at a time. The group is then split by position modulo the stride S,
// after which every tap is one of these phases, shifted by a lane or two.
// For K = 3, S = 2 and one cell of padding before:
//
//     group     [0 1 2 3] [4 5 6 7]
//     phase 0   [0 2 4 6]              tap 1
//     phase 1   [1 3 5 7]              tap 2
//              [-1 1 3 5]              tap 0: phase 1, shifted in from the group before
#pragma once

#include "cpu/kernels/common/lines.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

/// Step g makes the g-th vector of outputs. Whole steps load and store whole vectors. The next one
/// loads what is left of the row, and any after it see only padding.
template <class Reducer, int K, int S, int kBefore, int kDilation>
class RowPooler {
 public:
  explicit RowPooler(const PoolArgs& args)
      : reducer_(args),
        origin_((args.width.rule.start + kBefore) * Reducer::kCellBytes),
        ahead_(args.prefetch),
        row_bytes_(args.width.rule.length * Reducer::kCellBytes),
        output_bytes_(args.width.count * Reducer::kCellBytes),
        divisors_(Reducer::kSumsFloats && args.divisor != 0
                      ? reinterpret_cast<const std::byte*>(args.width.divisors)
                      : nullptr),
        ends_(dense_ends<Reducer>(args)) {
    const int64_t inputs = args.width.rule.length - args.width.rule.start - kBefore;
    whole_steps_ = lesser(inputs / (S * kCells) - kLead, args.width.count / kCells);
    spare_inputs_ = inputs - (whole_steps_ + kLead) * S * kCells;
    for (int i = 0; i < S; ++i) {
      input_tail_[i] = Reducer::part(spare_inputs_ - i * kCells);
      input_tail_lanes_[i] = Access<V>::part(spare_inputs_ - i * kCells, 0);
    }
    const int64_t steps = (args.width.count + kCells - 1) / kCells;
    const int64_t skipped = greater<int64_t>(0, steps - kRowDivisorVectors);
    tail_divisors_ = greater<int64_t>(whole_steps_ - skipped, 0) * kVectorBytes;
  }

  /// `rows` and `listed` hold the same offsets of rows. `rows` may have a constant count.
  template <class Rows>
  [[gnu::noinline]] void pool(const Band& band, const Rows rows, AnyTaps listed) const {
    const auto [lines, src_step, dst_step] = band.lines;
    const int64_t whole_bytes = whole_steps_ * kBytes<Raw>;
    const Reducer reducer = reducer_;
    const int64_t ahead = ahead_;
    const int64_t tail_reach = listed.last() + S * kBytes<Raw>;
    const bool divides = Reducer::kSumsFloats && divisors_ != nullptr;
    const auto divisors_at = [&](int64_t at) NDPOOL_INLINE_LAMBDA {
      return divides ? load<Floats>(divisors_ + at) * band.divisor : Floats{};
    };
    const Floats first_divisors = divisors_at(0);
    const Floats inner_divisors = divisors_at(kVectorBytes);

    const std::byte* line_src = band.src + origin_;
    std::byte* line_dst = band.dst;
    for (int64_t left = lines; left > 0; --left) {
      const std::byte* src = line_src;
      std::byte* dst = line_dst;
      Phases previous = padding();
      if (kBefore > 0 && origin_ != 0) [[unlikely]] {
        previous = lead_in(src, listed);
      }
      Phases current = previous;
      const auto read_whole = [&]() NDPOOL_INLINE_LAMBDA {
        Group group;
        group.reduce(reducer, src, rows, Whole<Raw>{}, ahead);
        src += S * kBytes<Raw>;
        return split(group);
      };
      const auto step = [&](const Phases& next, Floats divisors) NDPOOL_INLINE_LAMBDA {
        if (!kLooksAhead) current = next;
        const V result = across(previous, current, next);
        previous = current;
        current = next;
        return finish(reducer, result, divides, divisors);
      };

      if (whole_bytes >= 0) {
        if (kLooksAhead) current = read_whole();
        Floats divisors = first_divisors;
        for (const std::byte* end = dst + whole_bytes; dst != end; dst += kBytes<Raw>) {
          store(dst, step(read_whole(), divisors));
          divisors = inner_divisors;
        }
      }
      if (int64_t bytes = line_dst + output_bytes_ - dst; bytes > 0) {
        Phases next = read_tail(reducer, src, rows, tail_reach);
        if (kLooksAhead && whole_bytes < 0) {
          current = next;
          next = padding();
        }
        for (int64_t at = tail_divisors_;; at += kVectorBytes, dst += kBytes<Raw>) {
          const Raw raw = step(next, divisors_at(at));
          if (bytes <= kBytes<Raw>) {
            store_before(dst, raw, bytes / Reducer::kCellBytes, ends_.dst);
            break;
          }
          store(dst, raw);
          bytes -= kBytes<Raw>;
          next = padding();
        }
      }
      line_src = displaced(line_src, src_step);
      line_dst += dst_step;
    }
  }

 private:
  using V = typename Reducer::V;
  using Raw = typename Reducer::Raw;
  using Group = Columns<Reducer, S>;
  struct Phases {
    V v[S];
  };
  static constexpr int kCells = Reducer::kCells;
  static constexpr bool kLooksAhead = (K - 1) * kDilation - kBefore >= S;
  static constexpr int kLead = kLooksAhead ? 1 : 0;

  /// Windows of 2 or 4 side by side are reduced as the group is split, which leaves one tap.
  static constexpr bool kPairsUp = K == S && S % 2 == 0 && kBefore == 0;

  NDPOOL_INLINE static Phases padding() {
    Phases phases;
    NDPOOL_UNROLL
    for (V& phase : phases.v) phase = Reducer::identity();
    return phases;
  }

  NDPOOL_INLINE static Phases split(const Group& group) {
    if constexpr (kPairsUp) {
      const V lower = pair_up<Reducer>(group.v[0], group.v[1]);
      if constexpr (S == 2) return {{lower}};
      return {{pair_up<Reducer>(lower, pair_up<Reducer>(group.v[S - 2], group.v[S - 1]))}};
    }
    return [&]<int... P>(std::integer_sequence<int, P...>) NDPOOL_INLINE_LAMBDA {
      return Phases{{phase<S, P>(group.v)...}};
    }
    (std::make_integer_sequence<int, S>{});
  }

  /// The group before `src`, for a line that starts within a row.
  [[gnu::noinline]] Phases lead_in(const std::byte* src, AnyTaps rows) const {
    Group group;
    group.clear();
    for (int64_t at = -kBefore * Reducer::kCellBytes; at < 0; at += Reducer::kCellBytes) {
      Columns<Reducer, 1> cell;
      cell.clear();
      if (is_below(origin_ + at, row_bytes_))
        cell.reduce(reducer_, src + at, rows, Reducer::part(1));
      group.v[S - 1] = shift<1>(group.v[S - 1], cell.v[0]);
    }
    return split(group);
  }

  /// The last group of a row, padded. Whole vectors would span `reach` bytes.
  template <class Rows>
  NDPOOL_INLINE Phases read_tail(const Reducer& reducer, const std::byte* src, const Rows& rows,
                                 int64_t reach) const {
    Group group;
    if (kVectorBytes < 64 && ends_.src.admits(src, reach)) [[likely]] {
      group.reduce(reducer, src, rows, Whole<Raw>{});
    } else {
      NDPOOL_UNROLL
      for (int i = 0; i < S; ++i) {
        Columns<Reducer, 1> column;
        if constexpr (kHasMaskedLoad<Raw>) {
          column.reduce(reducer, src + i * kBytes<Raw>, rows, input_tail_[i]);
        } else {
          column.reduce(reducer, src + i * kBytes<Raw>, rows,
                        Before<Raw>{spare_inputs_ - i * kCells, ends_.src});
        }
        group.v[i] = column.v[0];
      }
    }
    if (ahead_ != 0) [[unlikely]] {
      Group::prefetch_window(src, rows, ahead_);
    }
    NDPOOL_UNROLL
    for (int i = 0; i < S; ++i)
      group.v[i] = input_tail_lanes_[i].select(group.v[i], Reducer::identity());
    return split(group);
  }

  NDPOOL_INLINE static V across(const Phases& previous, const Phases& current, const Phases& next) {
    return [&]<int... J>(std::integer_sequence<int, J...>) NDPOOL_INLINE_LAMBDA {
      V sum = tap<0>(previous, current, next);
      ((sum = Reducer::combine(sum, tap<J + 1>(previous, current, next))), ...);
      return sum;
    }
    (std::make_integer_sequence < int, kPairsUp ? 0 : K - 1 > {});
  }

  template <int J>
  NDPOOL_INLINE static V tap(const Phases& previous, const Phases& current, const Phases& next) {
    constexpr int kOffset = J * kDilation - kBefore;
    constexpr int kPhase = (kOffset + S * kBefore) % S;
    constexpr int kShift = (kOffset - kPhase) / S;
    if constexpr (kShift < 0) {
      return shift<kCells + kShift>(previous.v[kPhase], current.v[kPhase]);
    } else {
      return shift<kShift>(current.v[kPhase], next.v[kPhase]);
    }
  }

  [[no_unique_address]] Reducer reducer_;
  int64_t origin_;  // Where the first group starts in a row.
  int64_t ahead_;
  int64_t row_bytes_;
  int64_t output_bytes_;
  const std::byte* divisors_;  // Null if it does not divide.
  DenseEnds ends_;
  int64_t whole_steps_;    // -1 if even the group that it looks ahead from is not whole.
  int64_t spare_inputs_;   // After the groups of the whole steps.
  int64_t tail_divisors_;  // The offset of those that follow the whole steps.
  Part<Raw> input_tail_[S];
  PartOf<V> input_tail_lanes_[S];
};

/// With `kUnrolls`, a single row has a loop of its own.
template <class Reducer, int K, int S, int kBefore, int kDilation, bool kUnrolls>
void rows(const PoolArgs& given) {
  NDPOOL_ASSERT(has_short_windows(given) && has_contiguous_width<Reducer>(given));
  NDPOOL_ASSERT(given.width.rule.stride == S);
  // Interleaved channels become positions of their own.
  PoolArgs args = given;
  args.width.count *= args.cells;
  args.width.rule.start *= args.cells;
  args.width.rule.length *= args.cells;
  args.width.src = args.width.dst = Reducer::kCellBytes;
  args.cells = 1;
  const RowPooler<Reducer, K, S, kBefore, kDilation> pooler(args);
  TapList list(1);
  for_each_band<Reducer>(args, [&](const Band& band) NDPOOL_INLINE_LAMBDA {
    list.update(args, band);
    const AnyTaps taps = list.first_columns(1);
    if (taps.count == K) return pooler.pool(band, FixedTaps<K>(taps.offsets), taps);
    if constexpr (kUnrolls) {
      if (taps.count == 1) return pooler.pool(band, FixedTaps<1>(taps.offsets), taps);
    }
    pooler.pool(band, taps, taps);
  });
}

}  // namespace ndpool::cpu::NDPOOL_ISA
