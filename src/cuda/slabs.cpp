#include "cuda/slabs.hpp"

#include "core/layout.hpp"

namespace ndpool::cuda {
namespace {

constexpr std::pair<Address::Base, Layout Problem::*> kArrays[] = {
    {Address::input, &Problem::input},
    {Address::output, &Problem::output},
    {Address::indices, &Problem::indices},
    {Address::saved_indices, &Problem::indices},
    {Address::grad_output, &Problem::grad_output},
    {Address::grad_input, &Problem::grad_input},
    {Address::where, &Problem::where},
    {Address::weights, &Problem::weights}};

/// The outermost that is long enough, as its slabs are the most contiguous. Else the longest.
std::optional<int> axis_to_cut(const Problem& problem, int64_t parts) {
  std::optional<int> best;
  int64_t most_parts = 1;
  for (const int64_t axis : memory_order(problem.full_layout())) {
    const int64_t possible = std::min(problem.geometry.windows[axis].inputs(), parts);
    if (problem.geometry.pooled[axis] || possible <= most_parts) continue;
    best = static_cast<int>(axis);
    most_parts = possible;
  }
  return best;
}

}  // namespace

std::optional<Cut> cut_into_slabs(const Problem& problem, int64_t parts) {
  // Indices from another base count the planes too.
  if (problem.task == Task::forward_with_indices && problem.spec.index_base != IndexBase::plane)
    return std::nullopt;
  const std::optional<int> axis = axis_to_cut(problem, parts);
  if (!axis) return std::nullopt;
  const int64_t whole = problem.geometry.windows[*axis].inputs();
  const int64_t length = std::max<int64_t>(whole / parts, 1);
  Cut cut{problem, {ceil_div(whole, length), length, whole - length}};
  cut.slab.geometry.windows[*axis] = geometry::Windows::identity(length);
  for (const auto& [base, member] : kArrays) {
    const Layout& layout = problem.*member;
    if (layout.rank() == 0) continue;
    Shape shape = layout.shape();
    shape[*axis] = length;
    if (layout.element_count() > 0) cut.slabs.byte_strides[base] = layout.byte_strides()[*axis];
    cut.slab.*member = Layout::from_byte_strides(layout.dtype(), shape, layout.byte_strides());
  }
  return cut;
}

}  // namespace ndpool::cuda
