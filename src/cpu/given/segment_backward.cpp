// The gradient of segments, in two steps. The first finds what each segment passes on: a weight for
// all its cells, or the indices of the one or two that it selected. In the second, each tile of the
// gradient collects that from the segments that meet it, so no two threads write one cell.
#include "cpu/given/interval_tree.hpp"
#include "cpu/given/jobs.hpp"
#include "cpu/given/segment_job.hpp"
#include "cpu/given/segment_program.hpp"
#include "cpu/nest.hpp"
#include "cpu/select/quantile_sources.hpp"

namespace ndpool::cpu {
namespace {

using geometry::Range;

/// Pairs the cells of one segment, in an array that has them all, with those of one row of a tile.
class RowWalk {
 public:
  RowWalk(int axis, const Block& per_segment, const Block& tile, int64_t cell_bytes)
      : segment_pitch_(per_segment.stride[axis]) {
    for (int other = 0; other < kAxes; ++other) {
      if (other == axis) continue;
      first_ += tile.box.begin[other] * per_segment.stride[other];
      nest_.push(tile.box.size[other], {per_segment.stride[other], tile.stride[other]});
    }
    run_bytes_ = nest_.pop_run({cell_bytes, cell_bytes}) * cell_bytes;
  }

  /// Calls `visit(offset in the array, offset in the tile's first row, bytes)` for contiguous runs.
  template <class Visit>
  void each(int64_t segment, Visit visit) const {
    const int64_t first = first_ + segment * segment_pitch_;
    nest_.each([&](const Nest<2>::Offsets& at) { visit(first + at[0], at[1], run_bytes_); });
  }

 private:
  int64_t segment_pitch_;
  int64_t first_ = 0;
  int64_t run_bytes_;
  Nest<2> nest_;
};

/// Sums the weights of the segments that hold each cell of a tile, and runs `Gradient::per_cell`.
class WeightSums {
 public:
  WeightSums(const SegmentTiles& tiles, const Program& per_cell)
      : axis_(tiles.axis),
        weight_(format_of(*per_cell.terms.front().front().accumulator)),
        format_(per_cell),
        store_(per_cell, tiles.rows) {
    WorkspaceLayout layout(store_.workspace_bytes());
    sums_ = layout.reserve(2 * volume(tiles.rows), weight_.total_bytes());
    workspace_bytes_ = layout.bytes();
  }

  [[nodiscard]] CellFormat weight() const { return weight_; }
  [[nodiscard]] int64_t workspace_bytes() const { return workspace_bytes_; }

  void run(const IntervalTree& segments, const Block& weights, const Inputs& inputs,
           const Block& dst, Workspace workspace) const {
    const int64_t capacity = 2 * volume(dst.box.size);
    const Partials memory{workspace.bytes(sums_, capacity * weight_.total_bytes()), capacity};
    store_.run(segments.has_overlap() ? add_weights(segments, weights, dst.box, memory)
                                      : copy_weights(segments, weights, dst.box, memory),
               dst, kNoBlock, workspace, inputs);
  }

 private:
  /// Copies a segment's weights to `rows` of `cells`, which are counted from its first.
  void copy_to_rows(const RowWalk& walk, const Block& weights, int64_t segment, const Block& cells,
                    Range rows) const {
    const int64_t pitch = cells.stride[axis_];
    for (int component = 0; component < weight_.components; ++component) {
      walk.each(segment, [&](int64_t from, int64_t to, int64_t bytes) {
        const std::byte* const src = weights.data + component * weights.component_stride + from;
        std::byte* const dst = cells.data + component * cells.component_stride + to;
        if (bytes == sizeof(double) && pitch == sizeof(double)) {
          std::fill_n(reinterpret_cast<double*>(dst) + rows.begin, rows.size(), read<double>(src));
          return;
        }
        for (int64_t row = rows.begin; row < rows.end; ++row)
          std::memcpy(dst + row * pitch, src, bytes);
      });
    }
  }

  [[nodiscard]] PartialBlock copy_weights(const IntervalTree& segments, const Block& weights,
                                          const Box& box, const Partials& memory) const {
    const PartialBlock sums{memory, box, dense_strides(box.size, 1)};
    const Block cells = format_.block(0, sums);
    const RowWalk walk(axis_, weights, cells, weight_.bytes);
    const int64_t first = box.begin[axis_];
    format_.clear(memory, volume(box.size));
    segments.for_each_meeting(box.range(axis_), [&](int64_t segment, Range rows) {
      copy_to_rows(walk, weights, segment, cells, {rows.begin - first, rows.end - first});
    });
    return sums;
  }

