// The steps of a program that skip cells, each with its buffers.
#pragma once

#include "cpu/program.hpp"

namespace ndpool::cpu {

/// Runs a `Mask`.
class Masker {
 public:
  /// For blocks of up to the size `largest`.
  Masker(const Mask& mask, const Extents& largest, WorkspaceLayout& layout)
      : mask_(mask), validity_(layout.reserve(volume(largest), 1)) {}

  /// `inputs` hold at least the box of `dst`, and `cells` may be `dst`.
  void run(const Inputs& inputs, const Block& cells, const Block& dst, Workspace workspace) const {
    const Block validity = workspace.block(validity_, dst.box, 1);
    const SideOperand bools = SideOperand::of(validity);
    if (mask_.validity) mask_.validity->apply(inputs.elements.part(dst.box), validity);
    if (mask_.where) mask_.where->apply(inputs.where.part(dst.box), validity, bools);
    mask_.keep.apply(cells, dst, bools);
  }

 private:
  Mask mask_;
  Buffer validity_;
};

/// Holds the counts of a `Counting` for one box of windows, and fills the windows with too few.
class Counts {
 public:
  /// For boxes of up to the size `largest`.
  Counts(const Counting& counting, const Extents& largest, WorkspaceLayout& layout)
      : has_enough_(counting.has_enough),
        fill_(counting.fill),
        fill_indices_(counting.fill_indices),
        count_bytes_(counting.count.back().store.dst.bytes),
        counts_(layout.reserve(volume(largest), count_bytes_)),
        enough_(has_enough_ ? layout.reserve(volume(largest), 1) : counts_) {}

  /// Where the count term is to store its results.
  [[nodiscard]] Block block(const Box& box, Workspace workspace) const {
    return workspace.block(counts_, box, count_bytes_);
  }

  void fill(const Block& dst, const Block& indices, Workspace workspace) const {
    const Block enough = workspace.block(enough_, dst.box, 1);
    if (has_enough_) has_enough_->apply(block(dst.box, workspace), enough);
    fill_.apply(dst, dst, SideOperand::of(enough));
    if (!fill_indices_) return;
    const Block own = indices.part(dst.box);
    fill_indices_->apply(own, own, SideOperand::of(enough));
  }

 private:
  std::optional<Map> has_enough_;
  Map fill_;
  std::optional<Map> fill_indices_;
  int64_t count_bytes_;
  Buffer counts_;
  Buffer enough_;
};

}  // namespace ndpool::cpu
