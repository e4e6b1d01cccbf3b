// Sorting and selection by the leading bits in which keys differ. Both take linear time whatever
// the keys are, and can be cancelled.
#pragma once

#include <bit>
#include <numeric>
#include <span>

#include "cpu/block.hpp"

namespace ndpool::cpu {

/// Fewer items than this are sorted by insertion.
inline constexpr int64_t kLeastForRadixSort = 32;
inline constexpr int64_t kLeastForRadixSelection = 18;

/// An item is a key, or has one.
template <class Item>
int64_t key_of(const Item& item) {
  if constexpr (std::is_integral_v<Item>) {
    return item;
  } else {
    return item.key;
  }
}

template <class Item, class Visit>
void for_each_item(std::span<Item> items, Visit visit) {
  for (std::size_t first = 0; first < items.size(); first += kCellsBetweenChecks) {
    if (first > 0) check_cancellation();
    const std::size_t end = std::min<std::size_t>(first + kCellsBetweenChecks, items.size());
    for (std::size_t i = first; i < end; ++i) visit(items[i]);
  }
}

/// Up to a given number of the leading bits of each key's distance from the lowest.
class LeadingBits {
 public:
  template <class Item>
  LeadingBits(std::span<Item> items, int most) {
    int64_t lowest = INT64_MAX;
    int64_t highest = INT64_MIN;
    for_each_item(items, [&](const Item& item) {
      lowest = std::min(lowest, key_of(item));
      highest = std::max(highest, key_of(item));
    });
    lowest_ = lowest;
    const auto all = static_cast<int>(std::bit_width(highest - lowest_));
    count = std::min(all, most);
    dropped = all - count;
  }

  template <class Item>
  std::uint64_t operator()(const Item& item) const {
    return (key_of(item) - lowest_) >> dropped;
  }

  int count;
  int dropped;

 private:
  std::uint64_t lowest_;
};

template <class Item>
void insertion_sort(std::span<Item> items) {
  for (std::size_t i = 1; i < items.size(); ++i) {
    const Item item = items[i];
    std::size_t place = i;
    if constexpr (std::is_integral_v<Item>) {  // Plain keys need no branch that depends on them.
      for (Item least = item; place > 0; --place) {
        const Item before = items[place - 1];
        items[place] = std::max(before, least);
        least = std::min(before, item);
      }
      items[0] = std::min(items[0], item);
    } else {
      for (; place > 0 && items[place - 1].key > item.key; --place) items[place] = items[place - 1];
      items[place] = item;
    }
  }
}

/// A stable counting sort for each byte of the leading bits, from the lowest.
template <class Item>
[[gnu::noinline]] void sort_by(const LeadingBits bits, std::span<Item> items, Item* spare) {
  std::span<Item> from = items;
  std::span<Item> to(spare, items.size());
  for (int shift = 0; shift < bits.count; shift += 8) {
    std::array<std::size_t, 256> places{};
    for_each_item(from, [&](const Item& item) { ++places[bits(item) >> shift & 255]; });
    std::exclusive_scan(places.begin(), places.end(), places.begin(), std::size_t{0});
    for_each_item(from, [&](const Item item) { to[places[bits(item) >> shift & 255]++] = item; });
    std::swap(from, to);
  }
  if (from.data() != items.data()) std::copy(from.begin(), from.end(), items.begin());
}

/// A stable sort. `spare` has room for as many items.
template <class Item>
void radix_sort(std::span<Item> items, Item* spare) {
  if (std::ssize(items) < kLeastForRadixSort) return insertion_sort(items);
  // Enough bits to tell most keys apart, even floats, whose exponent takes many.
  const LeadingBits bits(items, static_cast<int>(round_up(std::bit_width(items.size()) + 9, 8)));
  sort_by(bits, items, spare);
  if (bits.dropped == 0) return;
  for (std::size_t first = 0, end = 1; first < items.size(); first = end++) {
    while (end < items.size() && bits(items[end]) == bits(items[first])) ++end;
    if (end - first > 1) radix_sort(items.subspan(first, end - first), spare);
    if (first / kCellsBetweenChecks != end / kCellsBetweenChecks) check_cancellation();
  }
}

/// The keys of rank `rank` and of the next, if there is one. It overwrites `keys`.
template <class Key>
std::pair<Key, Key> radix_select(std::span<Key> keys, int64_t rank) {
  constexpr int kMostBits = 11;
  std::array<int64_t, 1 << kMostBits> counts;
  Key above = std::numeric_limits<Key>::max();  // The least that was dropped from above.
  while (std::ssize(keys) >= kLeastForRadixSelection) {
    const LeadingBits bits(keys, std::min<int>(std::bit_width(keys.size()), kMostBits));
    if (bits.count == 0) break;
    std::fill_n(counts.begin(), 1 << bits.count, 0);
    for_each_item(keys, [&](Key key) { ++counts[bits(key)]; });
    std::uint64_t bucket = 0;
    while (rank >= counts[bucket]) rank -= counts[bucket++];
    if (rank + 1 == counts[bucket]) {
      for_each_item(keys,
                    [&](Key key) { above = std::min(above, bits(key) > bucket ? key : above); });
    }
    Key* kept = keys.data();
    for_each_item(keys, [&](Key key) {
      *kept = key;
      kept += bits(key) == bucket ? 1 : 0;
    });
    keys = keys.first(counts[bucket]);
  }
  if (std::ssize(keys) < kLeastForRadixSelection) insertion_sort(keys);
  return {keys[rank], rank + 1 < std::ssize(keys) ? keys[rank + 1] : above};
}

}  // namespace ndpool::cpu
