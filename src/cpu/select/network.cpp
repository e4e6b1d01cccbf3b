#include "cpu/select/network.hpp"

#include <bit>
#include <map>
#include <utility>

namespace ndpool::cpu {
namespace {

/// A half-open range of slices, of taps or of ranks.
struct Span {
  int begin = 0;
  int end = 0;

  [[nodiscard]] int size() const { return std::max(end - begin, 0); }
  [[nodiscard]] Span less(int count) const { return {begin - count, end - count}; }
};

/// Sorted slots among those that one instruction writes.
struct List {
  int writer = -1;
  int first = 0;
  int step = 1;
  int size = 0;

  [[nodiscard]] List part(Span span) const {
    return span.size() > 0 ? List{writer, first + span.begin * step, step, span.size()} : List{};
  }
  [[nodiscard]] List one(int rank) const { return part({rank, rank + 1}); }
  [[nodiscard]] List every_other(int parity) const {
    return {writer, first + parity * step, 2 * step, (size + 1 - parity) / 2};
  }
  [[nodiscard]] List reversed() const { return {writer, first + (size - 1) * step, -step, size}; }
};

/// An instruction whose lists have no place yet.
struct Draft {
  InstructionFn run;
  int written = 0;  ///< Slots.
  List a{}, b{}, head{}, tail{};
  int count = 0;
  int position = 0;
  int component = 0;
};

/// Drops the keys that must rank below or above `wanted` when the lists are merged.
void trim(List& a, List& b, Span& wanted) {
  const Span of_a{std::max(wanted.begin - b.size, 0), std::min(a.size, wanted.end)};
  const Span of_b{std::max(wanted.begin - a.size, 0), std::min(b.size, wanted.end)};
  a = a.part(of_a);
  b = b.part(of_b);
  wanted = wanted.less(of_a.begin + of_b.begin);
}

/// The slots that a merge stores for each of its `keys`.
double stores_per_key(int64_t keys) {
  return std::bit_width(static_cast<std::uint64_t>((keys - 1) / (2 * kMaxShortList))) + 1;
}

double stores_to_sort(int64_t keys) {
  double per_key = 1;
  for (int64_t run = keys; run > kMaxShortList; run = (run + 1) / 2) per_key += stores_per_key(run);
  return per_key * static_cast<double>(keys);
}

}  // namespace

class Network::Builder {
 public:
  /// Without `finish`, each of the `wanted` ranks is a component of the result.
  Builder(const NetworkKernels& kernels, const WindowRow& row, Span wanted, InstructionFn finish)
      : kernels_(kernels), row_(row), wanted_(wanted), finish_(finish) {}

  Network build() {
    descend(0, static_cast<int>(std::bit_ceil(static_cast<unsigned>(row_.windows))), {}, {});
    assign_slots();
    return std::move(network_);
  }

 private:
  List emit(const Draft& draft) {
    drafts_.push_back(draft);
    return {static_cast<int>(drafts_.size()) - 1, 0, 1, draft.written};
  }

  /// The `wanted` ranks of both lists together, by Batcher's odd-even merge.
  List merge(List a, List b, Span wanted) {
    if (wanted.size() == 0) return {};
    trim(a, b, wanted);
    if (a.size < b.size) std::swap(a, b);
    if (b.size == 0) return a.part(wanted);
    const int total = a.size + b.size;
    if (a.size <= kMaxShortList)
      return emit({kernels_.merge[a.size - 1][b.size - 1], total, a, b}).part(wanted);

    // Rank 0 is even[0], and ranks 2i + 1 and 2i + 2 are odd[i] and even[i + 1] in order. A key
    // that is left over has the last rank.
    const int odds = a.size / 2 + b.size / 2;
    const int all_pairs = std::min(odds, total - odds - 1);
    const Span pairs{std::max(wanted.begin - 1, 0) / 2, std::min(wanted.end / 2, all_pairs)};
    const int heads = wanted.begin == 0 ? 1 : 0;
    const int tails = wanted.end > 2 * all_pairs + 1 ? 1 : 0;
    const int odd_tails = odds > all_pairs ? tails : 0;
    const List even = merge(a.every_other(0), b.every_other(0),
                            {pairs.begin + 1 - heads, pairs.end + 1 + tails - odd_tails});
    const List odd =
        merge(a.every_other(1), b.every_other(1), {pairs.begin, pairs.end + odd_tails});
    const List& last = odd_tails != 0 ? odd : even;
    const List zipped = emit({kernels_.zip, heads + 2 * pairs.size() + tails,
                              even.part({heads, heads + pairs.size()}), odd, even.part({0, heads}),
                              last.part({last.size - tails, last.size}), pairs.size()});
    return zipped.part(wanted.less(2 * pairs.begin + 1 - heads));
  }

