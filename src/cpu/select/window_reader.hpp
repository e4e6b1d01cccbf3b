// Copies the valid keys of each window to a buffer, for the methods that take one at a time.
#pragma once

#include <span>

#include "cpu/nest.hpp"
#include "cpu/select/key_load.hpp"

namespace ndpool::cpu {

template <class Key>
struct WindowKeys {
  std::span<Key> keys;
  /// Those of the keys' sources, if the reader was asked for them.
  int64_t* indices;
  bool has_nan;
};

/// A tile is staged whole if it is small. Otherwise it has one window, which is staged in pieces
/// that leave out the gaps of a dilation. For segments this is decided a tile at a time.
class WindowReader {
 public:
  /// The tile that suits a method which takes this long on each tap.
  static CostedTile choose_tile(const SelectionProblem& problem, double cycles_per_tap);

  WindowReader(const SelectionProblem& problem, const Extents& tile, bool with_indices,
               WorkspaceLayout& layout);

  /// Calls `visit(position, window)` for the windows of a tile, in row-major order.
  template <class Key, class Visit>
  void for_each(const Inputs& inputs, const Box& outputs, Workspace workspace, Visit visit) const {
    Key* const keys = workspace.items<Key>(keys_, most_taps_);
    int64_t* const indices =
        load_indices_ ? workspace.items<int64_t>(indices_, most_taps_) : nullptr;
    const std::optional<Box> reach = staged_reach(inputs, outputs);
    const Staged whole = reach ? stage(inputs, *reach, workspace) : Staged{};
    Box window{outputs.begin, filled(1)};
    Box taps;  // Its first cell, and how many taps it has on each axis.
    for (int changed = 0; changed >= 0;) {
      for (int axis = changed; axis < kAxes; ++axis) {
        const Taps own = padded_.windows[axis].taps(window.begin[axis]);
        taps.set(axis, axis == given_axis_ ? inputs.segments[window.begin[axis]]
                                           : geometry::Range{own.first, own.first + own.count});
      }
      WindowKeys<Key> found{{keys, 0}, indices, false};
      if (reach) {
        append(whole, taps, found);
      } else {
        for_each_tile({{}, taps.size}, piece_, [&](Box piece) {
          for (int axis = 0; axis < kAxes; ++axis)
            piece.begin[axis] = taps.begin[axis] + piece.begin[axis] * padded_.windows[axis].step();
          append(stage(inputs, piece, workspace), piece, found);
        });
      }
      visit(window.begin, found);
      for (changed = kChannel; changed >= 0; --changed) {
        if (++window.begin[changed] < outputs.begin[changed] + outputs.size[changed]) break;
        window.begin[changed] = outputs.begin[changed];
      }
    }
  }

 private:
  struct Staged : StagedKeys {
    const int64_t* indices = nullptr;
  };

  /// The inputs of a tile, if they are staged whole.
  [[nodiscard]] std::optional<Box> staged_reach(const Inputs& inputs, const Box& outputs) const;
  [[nodiscard]] Staged stage(const Inputs& inputs, const Box& box, Workspace workspace) const;

  template <class Key>
  void append(const Staged& staged, const Box& taps, WindowKeys<Key>& window) const {
    const Block& block = staged.keys;
    int64_t first = 0;
    Nest<1> nest;
    for (int axis = 0; axis < kAxes; ++axis) {
      if (taps.size[axis] == 0) return;
      const int64_t pitch = block.stride[axis] / static_cast<int64_t>(sizeof(Key));
      first += (taps.begin[axis] - block.box.begin[axis]) * pitch;
      if (taps.size[axis] > 1) nest.push(taps.size[axis], {pitch * padded_.windows[axis].step()});
    }
    const Nest<1>::Level run = nest.pop();
    const Key* const keys = reinterpret_cast<const Key*>(block.data);
    const Key* const marks = reinterpret_cast<const Key*>(staged.marks);
    Key* const out = window.keys.data();
    const std::size_t before = window.keys.size();
    std::size_t count = before;
    nest.each([&](const Nest<1>::Offsets& at) {
      for (int64_t i = 0, cell = first + at[0]; i < run.count; ++i, cell += run.stride[0]) {
        out[count] = keys[cell];
        if (staged.indices != nullptr) window.indices[count] = staged.indices[cell];
        count += marks == nullptr || marks[cell] != std::numeric_limits<Key>::max() ? 1 : 0;
      }
    });
    window.keys = {out, count};
    if (staged.has_nan && !window.has_nan)
      window.has_nan = std::count(out + before, out + count, std::numeric_limits<Key>::min()) > 0;
  }

  Axes padded_;
  int given_axis_;
  int64_t most_taps_;
  bool stages_tile_;
  /// The largest box that is staged at once.
  Extents piece_;
  KeyLoad load_;
  std::optional<Load> load_indices_;
  Buffer staged_indices_;
  Buffer keys_;
  Buffer indices_;
};

}  // namespace ndpool::cpu