  /// The n rows of the tile are the nodes from n on of a binary tree, in which node i is the parent
  /// of 2i and 2i + 1. A segment adds its weights to the few nodes that cover its rows, and at the
  /// end every node is added to its children. Node 0 holds the weights that are being added.
  [[nodiscard]] PartialBlock add_weights(const IntervalTree& segments, const Block& weights,
                                         const Box& box, const Partials& memory) const {
    const int64_t count = box.size[axis_];
    Extents row = box.size;
    row[axis_] = 1;
    const int64_t cells = volume(row);
    Extents strides = dense_strides(row, 1);
    strides[axis_] = cells;
    const Block addend = format_.block(0, {memory, box, strides});
    const RowWalk walk(axis_, weights, addend, weight_.bytes);
    const auto add = [&](int64_t from, int64_t to) {
      format_.merge(memory + to * cells, memory + from * cells, memory + to * cells, cells);
    };
    format_.clear(memory, 2 * count * cells);
    segments.for_each_meeting(box.range(axis_), [&](int64_t segment, Range rows) {
      copy_to_rows(walk, weights, segment, addend, {0, 1});
      const int64_t shift = count - box.begin[axis_];
      for (int64_t low = rows.begin + shift, high = rows.end + shift; low < high;
           low /= 2, high /= 2) {
        if (low % 2 != 0) add(0, low++);
        if (high % 2 != 0) add(0, --high);
      }
    });
    for (int64_t node = 2; node < 2 * count; ++node) add(node / 2, node);
    return {memory + count * cells, box, strides};
  }

  int axis_;
  CellFormat weight_;
  PartialFormat format_;
  PartialStore store_;
  Buffer sums_;
  int64_t workspace_bytes_;
};

class SegmentBackward final : public SegmentJob {
 public:
  SegmentBackward(const Problem& problem, const SegmentLayouts& bounds, const Gradient& gradient)
      : SegmentJob(problem, bounds),
        outputs_{{}, problem.grad_output.size},
        widen_{find_map(problem.kernels(), MapKind::to_f64, problem.grad_output.dtype),
               {bytes_of(problem.grad_output.dtype)},
               {sizeof(double)}},
        mix_(gradient.mix),
        nodes_(shared_.reserve(count_, sizeof(IntervalTree::Node))) {
    const SegmentTiles tiles(problem.axes);
    const int64_t outputs = volume(outputs_.size);
    const DType type = problem.grad_input.dtype;
    if (gradient.per_window && gradient.per_cell) {
      sums_.emplace(tiles, *gradient.per_cell);
      weights_ = shared_.reserve(outputs, sums_->weight());
      per_window_.emplace(problem, *gradient.per_window, shared_);
      workspace_bytes_ = std::max(sums_->workspace_bytes(), per_window_->workspace_bytes());
    }
    if (gradient.argmax) {
      maxima_ = shared_.reserve(outputs, bytes_of(type));
      argmax_.emplace(problem, lower_for_boxes(problem.operation(type), DType::int64), shared_);
      workspace_bytes_ = std::max(workspace_bytes_, argmax_->workspace_bytes());
      selected_cells_ = 1;
    }
    WorkspaceLayout layout(workspace_bytes_);
    if (gradient.selection) {
      const FloatScope scope;  // The host's modes must not sway the costs.
      sources_.emplace(SelectionProblem{*problem.machine, problem.axes, gradient.selection},
                       layout);
      selected_cells_ = 2;
    }
    if (selected_cells_ > 0) lay_out_scatter(tiles, sums_ ? wide_type(type) : type, layout);
    tiling_ = {problem.grad_input.size, tiles.rows,
               segment_work_bytes(problem, sources_.has_value())};
    workspace_bytes_ = layout.bytes();
  }

  void run(const Buffers& buffers, const Workers& workers) const override {
    const InputBlocks blocks = problem_.inputs(buffers);
    const Inputs inputs = with_segments(blocks, buffers, workers);
    const Workspace shared = workers.shared_workspace();
    const Block grad_output = problem_.grad_output.at(buffers.grad_output);
    const Block weights =
        sums_ ? shared.block(weights_, outputs_, sums_->weight().bytes) : kNoBlock;
    if (per_window_)
      per_window_->run({.src = inputs, .dst = weights, .second_input = grad_output}, workers);
    const SourceBlocks sources = find_sources(inputs, grad_output, workers);

    const IntervalTree segments(inputs.segments, shared.items<IntervalTree::Node>(nodes_, count_));
    workers.for_each(tiling_, [&](const Box& tile, Workspace workspace) {
      const Block dst = problem_.grad_input.at(buffers.grad_input).part(tile);
      if (!sums_) return scatter(segments, sources, dst, workspace);
      if (!argmax_) return sums_->run(segments, weights, inputs, dst, workspace);
      const Block of_max = workspace.block(of_max_, tile, mix_.src.bytes);
      const Block of_average = workspace.block(of_average_, tile, mix_.src.bytes);
      scatter(segments, sources, of_max, workspace);
      sums_->run(segments, weights, inputs, of_average, workspace);
      mix_.apply(of_max, dst, SideOperand::of(of_average));
    });
  }

