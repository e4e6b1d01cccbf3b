#include "core/overlap.hpp"

#include <cstdlib>
#include <numeric>

#include "core/arithmetic.hpp"
#include "core/dtype.hpp"

namespace ndpool {
namespace {

/// Asks whether a sum of terms `weight * x`, each with 0 <= x <= limit, can fall in a range.
class BoundedSum {
 public:
  void add(int64_t stride, int64_t limit) {
    const int64_t weight = std::abs(stride);
    if (weight == 0 || limit <= 0) return;
    int at = 0;
    while (at < count_ && terms_[at].weight > weight) ++at;
    if (at < count_ && terms_[at].weight == weight) {
      terms_[at].limit += limit;
      return;
    }
    for (int i = count_++; i > at; --i) terms_[i] = terms_[i - 1];
    terms_[at] = {weight, limit};
  }

  bool can_reach(int64_t low, int64_t high) { return search(0, low, high); }

 private:
  struct Term {
    int64_t weight;
    int64_t limit;
  };

  // Heaviest term first: in ordinary layouts that leaves one or two candidates at each level.
  bool search(int first, int64_t low, int64_t high) {
    if (first == count_) return low <= 0 && 0 <= high;
    const auto [weight, limit] = terms_[first];
    int64_t rest = 0;
    int64_t common = weight;
    for (int i = first + 1; i < count_; ++i) {
      rest += terms_[i].weight * terms_[i].limit;
      common = std::gcd(common, terms_[i].weight);
    }
    if (ceil_div(low, common) > floor_div(high, common)) return false;
    const int64_t last = std::min(limit, floor_div(high, weight));
    for (int64_t x = std::max<int64_t>(0, ceil_div(low - rest, weight)); x <= last; ++x) {
      if (--steps_left_ < 0 || search(first + 1, low - weight * x, high - weight * x)) return true;
    }
    return false;
  }

  std::array<Term, std::size_t{2} * kMaxRank> terms_{};
  int count_ = 0;
  int steps_left_ = 1 << 20;
};

bool overlaps_itself(const Layout& layout) {
  if (layout.element_count() == 0) return false;
  const int64_t slack = bytes_of(layout.dtype()) - 1;
  // Two elements first differ on some axis: by at least 1 there, and by any amount on later axes.
  for (int first = 0; first < layout.rank(); ++first) {
    if (layout.shape()[first] == 1) continue;
    BoundedSum sum;
    sum.add(layout.byte_strides()[first], layout.shape()[first] - 2);
    int64_t lowest = std::abs(layout.byte_strides()[first]);
    for (int axis = first + 1; axis < layout.rank(); ++axis) {
      const int64_t steps = layout.shape()[axis] - 1;
      sum.add(layout.byte_strides()[axis], 2 * steps);
      lowest -= std::abs(layout.byte_strides()[axis]) * steps;
    }
    if (sum.can_reach(-slack - lowest, slack - lowest)) return true;
  }
  return false;
}

}  // namespace

Footprint::Footprint(const Layout& layout) : layout_(layout) {
  if (layout.element_count() == 0) return;
  end_ = bytes_of(layout.dtype());
  for (int axis = 0; axis < layout.rank(); ++axis) {
    const int64_t reach = layout.byte_strides()[axis] * (layout.shape()[axis] - 1);
    (reach < 0 ? begin_ : end_) += reach;
  }
}

bool Footprint::shares_a_byte(const Footprint& other, int64_t gap) const {
  // Walk up from this array's lowest byte and down from the other's highest until they meet.
  BoundedSum sum;
  for (const Layout* layout : {&layout_, &other.layout_}) {
    for (int axis = 0; axis < layout->rank(); ++axis) {
      sum.add(layout->byte_strides()[axis], layout->shape()[axis] - 1);
    }
  }
  const int64_t distance = gap + other.end_ - 1 - begin_;
  const int64_t slack = bytes_of(layout_.dtype()) + bytes_of(other.layout_.dtype()) - 2;
  return sum.can_reach(distance - slack, distance);
}

void check_writable(std::string_view name, const Layout& layout) {
  if (overlaps_itself(layout)) {
    fail(name, " overlaps itself (shape ", layout.shape(), ", byte strides ", layout.byte_strides(),
         "); give each element memory of its own");
  }
}

}  // namespace ndpool
