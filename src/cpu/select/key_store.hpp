// The last step of every method: it turns the keys that were picked into results.
#pragma once

#include "cpu/select/method.hpp"

namespace ndpool::cpu {

class KeyStore {
 public:
  /// For boxes of up to the size `largest`.
  KeyStore(const SelectionProblem& problem, const CountMaps& counts, const Extents& largest,
           WorkspaceLayout& layout);

  /// `keys` has two components, the lower and the upper key, and `counts` the valid cells of each
  /// window.
  void run(const Block& keys, const Block& counts, const Block& dst, Workspace workspace) const;
  /// For windows that all have these ranks, and enough cells. If the two are the same, there need
  /// be no upper key.
  void run(const Block& keys, const Ranks& ranks, const Block& dst, Workspace workspace) const;

 private:
  void store_lower(Block keys, const Block& dst, Workspace workspace) const;
  void interpolate(const Block& keys, const SideOperand& shares, const Block& dst,
                   Workspace workspace) const;

  std::shared_ptr<const Selection> selection_;
  CountMaps counts_;
  Buffer doubles_;
  Buffer enough_;
};

/// What a method that finishes one window at a time found in it.
struct Picked {
  int64_t lower = 0;
  int64_t upper = 0;
  int64_t count = 0;
};

/// Takes what was found in the windows of a box, which are numbered in row-major order.
struct PickedKeys {
  std::byte* lower;
  std::byte* upper;
  int64_t* counts;
  int key_size;

  /// Takes `find(i)` for `count` windows, `pitch` apart.
  template <class Find>
  void put(int64_t first, int64_t pitch, int64_t count, Find find) const {
    with_key_type(key_size, [=, to = *this]<class Key>() {
      for (int64_t i = 0, window = first; i < count; ++i, window += pitch) {
        const Picked picked = find(i);
        reinterpret_cast<Key*>(to.lower)[window] = static_cast<Key>(picked.lower);
        reinterpret_cast<Key*>(to.upper)[window] = static_cast<Key>(picked.upper);
        to.counts[window] = picked.count;
      }
    });
  }
  void put(int64_t window, const Picked& picked) const {
    put(window, 0, 1, [=](int64_t) { return picked; });
  }
};

/// The store of such a method, with the buffers that it reads.
class PickedStore {
 public:
  PickedStore(const SelectionProblem& problem, const Extents& largest, WorkspaceLayout& layout)
      : key_size_(problem.selection->key_size),
        key_bytes_(problem.selection->key_bytes()),
        keys_(layout.reserve(volume(largest), CellFormat{key_bytes_, 2})),
        counts_(layout.reserve(volume(largest), sizeof(int64_t))),
        store_(problem, problem.selection->int64_counts, largest, layout) {}

  [[nodiscard]] PickedKeys keys(const Box& box, Workspace workspace) const {
    std::byte* const lower = workspace.bytes(keys_, volume(box.size) * key_bytes_);
    return {lower, lower + keys_.component_stride,
            workspace.items<int64_t>(counts_, volume(box.size)), key_size_};
  }

  /// `keys(dst.box)` must have been given every window.
  void run(const Block& dst, Workspace workspace) const {
    store_.run(workspace.block(keys_, dst.box, key_bytes_),
               workspace.block(counts_, dst.box, sizeof(int64_t)), dst, workspace);
  }

 private:
  int key_size_;
  int64_t key_bytes_;
  Buffer keys_;
  Buffer counts_;
  KeyStore store_;
};

}  // namespace ndpool::cpu