  [[nodiscard]] std::string describe() const override {
    return concat(argmax_ ? argmax_->describe() + "; " : "", sources_ ? "per window; " : "",
                  per_window_ ? per_window_->describe() + "; " : "", "gather");
  }

 private:
  /// `type` is that of the scatter's result.
  void lay_out_scatter(const SegmentTiles& tiles, DType type, WorkspaceLayout& layout) {
    for (int i = 0; i < selected_cells_; ++i) {
      indices_[i] = shared_.reserve(volume(outputs_.size), sizeof(int64_t));
      gradients_[i] = shared_.reserve(volume(outputs_.size), sizeof(double));
    }
    parts_.emplace(problem_.axes, tiles.windows, segment_work_bytes(problem_, sources_.has_value()),
                   shared_);
    narrow_ = {
        find_map(problem_.kernels(), MapKind::from_f64, type), {sizeof(double)}, {bytes_of(type)}};
    totals_ = layout.reserve(volume(tiles.rows), sizeof(double));
    if (!sums_) return;
    of_max_ = layout.reserve(volume(tiles.rows), mix_.src);
    of_average_ = layout.reserve(volume(tiles.rows), mix_.src);
  }

  /// The cells that each segment selected, with their parts of its gradient.
  [[nodiscard]] SourceBlocks find_sources(const Inputs& inputs, const Block& grad_output,
                                          const Workers& workers) const {
    SourceBlocks all;
    if (!parts_) return all;
    const Workspace shared = workers.shared_workspace();
    for (int i = 0; i < selected_cells_; ++i) {
      all.indices[i] = shared.block(indices_[i], outputs_, sizeof(int64_t));
      all.gradients[i] = shared.block(gradients_[i], outputs_, sizeof(double));
    }
    if (argmax_)
      argmax_->run(
          {inputs, shared.block(maxima_, outputs_, bytes_of(problem_.input.dtype)), all.indices[0]},
          workers);
    parts_->for_each(inputs.segments, sources_ ? kMaxExtent : 0, workers,
                     [&](const Box& box, Workspace workspace) {
                       widen_.apply(grad_output.part(box), all.gradients[0].part(box));
                       if (!sources_) return;
                       sources_->run(inputs,
                                     {{all.indices[0].part(box), all.indices[1].part(box)},
                                      {all.gradients[0].part(box), all.gradients[1].part(box)}},
                                     workspace);
                     });
    return all;
  }

  void scatter(const IntervalTree& segments, const SourceBlocks& sources, const Block& dst,
               Workspace workspace) const {
    const Block totals = workspace.block(totals_, dst.box, sizeof(double));
    std::memset(totals.data, 0, volume(dst.box.size) * sizeof(double));
    const RowWalk walk(axis_, sources.indices[0], totals, sizeof(double));
    const int64_t first = dst.box.begin[axis_];
    const int64_t pitch = totals.stride[axis_];
    segments.for_each_meeting(dst.box.range(axis_), [&](int64_t segment, Range rows) {
      for (int i = 0; i < selected_cells_; ++i) {
        walk.each(segment, [&](int64_t from, int64_t to, int64_t bytes) {
          for (int64_t at = 0; at < bytes; at += sizeof(double)) {
            const auto row = read<int64_t>(sources.indices[i].data + from + at);
            if (row < rows.begin || row >= rows.end) continue;
            *reinterpret_cast<double*>(totals.data + (row - first) * pitch + to + at) +=
                read<double>(sources.gradients[i].data + from + at);
          }
        });
      }
    });
    narrow_.apply(totals, dst);
  }

  Box outputs_;
  Map widen_;
  Map narrow_;
  Map mix_;
  // An op has the first two of these, or one of the next two. A blend has three.
  std::optional<SegmentProgram> per_window_;
  std::optional<WeightSums> sums_;
  std::optional<SegmentProgram> argmax_;
  std::optional<QuantileSources> sources_;
  int selected_cells_ = 0;
  std::optional<SegmentParts> parts_;
  // These are shared.
  Buffer nodes_;
  Buffer weights_;
  Buffer maxima_;
  std::array<Buffer, 2> indices_;
  std::array<Buffer, 2> gradients_;
  // Each thread has its own of these.
  Buffer totals_;
  Buffer of_max_;
  Buffer of_average_;
};

}  // namespace

JobPtr make_segment_backward(const Problem& problem, const SegmentLayouts& bounds) {
  return std::make_unique<SegmentBackward>(
      problem, bounds, lower_backward(problem.operation(problem.grad_input.dtype)));
}

}  // namespace ndpool::cpu
