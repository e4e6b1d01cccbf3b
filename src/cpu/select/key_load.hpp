// The first step of every method: it stages a box of the padded input as order keys.
#pragma once

#include "cpu/load.hpp"
#include "cpu/select/method.hpp"

namespace ndpool::cpu {

struct StagedKeys {
  Block keys;
  /// Laid out like `keys`, with the highest key at holes and nowhere else. Null if there is none.
  const std::byte* marks = nullptr;
  bool has_nan = false;
};

class KeyLoad {
 public:
  /// For boxes of up to the size `largest`. Each buffer can be read `spare_cells` past its end.
  KeyLoad(const SelectionProblem& problem, const Extents& largest, WorkspaceLayout& layout,
          int64_t spare_cells = 0);

  /// `box` is in the coordinates of `Axes::padded`. What lies outside that input is holes.
  [[nodiscard]] StagedKeys run(const Inputs& inputs, const Box& box, Workspace workspace) const;

 private:
  void load(const Load& step, const Inputs& inputs, const Block& cells, Workspace workspace) const;

  std::shared_ptr<const Selection> selection_;
  void (*survey_)(const SurveyArgs&);
  Box input_;
  Load load_keys_;
  Buffer keys_;
  std::optional<Load> load_marks_;
  Buffer marks_;
};

}  // namespace ndpool::cpu
