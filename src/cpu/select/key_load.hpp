// The first step of every method: it stages a box of the padded input as order keys.
#pragma once

#include "cpu/load.hpp"
#include "cpu/select/method.hpp"

namespace ndpool::cpu {

struct StagedKeys {
  Block keys;
  /// Laid out like `keys`, with the highest key at holes and nowhere else. Null if there is none.
  std::byte* marks = nullptr;
  bool has_nan = false;
};

/// Runs that lie about a multiple of 512 bytes apart would compete for a few sets of the cache, so
/// long ones take an odd number of its lines.
inline int64_t skewed_pitch(int64_t run_bytes) {
  return run_bytes < 512 ? run_bytes : round_up(run_bytes, 64) | 64;
}

/// Strides that are dense within runs, which start at `run_axis` and lie `pitch` apart.
inline Extents pitched_strides(const Extents& size, int64_t cell_bytes, int run_axis,
                               int64_t pitch) {
  Extents strides = dense_strides(size, cell_bytes);
  for (int axis = run_axis - 1; axis >= 0; --axis) {
    strides[axis] = pitch;
    pitch *= size[axis];
  }
  return strides;
}

class KeyLoad {
 public:
  /// For boxes of up to the size `largest`. Each buffer can be read `spare_cells` past its end.
  /// Keys are dense, except that runs from `run_axis` in have a `skewed_pitch`.
  KeyLoad(const SelectionProblem& problem, const Extents& largest, WorkspaceLayout& layout,
          int64_t spare_cells = 0, int run_axis = 0);

  /// `box` is in the coordinates of `Axes::padded`. What lies outside that input is holes.
  [[nodiscard]] StagedKeys run(const Inputs& inputs, const Box& box, Workspace workspace) const;

 private:
  [[nodiscard]] int64_t pitch(const Extents& size) const {
    return skewed_pitch(saturating_product(volume(size, run_axis_), selection_->key_bytes()));
  }
  [[nodiscard]] int64_t bytes(const Extents& size) const {
    return saturating_product(volume(size, 0, run_axis_), pitch(size));
  }
  [[nodiscard]] Block block(const Buffer& buffer, const Box& box, Workspace workspace) const;
  void load(const Load& step, const Inputs& inputs, const Block& cells, Workspace workspace) const;

  std::shared_ptr<const Selection> selection_;
  void (*survey_)(const SurveyArgs&);
  int run_axis_;
  Box input_;
  Load load_keys_;
  Buffer keys_;
  std::optional<Load> load_marks_;
  Buffer marks_;
};

}  // namespace ndpool::cpu
