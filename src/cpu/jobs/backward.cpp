// Gradients from the input. A tile of the gradient is computed from the outputs whose windows meet
// it; what those need of the forward pass is computed again, into scratch memory.
#include <optional>

#include "cpu/jobs/blend.hpp"
#include "cpu/jobs/job.hpp"
#include "cpu/jobs/scatter.hpp"
#include "cpu/pooling.hpp"

namespace ndpool::cpu {
namespace {

/// Whole `piece`s, enough of them to be longer than a window. Otherwise each of a window's many
/// tiles would pool all of it again.
Extents tile_for_recomputing(const Axes& axes, Extents piece) {
  for (int axis = 0; axis < kAxes; ++axis) {
    const geometry::Windows& windows = axes.windows[axis];
    const int64_t wanted = std::min(windows.inputs(), 2 * windows.max_reach(1) - 1);
    piece[axis] = std::min(windows.inputs(), round_up(wanted, piece[axis]));
  }
  return piece;
}

/// Sum and average: a fold of the output's gradient over the transposed windows.
class SpreadGradient final : public Job {
 public:
  SpreadGradient(const Problem& problem, const Cookbook& cookbook)
      : Job(problem),
        spread_(*problem.kernels, problem.axes.transposed(),
                cookbook.spread(problem.spec.op == Op::avg, problem.grad_input.dtype),
                {&problem.grad_output.stride, &problem.grad_input.stride}) {
    tiling_ = {problem.grad_input.size, spread_.tile(), problem.bytes()};
  }

  void run(const Buffers& buffers, const Workers& workers) const override {
    const Block grad_output = problem_.grad_output.at(buffers.grad_output);
    const Block grad_input = problem_.grad_input.at(buffers.grad_input);
    workers.for_each(tiling_, [&](const Box& tile, Scratch scratch) {
      spread_.run(grad_output, grad_input.part(tile), scratch);
    });
  }

  [[nodiscard]] int64_t scratch_bytes() const override { return spread_.scratch_bytes(); }
  [[nodiscard]] std::string describe() const override { return spread_.describe(); }

 private:
  Pooling spread_;
};

/// Max, min and blend: find the winners and scatter to them. Blend mixes in the average's gradient.
class WinnerGradient final : public Job {
 public:
  WinnerGradient(const Problem& problem, const Cookbook& cookbook)
      : Job(problem),
        transposed_(problem.axes.transposed()),
        index_type_(problem.axes.plane_cells() <= INT32_MAX ? DType::int32 : DType::int64),
        winners_(*problem.kernels, problem.axes, cookbook.extreme_with_indices(index_type_, true),
                 {&problem.input.stride}),
        scatter_(problem, Scatter::Mode::add, Scatter::Search::windows, problem.grad_input.dtype,
                 index_type_, problem.spec.op == Op::blend ? nullptr : &problem.grad_input),
        mix_(blend_map(problem, problem.grad_input.dtype)),
        tile_(tile_for_recomputing(problem.axes, scatter_.band())) {
    if (problem.spec.op == Op::blend) {
      spread_.emplace(*problem.kernels, transposed_,
                      cookbook.spread(true, wide_type(problem.grad_input.dtype)),
                      BlockStrides{&problem.grad_output.stride});
    }
    tiling_ = {problem.grad_input.size, tile_, 2 * problem.bytes()};
  }

  void run(const Buffers& buffers, const Workers& workers) const override {
    const Block input = problem_.input.at(buffers.input);
    const Block grad_output = problem_.grad_output.at(buffers.grad_output);
    const Block grad_input = problem_.grad_input.at(buffers.grad_input);
    workers.for_each(tiling_, [&](const Box& tile, Scratch scratch) {
      const Block indices = scratch.take(transposed_.reach(tile), bytes_of(index_type_));
      find_winners(input, indices, scratch);
      if (!spread_) {
        scatter_.run(grad_output, indices, grad_input.part(tile), scratch);
        return;
      }
      for_each_tile(tile, scatter_.band(), [&](const Box& band) {
        Scratch rest = scratch;
        const Block of_max = rest.take(band, mix_.src_bytes);
        const Block of_average = rest.take(band, mix_.src_bytes);
        scatter_.run(grad_output, indices, of_max, rest);
        spread_->run(grad_output, of_average, rest);
        mix_.apply(of_max, grad_input.part(band), SideOperand::of(of_average));
      });
    });
  }

  [[nodiscard]] int64_t scratch_bytes() const override {
    int64_t bytes = scatter_.scratch_bytes();
    if (spread_) {
      bytes = 2 * Scratch::cost(volume(scatter_.band()), mix_.src_bytes) +
              std::max(bytes, spread_->scratch_bytes());
    }
    const int64_t outputs = volume(transposed_.max_reach(tile_));
    return Scratch::cost(outputs, bytes_of(index_type_)) +
           std::max(bytes, 2 * Scratch::cost(volume(winners_.tile()), sizeof(int64_t)) +
                               winners_.scratch_bytes());
  }

