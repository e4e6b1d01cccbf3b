#include "cpu/piecewise.hpp"

namespace ndpool::cpu {
namespace {

/// A load may need a buffer for each cell, and a stream's axis is endless.
Extents tile_for_loads(Extents size) {
  int64_t room = 16 << 10;
  for (int axis = kChannel; axis >= 0; --axis) {
    size[axis] = std::clamp<int64_t>(size[axis], 1, room);
    room /= size[axis];
  }
  return size;
}

}  // namespace

PartialFormat::PartialFormat(const Program& program) {
  for (const Term* term : program.all_terms()) {
    terms_.push_back({term->back().accumulator, bytes_per_window_});
    bytes_per_window_ += format_of(*term->back().accumulator).total_bytes();
  }
}

Block PartialFormat::block(std::size_t term, const PartialBlock& partials) const {
  const Place& place = terms_[term];
  Block cells{.data = place.in(partials.first),
              .box = partials.box,
              .component_stride = place.component_stride(partials.first)};
  for (int axis = 0; axis < kAxes; ++axis)
    cells.stride[axis] = partials.stride[axis] * place.accumulator->cell_bytes;
  return cells;
}

void PartialFormat::clear(const Partials& dst, int64_t count) const {
  for (const Place& term : terms_)
    fill_identity(*term.accumulator, term.in(dst), count, term.component_stride(dst));
}

void PartialFormat::merge(const Partials& a, const Partials& b, const Partials& dst,
                          int64_t count) const {
  for (const Place& term : terms_) {
    merge_cells(*term.accumulator, term.in(a), term.in(b), term.in(dst), count,
                term.component_stride(dst));
  }
}

void PartialFormat::copy(const Partials& src, const Partials& dst, int64_t count) const {
  for (const Place& term : terms_) {
    for (int component = 0; component < term.accumulator->components; ++component) {
      const int64_t offset = component * term.component_stride(dst);
      std::memcpy(term.in(dst) + offset, term.in(src) + offset,
                  count * term.accumulator->cell_bytes);
    }
  }
}

void PartialFormat::copy(const PartialBlock& src, const PartialBlock& dst) const {
  for (std::size_t term = 0; term < terms_.size(); ++term) {
    Map::copy(format_of(*terms_[term].accumulator))
        .apply(block(term, src), block(term, dst).part(src.box));
  }
}

PieceReducer::PieceReducer(const Machine& machine, const Axes& axes, const Program& program,
                           const BlockStrides& strides)
    : format_(program), load_tile_(tile_for_loads(axes.inputs())) {
  const auto is_identity = [](const geometry::Windows& axis) { return axis.is_identity(); };
  const bool only_loads = std::all_of(axes.windows.begin(), axes.windows.end(), is_identity);
  for (const Term* term : program.all_terms()) {
    Reduction reduction = term->back().unfused();
    // Divisors belong to whole windows, and so to the store.
    reduction.divisors.reset();
    reduction.divisors_from_counts.reset();
    WorkspaceLayout layout;
    if (only_loads) {
      loads_.emplace_back(reduction, axes, load_tile_, layout);
    } else {
      layout = WorkspaceLayout(
          routes_.emplace_back(machine, axes, reduction, strides).workspace_bytes());
    }
    workspace_bytes_ = std::max(workspace_bytes_, layout.bytes());
  }
}

void PieceReducer::run(const Inputs& src, const PartialBlock& dst, Workspace workspace) const {
  for (std::size_t term = 0; term < routes_.size(); ++term)
    routes_[term].accumulate(src, format_.block(term, dst), workspace);
  for (std::size_t term = 0; term < loads_.size(); ++term) {
    const Block cells = format_.block(term, dst);
    for_each_tile(dst.box, load_tile_,
                  [&](const Box& box) { loads_[term].run(src, cells.part(box), workspace); });
  }
}

PartialStore::PartialStore(const Program& program, const Extents& largest) : format_(program) {
  WorkspaceLayout layout;
  for (const Term* term : program.all_terms()) stores_.emplace_back(term->back(), largest, layout);
  epilogue_ = Epilogue(program, largest, layout);
  if (program.counting) counts_.emplace(*program.counting, largest, layout);
  if (program.mask_result) mask_result_.emplace(*program.mask_result, largest, layout);
  workspace_bytes_ = layout.bytes();
}

void PartialStore::run(const PartialBlock& src, const Block& dst, const Block& indices,
                       Workspace workspace, const Inputs& second_input) const {
  const Block counts = counts_ ? counts_->block(dst.box, workspace) : kNoBlock;
  if (counts_)
    stores_.back().run(format_.block(stores_.size() - 1, src), counts, kNoBlock, kNoBlock,
                       workspace);
  epilogue_.run(dst, second_input, workspace, [&](std::size_t term, const Block& result) {
    stores_[term].run(format_.block(term, src), result, indices, counts, workspace);
  });
  if (counts_) counts_->fill(dst, indices, workspace);
  if (mask_result_) mask_result_->run(second_input, dst, dst, workspace);
}

}  // namespace ndpool::cpu
