#include "cpu/epilogue.hpp"

namespace ndpool::cpu {

Epilogue::Epilogue(const Program& program, const Extents& largest, WorkspaceLayout& layout)
    : load_second_input_(program.load_second_input), second_input_(program.second_input) {
  if (!program.epilogue) return;
  map_ = *program.epilogue;
  const auto reserve = [&](CellFormat format) {
    return Result{layout.reserve(volume(largest), format), format.bytes};
  };
  results_.reserve(program.terms.size());
  for (const Term& term : program.terms) results_.push_back(reserve(term.back().store.dst));
  side_ = load_second_input_ ? reserve(load_second_input_->dst) : results_.back();
}

void Epilogue::join(const Block& dst, const Inputs& second_input, Workspace workspace) const {
  const Block side = side_.at(dst.box, workspace);
  if (load_second_input_)
    load_second_input_->apply(second_input[second_input_].part(dst.box), side);
  map_.apply(results_.front().at(dst.box, workspace), dst, SideOperand::of(side));
}

}  // namespace ndpool::cpu