  [[nodiscard]] std::string describe() const override {
    return concat(winners_.describe(), "; scatter", spread_ ? "; " + spread_->describe() : "");
  }

 private:
  /// A piece at a time, as the values that come with them are not wanted.
  void find_winners(const Block& input, const Block& indices, Scratch scratch) const {
    const int64_t index_bytes = bytes_of(index_type_);
    for_each_tile(indices.box, winners_.tile(), [&](const Box& piece) {
      Scratch rest = scratch;
      const Block values = rest.take(piece, bytes_of(problem_.input.dtype));
      const Block found = rest.take(piece, index_bytes);
      winners_.run(input, values, rest, found);
      Map{nullptr, index_bytes, index_bytes}.apply(found, indices.part(piece));
    });
  }

  Axes transposed_;
  DType index_type_;
  Pooling winners_;
  Scatter scatter_;
  std::optional<Pooling> spread_;
  Map mix_;
  Extents tile_;
};

/// With S a window's sum of |x|^p, the gradient at x is sign(x) |x|^(p-1) times the sum of
/// g * S^(1/p - 1) over the windows that hold x. All of it is done in scaled cells.
class LpGradient final : public Job {
 public:
  LpGradient(const Problem& problem, const Cookbook& cookbook)
      : Job(problem),
        transposed_(problem.axes.transposed()),
        sums_(*problem.kernels, problem.axes, cookbook.power_sums(), {&problem.input.stride}),
        spread_(*problem.kernels, transposed_, cookbook.scaled_sums(), {}),
        tile_(tile_for_recomputing(problem.axes, spread_.tile())) {
    const TypeMaps& maps = *problem.kernels->maps(problem.grad_input.dtype);
    const int64_t element = bytes_of(problem.grad_input.dtype);
    widen_ = {maps.to_f64, element, sizeof(double)};
    weigh_ = {maps.power_weight, kScaledBytes, kScaledBytes, cookbook.power()};
    finish_ = {maps.power_gradient, kScaledBytes, element, cookbook.power()};
    tiling_ = {problem.grad_input.size, tile_, saturating_product(16, problem.bytes())};
  }

  void run(const Buffers& buffers, const Workers& workers) const override {
    const Block input = problem_.input.at(buffers.input);
    const Block grad_output = problem_.grad_output.at(buffers.grad_output);
    const Block grad_input = problem_.grad_input.at(buffers.grad_input);
    workers.for_each(tiling_, [&](const Box& tile, Scratch scratch) {
      const Block weights = scratch.take(transposed_.reach(tile), kScaledBytes);
      sums_.run(input, weights, scratch);
      apply_beside(weigh_, weights, weights, grad_output, scratch);
      for_each_tile(tile, spread_.tile(), [&](const Box& piece) {
        Scratch rest = scratch;
        const Block totals = rest.take(piece, kScaledBytes);
        spread_.run(weights, totals, rest);
        apply_beside(finish_, totals, grad_input.part(piece), input, rest);
      });
    });
  }

  [[nodiscard]] int64_t scratch_bytes() const override {
    const int64_t outputs = volume(transposed_.max_reach(tile_));
    const int64_t piece = volume(spread_.tile());
    const int64_t per_piece =
        Scratch::cost(piece, kScaledBytes) +
        std::max(spread_.scratch_bytes(), Scratch::cost(piece, sizeof(double)));
    return Scratch::cost(outputs, kScaledBytes) +
           std::max({sums_.scratch_bytes(), Scratch::cost(outputs, sizeof(double)), per_piece});
  }

  [[nodiscard]] std::string describe() const override {
    return sums_.describe() + "; " + spread_.describe();
  }

 private:
  static constexpr int64_t kScaledBytes = 2 * sizeof(double);

  /// Applies `map` with the matching cells of `array`, as doubles, for its side operand.
  void apply_beside(const Map& map, const Block& src, const Block& dst, const Block& array,
                    Scratch scratch) const {
    const Block side = scratch.take(src.box, sizeof(double));
    widen_.apply(array.part(src.box), side);
    map.apply(src, dst, SideOperand::of(side));
  }

  Axes transposed_;
  Pooling sums_;
  Pooling spread_;
  Extents tile_;
  Map widen_;
  Map weigh_;
  Map finish_;
};

}  // namespace

JobPtr make_backward(const Problem& problem) {
  const Cookbook cookbook(*problem.kernels, problem.axes, problem.spec, problem.grad_input.dtype);
  switch (problem.spec.op) {
    case Op::avg:
    case Op::sum: return std::make_unique<SpreadGradient>(problem, cookbook);
    case Op::lp: return std::make_unique<LpGradient>(problem, cookbook);
    default: return std::make_unique<WinnerGradient>(problem, cookbook);
  }
}

}  // namespace ndpool::cpu
