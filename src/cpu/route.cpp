#include "cpu/route.hpp"

#include "cpu/tiles.hpp"
#include "geometry/region.hpp"
#include "platform/float_scope.hpp"

namespace ndpool::cpu {
namespace {

AxisList pooled_axes(const Axes& axes) {
  AxisList list;
  for (int axis = 0; axis < kAxes; ++axis) {
    if (axes.is_pooled(axis)) list.push_back(axis);
  }
  return list;
}

/// Whether several passes of the fused kernels can make the result, with no step before or after
/// them. They must lose nothing when they store, and only the last one divides. A tile is then
/// never halved, so the window must be modest.
bool may_chain_fused_kernels(const Axes& axes, const Reduction& reduction) {
  constexpr int64_t kMostTaps = 128;
  const Extents taps = axes.max_taps();
  return reduction.fused->slide != nullptr &&
         (reduction.divisors ? reduction.divisors->is_uniform()
                             : reduction.fused != reduction.accumulator) &&
         *std::max_element(taps.begin(), taps.end()) <= kMostTaps &&
         volume(taps) <= kMostTaps * kMostTaps;
}

}  // namespace

Route::Route(const Machine& machine, const Axes& axes, const Reduction& reduction,
             const BlockStrides& strides)
    : axes_(axes.padded()),
      name_(reduction.name),
      accumulator_(reduction.accumulator),
      failure_flags_(reduction.failure_flags),
      agrees_with_fallback_(reduction.agrees_with_fallback) {
  const FloatScope scope;  // The host's modes must not sway the costs, nor trap in them.
  PassContext context{axes_, &machine, accumulator_};
  choose_steps(context, reduction, strides);
  if (axes.has_edges()) {
    stages_input_ = true;
    for (int axis = 0; axis < kAxes; ++axis) has_edges_[axis] = axes.windows[axis].has_edges();
  } else {
    if (reduction.fused != nullptr) try_fused_kernels(context, reduction, strides);
    if (reduction.may_roll) try_rolling(context, reduction, strides);
  }

  passes_->add_needs(axes.outputs(), needs_);
  if (stages_input_) needs_.has_free_halo = {};
  tile_ = choose_tile(context, needs_, [&](const Extents& tile) {
    return std::max(stages_output_ ? volume(tile) : 0, buffered_cells(axes_.max_reach(tile), tile));
  });
  max_input_ = axes_.max_reach(tile_);
  keep_rows_whole(context.set->lanes);
  const int halvings = is_fused_ ? 0 : choose_max_input(machine);
  stages_output_ = stages_output_ || halvings > 0;
  lay_out(axes, reduction, halvings);
}

void Route::choose_steps(const PassContext& context, const Reduction& reduction,
                         const BlockStrides& strides) {
  passes_ = choose_passes(context, pooled_axes(axes_), axes_.inputs());
  // Kernels need one stride between the components of all their blocks, which only staging gives.
  const bool has_components = accumulator_->components > 1;
  stages_input_ = has_components || !reduction.only_copies() || !context.is_packed(strides.src);
  stages_output_ =
      has_components || reduction.store.function != nullptr || !context.is_packed(strides.dst);
}

/// The cycles of the passes that have been chosen, with the load and the store around them.
double Route::unfused_cost(const Machine& machine) const {
  const Extents inputs = axes_.inputs();
  const Extents outputs = axes_.outputs();
  const int64_t mapped =
      (stages_input_ ? volume(inputs) : 0) + (stages_output_ ? volume(outputs) : 0);
  return passes_->cost(inputs, outputs) + machine.cycles.map_per_vector * accumulator_->components *
                                              vectors_in(mapped, accumulator_->lanes);
}

void Route::fuse_into(PassPtr pass) {
  passes_ = std::move(pass);
  stages_input_ = stages_output_ = false;
  is_fused_ = true;
}

void Route::try_rolling(const PassContext& context, const Reduction& reduction,
                        const BlockStrides& strides) {
  const auto is_contiguous = [](const Extents* array, const CellFormat& element) {
    return array == nullptr || (*array)[kChannel - 1] == element.bytes;
  };
  PassPtr rolling = make_rolling_pass(context, pooled_axes(axes_), reduction.load, reduction.store);
  if (rolling && is_contiguous(strides.src, reduction.load.src) &&
      is_contiguous(strides.dst, reduction.store.dst) &&
      rolling->cost(axes_.inputs(), axes_.outputs()) < unfused_cost(*context.machine)) {
    fuse_into(std::move(rolling));
  }
}

void Route::try_fused_kernels(PassContext& context, const Reduction& reduction,
                              const BlockStrides& strides) {
  const Extents inputs = axes_.inputs();
  const Extents outputs = axes_.outputs();
  PassContext direct{axes_, context.machine, reduction.fused};
  direct.requantization = reduction.store.requantization;
  const bool are_chained = may_chain_fused_kernels(axes_, reduction);
  if (const auto& divisors = reduction.divisors) {
    const bool has_one_divisor =
        reduction.divides_on_load || are_chained ||
        (reduction.fused != reduction.accumulator && divisors->is_uniform());
    direct.divisor = has_one_divisor ? Divisor::constant : divisors->kind();
    direct.divisor_constant =
        has_one_divisor ? divisors->of_first_window() : static_cast<float>(divisors->constant());
  }
  const PassPtr fused =
      are_chained ? choose_passes(direct, pooled_axes(axes_), inputs) : choose_fused_pass(direct);
  if (!fused || !direct.is_packed(strides.src) || !direct.is_packed(strides.dst)) return;
  const Costs& cycles = context.machine->cycles;
  // A gradient's source can be much smaller than its result, so dividing on load may cost less than
  // dividing in a fused kernel.
  const double division =
      reduction.divides_on_load
          ? cycles.divide_per_vector * vectors_in(volume(outputs), context.set->lanes)
          : 0;
  const bool converts = reduction.load.function != nullptr && !reduction.needs_fused &&
                        reduction.fused != reduction.accumulator;
  const double cost = fused->cost(inputs, outputs);
  if ((converts ? context.machine->weigh_converting(cost) : cost) + division >
      unfused_cost(*context.machine)) {
    return;
  }
  context = direct;
  fuse_into(fused);
  if (!reduction.fused_name.empty()) name_ = reduction.fused_name;
  if (reduction.store_indices) index_scale_ = reduction.store_indices->dst.bytes / 4;
}

int64_t Route::buffered_cells(const Extents& src, const Extents& dst) const {
  return std::max(stages_input_ ? volume(src) : 0, passes_->buffered_cells(src, dst));
}

void Route::keep_rows_whole(int64_t lanes) {
  constexpr int64_t kMostSpareVectors = 4;
  for (int axis = kChannel - 1; axis >= 0; --axis) {
    const geometry::Windows& windows = axes_.windows[axis];
    if (has_edges_[axis] || tile_[axis] != windows.outputs()) return;
    const geometry::Range reach = windows.reach({0, windows.outputs()});
    const int64_t spare = windows.inputs() - reach.end;
    if (reach.begin > 0 || reach.size() == 0) return;
    if (saturating_product(spare, volume(max_input_, axis + 1)) > kMostSpareVectors * lanes) return;
    takes_whole_axis_[axis] = spare > 0;
    max_input_[axis] = windows.inputs();
  }
}

int Route::choose_max_input(const Machine& machine) {
  const int64_t budget =
      machine.cache.buffers_of_long_rows / format_of(*accumulator_).total_bytes();
  const int64_t least_run = 8 * int64_t{accumulator_->lanes};
  const auto buffered = [&](const Extents& input) { return buffered_cells(input, tile_); };
  int halvings = 0;
  for (int axis = 0; axis < kChannel; ++axis) {
    // Each half computes a full tile of outputs, so halving pays only while the input is several
    // times as long as the tile.
    while (buffered(max_input_) > budget && !needs_.whole_windows[axis] &&
           max_input_[axis] > (tile_[axis] == 1 ? 1 : 4 * tile_[axis])) {
      Extents half = max_input_;
      half[axis] = ceil_div(half[axis], 2);
      // Rows of a few cells would be loaded one at a time.
      if (buffered(half) == buffered(max_input_) || volume(half, axis) < least_run) break;
      max_input_ = half;
      ++halvings;
    }
  }
  return halvings;
}

void Route::lay_out(const Axes& axes, const Reduction& reduction, int halvings) {
  const int64_t cell = accumulator_->cell_bytes;
  WorkspaceLayout layout(passes_->lay_out(max_input_, tile_));
  if (stages_input_) staged_input_ = layout.reserve(volume(max_input_), cell);
  if (stages_output_) staged_output_ = layout.reserve(volume(tile_), cell);
  for (int i = 0; i < halvings; ++i) halves_.push_back(layout.reserve(volume(tile_), cell));
  if (!is_fused_) component_stride_ = layout.repeat_from(0, accumulator_->components);
  if (stages_input_) load_.emplace(reduction, axes, max_input_, layout);
  if (stages_output_) store_ = Store(reduction, tile_, layout);
  workspace_bytes_ = layout.bytes();
}

Block Route::cells_in(const Buffer& buffer, const Box& box, Workspace workspace) const {
  Block block = workspace.block(buffer, box, accumulator_->cell_bytes);
  block.component_stride = component_stride_;
  return block;
}

void Route::run(const Inputs& src, const Block& dst, const Block& indices, const Block& counts,
                Workspace workspace) const {
  bool is_one_tile = true;
  for (int axis = 0; axis < kAxes; ++axis)
    is_one_tile &= dst.box.size[axis] > 0 && dst.box.size[axis] <= tile_[axis];
  if (is_one_tile) return run_tile(src, dst, indices, counts, workspace);
  for_each_tile(dst.box, tile_, [&](const Box& tile) {
    run_tile(src, dst.part(tile), indices, counts, workspace);
  });
}

void Route::run_tile(const Inputs& src, const Block& dst, const Block& indices, const Block& counts,
                     Workspace workspace) const {
  Box reach = axes_.reach(dst.box);
  for (int axis = 0; axis < kChannel; ++axis) {
    if (takes_whole_axis_[axis] && dst.box.size[axis] == tile_[axis] && dst.box.begin[axis] == 0) {
      const auto [begin, end] = src.elements.box.range(axis);
      if (begin == 0) reach.set(axis, {0, std::min(end, axes_.windows[axis].inputs())});
    }
  }
  if (stages_output_) {
    const Block cells = cells_in(staged_output_, dst.box, workspace);
    reduce(src, reach, cells, workspace);
    store_.run(cells, dst, indices, counts, workspace);
  } else if (index_scale_ != 0) {
    IndexArray array{dst.data, indices.part(dst.box).data, index_scale_, 0};
    Block values = dst;
    values.indices = &array;
    reduce(src, reach, values, workspace);
  } else {
    reduce(src, reach, dst, workspace);
  }
}

void Route::accumulate(const Inputs& src, const Block& cells, Workspace workspace) const {
  Box held = src.elements.box;
  for (int axis = 0; axis < kAxes; ++axis) {
    if (has_edges_[axis]) held.set(axis, {0, axes_.windows[axis].inputs()});
  }
  for_each_tile(cells.box, tile_, [&](const Box& tile) {
    const Box piece = intersection(axes_.reach(tile), held);
    if (!stages_output_) return reduce(src, piece, cells.part(tile), workspace);
    const Block staged = cells_in(staged_output_, tile, workspace);
    reduce(src, piece, staged, workspace);
    Map::copy(format_of(*accumulator_)).apply(staged, cells.part(tile));
  });
}

void Route::reduce(const Inputs& src, const Box& reach, const Block& cells, Workspace workspace,
                   int depth) const {
  const bool is_halved = !halves_.empty();
  // Dilation and padding can leave most of a huge window's reach without a tap.
  for (int axis = 0; axis < kChannel && is_halved; ++axis) {
    if (axes_.is_pooled(axis) &&
        !geometry::may_read(axes_.windows[axis], cells.box.range(axis), reach.range(axis))) {
      return fill_identity(*accumulator_, cells.data, volume(cells.box.size), component_stride_);
    }
  }
  for (int axis = 0; axis < kChannel && is_halved; ++axis) {
    if (reach.size[axis] <= max_input_[axis]) continue;
    if (depth == std::ssize(halves_)) throw WorkspaceOverrun();
    const auto [begin, end] = reach.range(axis);
    Box half = reach;
    half.set(axis, {begin, begin + (end - begin) / 2});
    reduce(src, half, cells, workspace, depth);
    check_cancellation();
    const Block others = cells_in(halves_[depth], cells.box, workspace);
    half.set(axis, {half.range(axis).end, end});
    reduce(src, half, others, workspace, depth + 1);
    return merge_cells(*accumulator_, cells.data, others.data, cells.data, volume(cells.box.size),
                       component_stride_);
  }

  if (!load_) return passes_->run(src.elements.part(reach), cells, workspace);
  const Block staged = cells_in(staged_input_, reach, workspace);
  load_->run(src, staged, workspace);
  passes_->run(staged, cells, workspace);
}

std::string Route::describe() const {
  return concat(stages_input_ ? "load, " : "", passes_->describe(), stages_output_ ? ", store" : "",
                " in ", name_);
}

}  // namespace ndpool::cpu
