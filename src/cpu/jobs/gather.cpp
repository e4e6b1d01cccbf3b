#include "cpu/jobs/gather.hpp"

#include "cpu/tiles.hpp"

namespace ndpool::cpu {

std::optional<Gather> Gather::make(const Problem& problem) {
  const PassContext context{problem.axes.transposed(), problem.kernels,
                            problem.kernels->winner_gradient()};
  if (problem.grad_input.dtype != DType::float32 || !problem.axes.has_plain_plane() ||
      problem.axes.plane_cells() > int64_t{1} << kKeyIndexBits ||
      !problem.indices.lies_like(problem.grad_output) ||
      !context.is_packed(&problem.grad_output.stride) ||
      !context.is_packed(&problem.grad_input.stride)) {
    return std::nullopt;
  }
  const FloatScope scope;
  PassPtr pass = choose_fused_pass(context);
  // `Pass::cost` counts a cycle for a tap, where a gather takes about two.
  const double scatter_cost = 3 * static_cast<double>(volume(problem.grad_output.size)) +
                              2 * vectors_in(volume(problem.grad_input.size), context.rule->lanes);
  if (!pass || 2 * pass->cost(problem.grad_output.size, problem.grad_input.size) > scatter_cost)
    return std::nullopt;
  return Gather(context, std::move(pass), problem.indices.dtype);
}

Gather::Gather(const PassContext& context, PassPtr pass, DType index_type)
    : transposed_(context.axes), pass_(std::move(pass)), index_scale_(bytes_of(index_type) / 4) {
  TileNeeds needs;
  pass_->add_needs(transposed_.outputs(), needs);
  tile_ = choose_tile(transposed_, needs, *context.rule, [](const Extents&) { return 0; });
}

int64_t Gather::run(const Block& values, const Block& indices, const Block& dst,
                    Scratch scratch) const {
  IndexArray array{values.data, indices.data, index_scale_, 0};
  Block src = values.part(transposed_.reach(dst.box));
  src.indices = &array;
  pass_->run(src, dst, scratch);
  return array.landed;
}

}  // namespace ndpool::cpu
