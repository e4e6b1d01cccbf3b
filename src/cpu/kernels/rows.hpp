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

#include "cpu/kernels/lines.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

template <class Rule, int K, int S, int kBefore, int kDilation>
class RowPooler {
 public:
  explicit RowPooler(const FoldArgs& args)
      : origin_((args.width.rule.start + kBefore) * Rule::kCellBytes),
        ahead_(args.prefetch),
        row_bytes_(args.width.rule.length * Rule::kCellBytes),
        divides_(Rule::kSumsFloats && args.divisor != 0),
        whole_groups_((args.width.rule.length - args.width.rule.start - kBefore) / (S * kCells)),
        whole_outputs_(args.width.count / kCells),
        output_vectors_((args.width.count + kCells - 1) / kCells),
        skipped_divisors_(greater<int64_t>(0, output_vectors_ - kRowDivisorVectors)),
        divisors_(reinterpret_cast<const std::byte*>(args.width.divisors)),
        ends_(dense_ends<Rule>(args)),
        spare_inputs_((args.width.rule.length - args.width.rule.start - kBefore) % (S * kCells)),
        spare_outputs_(args.width.count % kCells),
        output_tail_(Rule::part(spare_outputs_)) {
    whole_steps_ = lesser(whole_groups_ - kLead, whole_outputs_);
    // Unless a window overhangs the row's end, what follows the row reaches only spare lanes.
    const SlidingRule& width = args.width.rule;
    const bool overhangs =
        width.start + (args.width.count - 1) * S + (K - 1) * kDilation >= width.length;
    const int64_t groups = whole_groups_ + (overhangs || spare_inputs_ <= 0 ? 0 : 1);
    roomy_steps_ = lesser(groups - kLead, output_vectors_);
    src_room_ = (args.depth.rule.kernel - 1) * args.depth.tap +
                (args.height.rule.kernel - 1) * args.height.tap + origin_ +
                groups * S * kBytes<Raw>;
    for (int i = 0; i < S; ++i) {
      input_tail_[i] = Rule::part(spare_inputs_ - i * kCells);
      input_tail_lanes_[i] = Part<V>(spare_inputs_ - i * kCells);
    }
  }

  template <class Rows>
  NDPOOL_INLINE void pool(const Line& line, const Rows& rows) const {
    Phases previous = lead_in(rows);
    Phases current = kLooksAhead ? read(rows, 0) : previous;
    const auto step = [&](int64_t g, const Phases& next) NDPOOL_INLINE_LAMBDA {
      if (!kLooksAhead) current = next;
      const V result = [&]<int... J>(std::integer_sequence<int, J...>) NDPOOL_INLINE_LAMBDA {
        V sum = tap<0>(previous, current, next);
        ((sum = Rule::combine(sum, tap<J + 1>(previous, current, next))), ...);
        return sum;
      }
      (std::make_integer_sequence < int, kPairsUp ? 0 : K - 1 > {});
      previous = current;
      current = next;
      return finish_vector(line, g, result);
    };

    int64_t g = 0;
    const bool has_room = ends_.src.admits(line.src, src_room_) &&
                          ends_.dst.admits(line.dst, output_vectors_ * kBytes<Raw>);
    for (const int64_t end = has_room ? roomy_steps_ : whole_steps_; g < end; ++g) {
      store(line.dst + g * kBytes<Raw>, step(g, read_whole(rows, g + kLead)));
    }
    for (; g < output_vectors_; ++g) {
      const Raw raw = step(g, read(rows, g + kLead));
      if (g < whole_outputs_) {
        store(line.dst + g * kBytes<Raw>, raw);
      } else if constexpr (kVectorBytes == 64) {
        output_tail_.store(line.dst + g * kBytes<Raw>, raw);
      } else {
        store_before(line.dst + g * kBytes<Raw>, raw, spare_outputs_, ends_.dst);
      }
    }
  }

 private:
  using V = typename Rule::V;
  using Raw = typename Rule::Raw;
  using Group = Columns<Rule, S>;
  struct Phases {
    V v[S];
  };
  static constexpr int kCells = Rule::kCells;
  static constexpr bool kLooksAhead = (K - 1) * kDilation - kBefore >= S;
  static constexpr int kLead = kLooksAhead ? 1 : 0;

  /// Windows of 2 or 4 side by side are reduced as the group is split, which leaves one tap.
  static constexpr bool kPairsUp = K == S && S % 2 == 0 && kBefore == 0;

  NDPOOL_INLINE static Phases split(const Group& group) {
    if constexpr (kPairsUp) {
      const V lower = pair_up<Rule>(group.v[0], group.v[1]);
      if constexpr (S == 2) return {{lower}};
      return {{pair_up<Rule>(lower, pair_up<Rule>(group.v[S - 2], group.v[S - 1]))}};
    }
    return [&]<int... P>(std::integer_sequence<int, P...>) NDPOOL_INLINE_LAMBDA {
      return Phases{{phase<S, P>(group.v)...}};
    }
    (std::make_integer_sequence<int, S>{});
  }

