// Finds the segments that meet a range of rows, however they are ordered and nested.
#pragma once

#include <span>

#include "geometry/windows.hpp"

namespace ndpool::cpu {

/// The segments that are not empty, sorted by where they start. The middle of any span of them is
/// the root of that span, and knows how far its segments reach.
class IntervalTree {
 public:
  struct Node {
    int64_t segment;
    int64_t furthest_end;
  };

  /// `memory` has room for a node for each segment.
  IntervalTree(std::span<const geometry::Range> segments, Node* memory) : segments_(segments) {
    std::size_t count = 0;
    for (int64_t i = 0; i < std::ssize(segments); ++i) {
      if (segments[i].size() > 0) memory[count++] = {i, 0};
    }
    nodes_ = {memory, count};
    const auto starts_first = [&](const Node& a, const Node& b) {
      return std::pair(bounds(a).begin, a.segment) < std::pair(bounds(b).begin, b.segment);
    };
    if (!std::is_sorted(nodes_.begin(), nodes_.end(), starts_first))
      std::sort(nodes_.begin(), nodes_.end(), starts_first);
    const auto overlap = [&](const Node& a, const Node& b) {
      return bounds(a).end > bounds(b).begin;
    };
    has_overlap_ = std::adjacent_find(nodes_.begin(), nodes_.end(), overlap) != nodes_.end();
    link(nodes_);
  }

  [[nodiscard]] bool has_overlap() const { return has_overlap_; }

  /// Calls `visit(segment, its rows within the range)`, in an order that only the bounds decide.
  template <class Visit>
  void for_each_meeting(geometry::Range rows, Visit visit) const {
    search(nodes_, rows, visit);
  }

 private:
  [[nodiscard]] geometry::Range bounds(const Node& node) const { return segments_[node.segment]; }

  /// Returns how far the segments reach.
  int64_t link(std::span<Node> nodes) const {
    if (nodes.empty()) return 0;
    const std::size_t root = nodes.size() / 2;
    return nodes[root].furthest_end = std::max(
               {bounds(nodes[root]).end, link(nodes.first(root)), link(nodes.subspan(root + 1))});
  }

  template <class Visit>
  void search(std::span<const Node> nodes, geometry::Range rows, Visit& visit) const {
    while (!nodes.empty() && nodes[nodes.size() / 2].furthest_end > rows.begin) {
      const std::size_t root = nodes.size() / 2;
      search(nodes.first(root), rows, visit);
      const auto [begin, end] = bounds(nodes[root]);
      if (begin >= rows.end) return;
      if (end > rows.begin)
        visit(nodes[root].segment,
              geometry::Range{std::max(begin, rows.begin), std::min(end, rows.end)});
      nodes = nodes.subspan(root + 1);
    }
  }

  std::span<const geometry::Range> segments_;
  std::span<Node> nodes_;
  bool has_overlap_;
};

}  // namespace ndpool::cpu
