#include "cpu/jobs/gather.hpp"

#include "cpu/tiles.hpp"

namespace ndpool::cpu {

std::optional<Gather> Gather::make(const Problem& problem, bool reads_buffers) {
  const PassContext context{problem.axes.transposed(), problem.machine,
                            problem.kernels().argmax_gradient()};
  if (problem.grad_input.dtype != DType::float32 || !problem.axes.has_plain_plane() ||
      problem.axes.plane_cells() > int64_t{1} << kKeyIndexBits ||
      !problem.indices.has_strides_of(problem.grad_output) ||
      !context.is_packed(&problem.grad_output.stride) ||
      !context.is_packed(&problem.grad_input.stride)) {
    return std::nullopt;
  }
  const FloatScope scope;
  PassPtr pass = choose_fused_pass(context);
  const auto& cycles = problem.machine->cycles.scatter;
  // A scatter is no algorithm of the registry, so it is never the favoured one.
  const double scatter_cost = problem.machine->weigh(
      std::nullopt, cycles.per_value * static_cast<double>(volume(problem.grad_output.size)) +
                        cycles.clear_per_vector *
                            vectors_in(volume(problem.grad_input.size), context.set->lanes));
  if (!pass ||
      cycles.gather_factor * pass->cost(problem.grad_output.size, problem.grad_input.size) >
          scatter_cost)
    return std::nullopt;
  return Gather(context, std::move(pass), problem.indices.dtype, reads_buffers);
}

Gather::Gather(const PassContext& context, PassPtr pass, DType index_type, bool reads_buffers)
    : transposed_(context.axes), pass_(std::move(pass)), index_scale_(bytes_of(index_type) / 4) {
  TileNeeds needs;
  pass_->add_needs(transposed_.outputs(), needs);
  tile_ = choose_tile(context, needs, [&](const Extents& tile) {
    return reads_buffers ? volume(transposed_.max_reach(tile)) : 0;
  });
  workspace_bytes_ = pass_->lay_out(transposed_.max_reach(tile_), tile_);
}

int64_t Gather::run(const Block& values, const Block& indices, const Block& dst,
                    Workspace workspace) const {
  IndexArray array{values.data, indices.data, index_scale_, 0};
  Block src = values.part(transposed_.reach(dst.box));
  src.indices = &array;
  pass_->run(src, dst, workspace);
  return array.matched;
}

}  // namespace ndpool::cpu