  /// The group before the first: padding, unless the line starts within a row.
  template <class Rows>
  NDPOOL_INLINE Phases lead_in(const Rows& rows) const {
    Group group;
    group.clear();
    if (kBefore == 0 || origin_ == 0) [[likely]] {
      return bits_as<Phases>(group);
    }
    for (int64_t at = origin_ - kBefore * Rule::kCellBytes; at < origin_; at += Rule::kCellBytes) {
      Columns<Rule, 1> cell;
      cell.clear();
      if (at >= 0 && at < row_bytes_) {
        rows.each([&](const std::byte* row)
                      NDPOOL_INLINE_LAMBDA { cell.add(row + at, Rule::part(1)); });
      }
      group.v[S - 1] = shift<1>(group.v[S - 1], cell.v[0]);
    }
    return split(group);
  }

  template <class Rows>
  NDPOOL_INLINE void prefetch_group(const Rows& rows, int64_t at) const {
    if (ahead_ == 0) return;
    rows.each([&](const std::byte* row)
                  NDPOOL_INLINE_LAMBDA { prefetch<S * kBytes<Raw>>(row, at + ahead_); });
  }

  template <class Rows>
  NDPOOL_INLINE Phases read_whole(const Rows& rows, int64_t g) const {
    const int64_t at = origin_ + g * S * kBytes<Raw>;
    Group group;
    group.clear();
    rows.each([&](const std::byte* row)
                  NDPOOL_INLINE_LAMBDA { group.add(row + at, Whole<Raw>{}); });
    prefetch_group(rows, at);
    return split(group);
  }

  template <class Rows>
  NDPOOL_INLINE Phases read(const Rows& rows, int64_t g) const {
    if (g < whole_groups_) return read_whole(rows, g);
    const int64_t at = origin_ + g * S * kBytes<Raw>;
    Group group;
    group.clear();
    if (g == whole_groups_ && spare_inputs_ != 0) {
      prefetch_group(rows, at);
      rows.each([&](const std::byte* row) NDPOOL_INLINE_LAMBDA {
        NDPOOL_UNROLL
        for (int i = 0; i < S; ++i) {
          const std::byte* from = row + at + i * kBytes<Raw>;
          const Raw raw = kHasMaskedLoad<Raw>
                              ? input_tail_[i].load(from)
                              : load_before<Raw>(from, spare_inputs_ - i * kCells, ends_.src);
          group.v[i] = Rule::combine(group.v[i], Rule::decode(raw));
        }
      });
      NDPOOL_UNROLL
      for (int i = 0; i < S; ++i)
        group.v[i] = input_tail_lanes_[i].select(group.v[i], Rule::identity());
    }
    return split(group);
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

  NDPOOL_INLINE Raw finish_vector(const Line& line, int64_t g, V result) const {
    Native<float> divisors{};
    if (divides_) {
      const int64_t slot = greater(lesser<int64_t>(g, 1), g - skipped_divisors_);
      divisors = load<Native<float>>(divisors_ + slot * kVectorBytes) * line.divisor;
    }
    return finish<Rule>(result, divides_, divisors);
  }

  int64_t origin_;  // Where the first group starts in a row.
  int64_t ahead_;
  int64_t row_bytes_;
  bool divides_;
  int64_t whole_groups_;
  int64_t whole_outputs_;
  int64_t output_vectors_;
  int64_t skipped_divisors_;
  const std::byte* divisors_;
  DenseEnds ends_;
  int64_t spare_inputs_;  // After the whole groups.
  int64_t spare_outputs_;
  // How many steps load and store whole vectors: always, and in a line that has room to overrun.
  int64_t whole_steps_;
  int64_t roomy_steps_;
  int64_t src_room_;
  Part<Raw> output_tail_;
  Part<Raw> input_tail_[S];
  Part<V> input_tail_lanes_[S];
};

/// With `kUnrolls`, a single row has a loop of its own.
template <class Rule, int K, int S, int kBefore, int kDilation, bool kUnrolls>
void rows(const FoldArgs& given) {
  // Interleaved channels become positions of their own.
  FoldArgs args = given;
  args.width.count *= args.cells;
  args.width.rule.start *= args.cells;
  args.width.rule.length *= args.cells;
  args.width.src = args.width.dst = Rule::kCellBytes;
  args.cells = 1;
  const RowPooler<Rule, K, S, kBefore, kDilation> pooler(args);
  const int64_t pitch = args.height.tap;
  for_each_line<Rule>(args, [&](const Line& line) NDPOOL_INLINE_LAMBDA {
    if (line.depth_taps == 1 && line.height_taps == K) {
      pooler.pool(line, FixedRows<K>{line.src, pitch});
    } else if (kUnrolls && line.depth_taps * line.height_taps == 1) {
      pooler.pool(line, FixedRows<1>{line.src, 0});
    } else {
      pooler.pool(line, ListedRows(args, line));
    }
  });
}

}  // namespace ndpool::cpu::NDPOOL_ISA