  /// The lowest `rank + 1` keys are some of `a` and the rest of `b`. Each such split has a greatest
  /// key, and the least of those is the one that is wanted.
  void select(List a, List b, int rank, int window, int component) {
    Span wanted{rank, rank + 1};
    trim(a, b, wanted);
    const int taken = wanted.end;
    const Span of_a{std::max(taken - b.size - 1, 0), std::min(a.size, taken - 1)};
    const Span of_b{taken - 1 - of_a.end, taken - 1 - of_a.begin};
    emit({kernels_.select, 0, a.part(of_a), b.part(of_b).reversed(), a.part({taken - 1, a.size}),
          b.part({taken - 1, b.size}), of_a.size(), window, component});
  }

  List sort_taps(int slice, Span taps) {
    if (taps.size() <= kMaxShortList) {
      return emit({.run = kernels_.sort[taps.end - taps.begin - 1],
                   .written = taps.size(),
                   .count = taps.begin,
                   .position = slice});
    }
    const auto [a, b] = tap_halves(slice, taps);
    return merge(a, b, {0, taps.size()});
  }

  std::pair<List, List> tap_halves(int slice, Span taps) {
    const int middle = taps.end - taps.size() / 2;
    return {sort_taps(slice, {taps.begin, middle}), sort_taps(slice, {middle, taps.end})};
  }

  /// Two lists that hold all the keys of these slices. The first takes a power of two of them, as
  /// other parts of the row need just such runs.
  std::pair<List, List> halves(Span slices) {
    if (slices.size() == 1) {
      if (row_.slice_taps <= kMaxShortList) return {sorted(slices), {}};
      return tap_halves(slices.begin, {0, row_.slice_taps});
    }
    const int middle =
        slices.begin + static_cast<int>(std::bit_floor(static_cast<unsigned>(slices.size() - 1)));
    return {sorted({slices.begin, middle}), sorted({middle, slices.end})};
  }

  List sorted(Span slices) {
    List& list = sorted_[{slices.begin, slices.end}];
    if (list.size > 0) return list;
    if (slices.size() == 1) return list = sort_taps(slices.begin, {0, row_.slice_taps});
    const auto [a, b] = halves(slices);
    return list = merge(a, b, {0, a.size + b.size});
  }

  /// The ranks among these slices that can become wanted ones when the others are merged in.
  [[nodiscard]] Span candidates(Span slices) const {
    const int keys = slices.size() * row_.slice_taps;
    return {std::max(wanted_.begin - (row_.taps() - keys), 0), std::min(wanted_.end, keys)};
  }

  /// Finishes `count` windows. `known` holds the candidates among the slices `merged`.
  void descend(int first, int count, Span merged, List known) {
    if (first >= row_.windows) return;
    const Span shared{(first + count - 1) * row_.stride, first * row_.stride + row_.slices};
    if (shared.size() > 0) {
      const Span added = shared.begin < merged.begin ? Span{shared.begin, merged.begin}
                                                     : Span{merged.end, shared.end};
      const auto [a, b] = merged.size() == 0 ? halves(shared) : std::pair(known, sorted(added));
      const int dropped = candidates(merged).begin;
      if (count == 1) return finish_window(first, a, b, dropped);
      known = merge(a, b, candidates(shared).less(dropped));
      merged = shared;
    }
    descend(first, count / 2, merged, known);
    descend(first + count / 2, count / 2, merged, known);
  }

