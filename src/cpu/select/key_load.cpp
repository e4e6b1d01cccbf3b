#include "cpu/select/key_load.hpp"

namespace ndpool::cpu {

KeyLoad::KeyLoad(const SelectionProblem& problem, const Extents& largest, WorkspaceLayout& layout,
                 int64_t spare_cells)
    : selection_(problem.selection),
      survey_(problem.kernels().survey),
      input_{{}, problem.padded.inputs()},
      load_keys_(selection_->keys, problem.axes, largest, layout),
      keys_(layout.reserve(volume(largest) + spare_cells, selection_->key_bytes())) {
  if (selection_->is_float || !problem.may_have_holes()) return;
  load_marks_.emplace(selection_->marks, problem.axes, largest, layout);
  marks_ = layout.reserve(volume(largest) + spare_cells, selection_->key_bytes());
}

StagedKeys KeyLoad::run(const Inputs& inputs, const Box& box, Workspace workspace) const {
  const Selection& selection = *selection_;
  StagedKeys staged{workspace.block(keys_, box, selection.key_bytes())};
  load(load_keys_, inputs, staged.keys, workspace);
  const int64_t cells = volume(box.size);
  const bool may_have_holes = selection.skips_cells || intersection(box, input_).size != box.size;
  if (cells == 0 || (!selection.is_float && !may_have_holes)) return staged;

  KeyRange range{};
  survey_({staged.keys.data, cells, &range});
  staged.has_nan = selection.is_float && range.lowest == selection.lowest_key();
  if (range.highest != selection.highest_key()) return staged;
  staged.marks = staged.keys.data;
  if (load_marks_) {
    const Block marks = workspace.block(marks_, box, selection.key_bytes());
    load(*load_marks_, inputs, marks, workspace);
    staged.marks = marks.data;
  }
  return staged;
}

void KeyLoad::load(const Load& step, const Inputs& inputs, const Block& cells,
                   Workspace workspace) const {
  const Box inside = intersection(cells.box, input_);
  if (inside.size != cells.box.size) {
    with_key_type(*selection_, [&]<class Key>() {
      std::fill_n(reinterpret_cast<Key*>(cells.data), volume(cells.box.size),
                  std::numeric_limits<Key>::max());
    });
  }
  if (volume(inside.size) > 0) step.run(inputs, cells.part(inside), workspace);
}

}  // namespace ndpool::cpu
