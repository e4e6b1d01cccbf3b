#include "cpu/route.hpp"

#include "cpu/float_scope.hpp"
#include "cpu/tiles.hpp"
#include "geometry/region.hpp"

namespace ndpool::cpu {

namespace {

AxisList pooled_axes(const Axes& axes) {
  AxisList list;
  for (int axis = 0; axis < kAxes; ++axis) {
    if (axes.is_pooled(axis)) list.push_back(axis);
  }
  return list;
}

/// Whether several passes can make an average with no step after them. A tile is then never halved,
/// so the window must be modest.
bool may_divide_in_last_pass(const Axes& axes, const Recipe& recipe) {
  const Extents taps = axes.max_taps();
  return recipe.fused == recipe.reducer && recipe.divisors && recipe.divisors->is_uniform() &&
         *std::max_element(taps.begin(), taps.end()) <= 128 && volume(taps) <= 128 * 128;
}

}  // namespace

Route::Route(const Kernels& kernels, const Axes& axes, const Recipe& recipe,
             const BlockStrides& strides)
    : axes_(axes), recipe_(recipe) {
  const FloatScope scope;  // The host's modes must not sway the costs, nor trap in them.
  PassContext context{axes, &kernels, recipe.reducer};
  choose_passes_for(context, strides);

  passes_->add_needs(axes.outputs(), needs_);
  if (stages_input_) needs_.has_free_halo = {};
  tile_ = choose_tile(axes, needs_, *context.rule, [&](const Extents& tile) {
    return std::max(stages_output_ ? volume(tile) : 0, buffered_cells(axes.max_reach(tile), tile));
  });
  chunk_ = axes_.max_reach(tile_);
  const int halvings = is_fused_ ? 0 : choose_chunk();
  is_chunked_ = halvings > 0;
  stages_output_ = stages_output_ || is_chunked_;

  const int64_t cell = recipe.reducer->cell_bytes;
  scratch_bytes_ = passes_->scratch_bytes(chunk_, tile_);
  if (stages_input_) scratch_bytes_ += Scratch::cost(volume(chunk_), cell);
  if (stages_output_) {
    scratch_bytes_ +=
        checked(Int128{halvings + 1} * Scratch::cost(volume(tile_), cell), "the workspace");
  }
  if (recipe_.divisors)
    scratch_bytes_ += recipe_.divisors->scratch_bytes(recipe.divides_on_read ? chunk_ : tile_);
}

void Route::choose_passes_for(PassContext& context, const BlockStrides& strides) {
  const AxisList pooled = pooled_axes(axes_);
  const Extents inputs = axes_.inputs();
  const Extents outputs = axes_.outputs();
  passes_ = choose_passes(context, pooled, inputs);
  stages_input_ = recipe_.read.kernel != nullptr || !context.is_packed(strides.src);
  stages_output_ = recipe_.write.kernel != nullptr || !context.is_packed(strides.dst);
  if (recipe_.fused == nullptr) return;

  PassContext direct{axes_, context.kernels, recipe_.fused};
  const bool divides_last = may_divide_in_last_pass(axes_, recipe_);
  if (recipe_.divides_on_read || divides_last) {
    direct.divisor_constant = recipe_.divisors->of_first_window();
  } else if (recipe_.divisors) {
    direct.divisor = recipe_.divisors->rule();
    direct.divisor_constant = static_cast<float>(recipe_.divisors->constant());
  }
  const PassPtr fused =
      divides_last ? choose_passes(direct, pooled, inputs) : choose_fused_pass(direct);
  if (!fused || !direct.is_packed(strides.src) || !direct.is_packed(strides.dst)) return;
  constexpr double kMapCyclesPerVector = 3;
  const int64_t mapped =
      (stages_input_ ? volume(inputs) : 0) + (stages_output_ ? volume(outputs) : 0);
  const double separate_cost = passes_->cost(inputs, outputs) +
                               kMapCyclesPerVector * vectors_in(mapped, context.rule->lanes);
  // A gradient's source may be so much the smaller that dividing it first is cheaper.
  const double division =
      recipe_.divides_on_read ? vectors_in(volume(outputs), context.rule->lanes) / 2 : 0;
  if (fused->cost(inputs, outputs) + division > separate_cost) return;
  context = direct;
  passes_ = fused;
  stages_input_ = stages_output_ = false;
  recipe_.divisors.reset();
  is_fused_ = true;
}

int64_t Route::buffered_cells(const Extents& src, const Extents& dst) const {
  return std::max(stages_input_ ? volume(src) : 0, passes_->buffered_cells(src, dst));
}

int Route::choose_chunk() {
  constexpr int64_t kBudgetBytes = 128 << 10;
  const auto buffered = [&](const Extents& chunk) { return buffered_cells(chunk, tile_); };
  int halvings = 0;
  for (int axis = 0; axis < kChannel; ++axis) {
    // Each half yields a whole tile, so halving pays only while the input is much the longer.
    while (buffered(chunk_) > kBudgetBytes / recipe_.reducer->cell_bytes && can_cut(axis) &&
           chunk_[axis] > (tile_[axis] == 1 ? 1 : 4 * tile_[axis])) {
      Extents half = chunk_;
      half[axis] = ceil_div(half[axis], 2);
      if (buffered(half) == buffered(chunk_)) break;
      chunk_ = half;
      ++halvings;
    }
  }
  return halvings;
}

void Route::run(const Block& src, const Block& dst, const Block& indices, Scratch scratch) const {
  bool is_one_tile = true;
  for (int axis = 0; axis < kAxes; ++axis)
    is_one_tile &= dst.box.size[axis] > 0 && dst.box.size[axis] <= tile_[axis];
  if (is_one_tile) return run_tile(src, dst, indices, scratch);
  for_each_tile(dst.box, tile_,
                [&](const Box& tile) { run_tile(src, dst.part(tile), indices, scratch); });
}

void Route::run_tile(const Block& inputs, const Block& dst, const Block& indices,
                     Scratch scratch) const {
  const Block src = inputs.part(axes_.reach(dst.box));
  if (!stages_output_) {
    if (!recipe_.write_indices) return reduce(src, dst, scratch);
    IndexArray array{dst.data, indices.part(dst.box).data, recipe_.write_indices->dst_bytes / 4, 0};
    Block values = dst;
    values.indices = &array;
    return reduce(src, values, scratch);
  }
  const Block cells = scratch.take(dst.box, recipe_.reducer->cell_bytes);
  reduce(src, cells, scratch);
  write(cells, dst, indices, scratch);
}

void Route::combine(const Block& cells, const Block& others) const {
  const std::array<int64_t, 2> both{0, others.data - cells.data};
  recipe_.reducer->slide(
      {cells.data, cells.data, {1, 0, 0}, volume(cells.box.size), both.data(), 2});
}

void Route::write(const Block& cells, const Block& dst, const Block& indices,
                  Scratch scratch) const {
  const bool divides = recipe_.divisors && !recipe_.divides_on_read;
  recipe_.write.apply(cells, dst,
                      divides ? recipe_.divisors->tabulate(dst.box, scratch) : SideOperand{});
  if (recipe_.write_indices) recipe_.write_indices->apply(cells, indices.part(dst.box));
}

void Route::reduce(const Block& src, const Block& cells, Scratch scratch) const {
  // Dilation and padding can leave most of a huge window's reach without a tap.
  for (int axis = 0; axis < kChannel && is_chunked_; ++axis) {
    if (axes_.is_pooled(axis) &&
        !geometry::may_read(axes_.windows[axis], cells.box.range(axis), src.box.range(axis))) {
      return recipe_.reducer->fill_identity(cells.data, volume(cells.box.size));
    }
  }
  for (int axis = 0; axis < kChannel && is_chunked_; ++axis) {
    if (src.box.size[axis] <= chunk_[axis]) continue;
    const auto [begin, end] = src.box.range(axis);
    Box half = src.box;
    half.set(axis, {begin, begin + (end - begin) / 2});
    reduce(src.part(half), cells, scratch);
    check_cancellation();
    const Block others = scratch.take(cells.box, recipe_.reducer->cell_bytes);
    half.set(axis, {half.range(axis).end, end});
    reduce(src.part(half), others, scratch);
    combine(cells, others);
    return;
  }

  if (!stages_input_) return passes_->run(src, cells, scratch);
  const Block staged = scratch.take(src.box, recipe_.reducer->cell_bytes);
  SideOperand side;
  if (recipe_.write_indices) side = SideOperand::indices(axes_, src.box);
  if (recipe_.divides_on_read) side = recipe_.divisors->tabulate(src.box, scratch);
  recipe_.read.apply(src, staged, side);
  passes_->run(staged, cells, scratch);
}

std::string Route::describe() const {
  return concat(stages_input_ ? "read, " : "", passes_->describe(), stages_output_ ? ", write" : "",
                " in ", recipe_.name);
}

}  // namespace ndpool::cpu