  void finish_window(int window, const List& a, const List& b, int dropped) {
    if (finish_ != nullptr) {
      emit({.run = finish_,
            .a = merge(a, b, wanted_.less(dropped)),
            .count = wanted_.size(),
            .position = window});
    } else {
      for (int rank = wanted_.begin; rank < wanted_.end; ++rank)
        select(a, b, rank - dropped, window, rank - wanted_.begin);
    }
    network_.ends_.push_back(drafts_.size());
  }

  /// Lists take the slots of others of their size that are no longer needed.
  void assign_slots() {
    std::vector<std::size_t> last_reader(drafts_.size());
    for (std::size_t i = 0; i < drafts_.size(); ++i) {
      for (const List& list : {drafts_[i].a, drafts_[i].b, drafts_[i].head, drafts_[i].tail}) {
        if (list.size > 0) last_reader[list.writer] = i;
      }
    }
    std::vector<int> places(drafts_.size());
    std::map<int, std::vector<int>> vacant;
    const auto offset = [&](const List& list) {
      return list.size > 0 ? (places[list.writer] + list.first) * kSlotBytes : -1;
    };
    for (std::size_t i = 0; i < drafts_.size(); ++i) {
      const Draft& draft = drafts_[i];
      if (std::vector<int>& fitting = vacant[draft.written]; fitting.empty()) {
        places[i] = std::exchange(network_.slots_, network_.slots_ + draft.written);
      } else {
        places[i] = fitting.back();
        fitting.pop_back();
      }
      network_.instructions_.push_back(
          {draft.run, offset(draft.a), draft.a.step * kSlotBytes, offset(draft.b),
           draft.b.step * kSlotBytes, draft.written > 0 ? places[i] * kSlotBytes : draft.component,
           draft.count, offset(draft.head), offset(draft.tail), draft.position});
      for (const List& list : {draft.a, draft.b, draft.head, draft.tail}) {
        if (list.size == 0 || last_reader[list.writer] != i) continue;
        last_reader[list.writer] = 0;
        vacant[drafts_[list.writer].written].push_back(places[list.writer]);
      }
    }
  }

  const NetworkKernels& kernels_;
  WindowRow row_;
  Span wanted_;
  InstructionFn finish_;
  std::vector<Draft> drafts_;
  /// Runs of slices that have been sorted whole.
  std::map<std::pair<int, int>, List> sorted_;
  Network network_;
};

Network Network::for_ranks(const NetworkKernels& kernels, const WindowRow& row,
                           const Ranks& ranks) {
  const Span wanted{static_cast<int>(ranks.lower), static_cast<int>(ranks.upper) + 1};
  return Builder(kernels, row, wanted, nullptr).build();
}

Network Network::for_list(const NetworkKernels& kernels, const WindowRow& row, int64_t first,
                          int64_t last, InstructionFn finish) {
  return Builder(kernels, row, {static_cast<int>(first), static_cast<int>(last) + 1}, finish)
      .build();
}

Network Network::compiled(const NetworkKernels& kernels, const WindowRow& row, bool picks) {
  Network network;
  network.instructions_.emplace_back().run = kernels.square[row.slices == 3 ? 0 : 1][picks ? 1 : 0];
  network.ends_.assign(row.windows, 1);
  return network;
}

double Network::estimate_stores(const WindowRow& row, int64_t ranks) {
  const double listed = ranks > 2 ? 2 * static_cast<double>(ranks) : 0;
  const double alone = stores_to_sort(row.taps()) + listed;
  if (row.stride >= row.slices) return alone;
  // Each halving merges two lists of about the length that it adds, and sorts the added one.
  const int added = row.stride * row.slice_taps;
  double shared = stores_to_sort(added) + added + listed * (1 + stores_per_key(ranks + added));
  for (int64_t count = 2; count * row.stride < row.slices; count *= 2)
    shared += added * (stores_per_key(2 * count * added) + 1.5 * stores_per_key(count * added));
  return (alone + (row.windows - 1) * std::min(shared, alone)) / row.windows;
}

}  // namespace ndpool::cpu
