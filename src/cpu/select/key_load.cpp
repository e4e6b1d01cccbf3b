#include "cpu/select/key_load.hpp"

namespace ndpool::cpu {

KeyLoad::KeyLoad(const SelectionProblem& problem, const Extents& largest, WorkspaceLayout& layout,
                 int64_t spare_cells, int run_axis)
    : selection_(problem.selection),
      survey_(problem.kernels().survey),
      run_axis_(run_axis),
      input_{{}, problem.padded.inputs()},
      load_keys_(selection_->keys, problem.axes, largest, layout),
      keys_(layout.reserve(bytes(largest) + spare_cells * selection_->key_bytes(), 1)) {
  if (selection_->is_float || !problem.may_have_holes()) return;
  load_marks_.emplace(selection_->marks, problem.axes, largest, layout);
  marks_ = layout.reserve(bytes(largest) + spare_cells * selection_->key_bytes(), 1);
}

StagedKeys KeyLoad::run(const Inputs& inputs, const Box& box, Workspace workspace) const {
  const Selection& selection = *selection_;
  StagedKeys staged{block(keys_, box, workspace)};
  load(load_keys_, inputs, staged.keys, workspace);
  const int64_t cells = volume(box.size);
  const bool may_have_holes = selection.skips_cells || intersection(box, input_).size != box.size;
  if (cells == 0 || (!selection.is_float && !may_have_holes)) return staged;

  KeyRange range{};
  survey_({staged.keys.data, volume(box.size, 0, run_axis_), pitch(box.size),
           volume(box.size, run_axis_), &range});
  staged.has_nan = selection.is_float && range.lowest == selection.lowest_key();
  if (range.highest != selection.highest_key()) return staged;
  staged.marks = staged.keys.data;
  if (load_marks_) {
    const Block marks = block(marks_, box, workspace);
    load(*load_marks_, inputs, marks, workspace);
    staged.marks = marks.data;
  }
  return staged;
}

Block KeyLoad::block(const Buffer& buffer, const Box& box, Workspace workspace) const {
  return {workspace.bytes(buffer, bytes(box.size)), box,
          pitched_strides(box.size, selection_->key_bytes(), run_axis_, pitch(box.size))};
}

void KeyLoad::load(const Load& step, const Inputs& inputs, const Block& cells,
                   Workspace workspace) const {
  const Box inside = intersection(cells.box, input_);
  if (inside.size != cells.box.size) {
    with_key_type(selection_->key_size, [&]<class Key>() {
      std::fill_n(reinterpret_cast<Key*>(cells.data), bytes(cells.box.size) / sizeof(Key),
                  std::numeric_limits<Key>::max());
    });
  }
  if (volume(inside.size) > 0) step.run(inputs, cells.part(inside), workspace);
}

}  // namespace ndpool::cpu
