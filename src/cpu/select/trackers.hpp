// Follow the quantile or the mode of a set of cells as cells enter and leave it, in logarithmic
// time for each. They see a cell only as a number below a size that is fixed when they are made,
// and they keep their state in words that they are lent.
#pragma once

#include <bit>

#include "cpu/block.hpp"

namespace ndpool::cpu {

/// A set of ranks, as a bit for each. Each level above those has a bit for each word below, which
/// is set at least if that word is not zero. Searches clear the bits that they find out of date.
class RankSet {
 public:
  /// It takes fewer than `size / 32 + 12` words.
  /// `size` itself is always a member, so that a search upwards ends.
  RankSet(std::uint64_t* words, int64_t size) {
    for (int64_t bits = size + 1; depth_ < 2 || bits > 1; ++depth_) {
      bits = ceil_div(bits, 64);
      levels_[depth_] = words;
      words = std::fill_n(words, bits, 0);
    }
    add(size);
  }

  void add(int64_t rank) {
    below_ += rank < pivot_ ? 1 : 0;
    levels_[0][rank >> 6] |= bit(rank);
    for (int level = 1; level < depth_; ++level) {
      rank >>= 6;
      std::uint64_t& word = levels_[level][rank >> 6];
      if ((word & bit(rank)) != 0) break;
      word |= bit(rank);
    }
  }

  void remove(int64_t rank) {
    below_ -= rank < pivot_ ? 1 : 0;
    levels_[0][rank >> 6] &= ~bit(rank);
  }

  /// The member that has `place` others below it. The search starts from the last one's result.
  int64_t at(int64_t place) {
    for (; below_ > place; --below_) pivot_ = last_up_to(pivot_ - 1);
    for (pivot_ = first_from(pivot_); below_ < place; ++below_) pivot_ = first_from(pivot_ + 1);
    return pivot_;
  }

  int64_t first_from(int64_t rank) {
    const std::uint64_t word = levels_[0][rank >> 6] >> (rank & 63);
    return word != 0 ? rank + std::countr_zero(word) : search<true>(0, rank);
  }

 private:
  static constexpr int kMostLevels = 6;

  static std::uint64_t bit(int64_t number) { return std::uint64_t{1} << (number & 63); }

  int64_t last_up_to(int64_t rank) {
    const std::uint64_t word = levels_[0][rank >> 6] << (~rank & 63);
    return word != 0 ? rank - std::countl_zero(word) : search<false>(0, rank);
  }

  /// The nearest set bit of a level from `number` on, in one direction. There must be one.
  template <bool kUp>
  int64_t search(int level, int64_t number) {
    for (bool is_whole = false;; is_whole = true) {
      const std::uint64_t word = levels_[level][number >> 6];
      const std::uint64_t rest = kUp ? word >> (number & 63) : word << (~number & 63);
      if (rest != 0) return kUp ? number + std::countr_zero(rest) : number - std::countl_zero(rest);
      if (is_whole) levels_[level + 1][number >> 12] &= ~bit(number >> 6);
      number = search<kUp>(level + 1, (number >> 6) + (kUp ? 1 : -1)) * 64 + (kUp ? 0 : 63);
    }
  }

  std::array<std::uint64_t*, kMostLevels> levels_{};
  int depth_ = 0;
  int64_t pivot_ = 0;
  int64_t below_ = 0;  ///< The members below `pivot_`.
};

/// How often each value occurs, with a tournament among the values. An entry is a count above the
/// inverted value, so the greatest is that of the commonest value, and among those of the lowest.
class ValueCounts {
 public:
  /// It takes two words for each value.
  ValueCounts(std::uint64_t* words, int64_t size)
      : tree_(words), size_(std::max<int64_t>(size, 1)) {
    for (int64_t value = 0; value < size_; ++value)
      tree_[size_ + value] = ~static_cast<std::uint32_t>(value);
    for (int64_t node = size_ - 1; node > 0; --node)
      tree_[node] = std::max(tree_[2 * node], tree_[2 * node + 1]);
  }

  void add(int64_t value) {
    int64_t node = size_ + value;
    const std::uint64_t entry = tree_[node] += kOne;
    while ((node /= 2) > 0 && tree_[node] < entry) tree_[node] = entry;
  }

  void remove(int64_t value) {
    int64_t node = size_ + value;
    const std::uint64_t old = tree_[node];
    tree_[node] -= kOne;
    for (; node > 1 && tree_[node / 2] == old; node /= 2)
      tree_[node / 2] = std::max(tree_[node], tree_[node ^ 1]);
  }

  [[nodiscard]] int64_t commonest() const { return ~static_cast<std::uint32_t>(tree_[1]); }
  [[nodiscard]] bool has(int64_t value) const { return tree_[size_ + value] >= kOne; }

 private:
  static constexpr std::uint64_t kOne = std::uint64_t{1} << 32;

  std::uint64_t* tree_;
  int64_t size_;
};

}  // namespace ndpool::cpu
