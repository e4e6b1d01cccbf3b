#include "cpu/select/quantile_sources.hpp"

#include "cpu/select/radix.hpp"

namespace ndpool::cpu {
namespace {

template <class Key>
int64_t source_of(const WindowKeys<Key>& window, Key wanted) {
  std::uint64_t lowest = UINT64_MAX;  // As an unsigned number, -1 loses to every index.
  int64_t highest = -1;
  const int64_t* index = window.indices;
  for_each_item(window.keys, [&](Key key) {
    const int64_t found = *index++ | -int64_t{key != wanted};
    lowest = std::min<std::uint64_t>(lowest, found);
    highest = std::max(highest, found);
  });
  return window.has_nan ? highest : static_cast<int64_t>(lowest);
}

template <class T>
T& cell_at(const Block& block, int64_t offset) {
  return *reinterpret_cast<T*>(block.data + offset);
}

}  // namespace

QuantileSources::QuantileSources(const SelectionProblem& problem, WorkspaceLayout& layout)
    : selection_(problem.selection),
      tile_(WindowReader::choose_tile(problem, problem.machine.cycles.selection.per_sorted_key)),
      reader_(problem, tile_.size, /*with_indices=*/true, layout),
      spare_(layout.reserve(volume(problem.padded.max_taps()), selection_->key_bytes())) {}

void QuantileSources::run(const Inputs& inputs, const SourceBlocks& blocks,
                          Workspace workspace) const {
  for_each_tile(blocks.indices[0].box, tile_.size, [&](const Box& tile) {
    with_key_type(selection_->key_size, [&]<class Key>() {
      // No float has one byte.
      if constexpr (sizeof(Key) > 1) run_tile<Key>(inputs, blocks, tile, workspace);
    });
  });
}

template <class Key>
void QuantileSources::run_tile(const Inputs& inputs, const SourceBlocks& blocks, const Box& tile,
                               Workspace workspace) const {
  reader_.for_each<Key>(inputs, tile, workspace,
                        [&](const Extents& at, const WindowKeys<Key>& window) {
                          const Block& any = blocks.indices[0];
                          int64_t offset = 0;
                          for (int axis = 0; axis < kAxes; ++axis)
                            offset += (at[axis] - any.box.begin[axis]) * any.stride[axis];
                          auto& lower_index = cell_at<int64_t>(blocks.indices[0], offset) = -1;
                          auto& upper_index = cell_at<int64_t>(blocks.indices[1], offset) = -1;
                          auto& upper_gradient = cell_at<double>(blocks.gradients[1], offset) = 0;
                          const int64_t count = std::ssize(window.keys);
                          if (count < selection_->least_count) return;
                          if (window.has_nan) {
                            lower_index = source_of(window, std::numeric_limits<Key>::min());
                            return;
                          }
                          const std::span keys(workspace.items<Key>(spare_, count), count);
                          std::copy(window.keys.begin(), window.keys.end(), keys.begin());
                          const Ranks ranks = selection_->quantile->ranks(count);
                          const auto [lower, next] = radix_select(keys, ranks.lower);
                          lower_index = source_of(window, lower);
                          if (ranks.upper == ranks.lower || next == lower) return;
                          upper_index = source_of(window, next);
                          auto& gradient = cell_at<double>(blocks.gradients[0], offset);
                          upper_gradient = gradient * ranks.upper_share;
                          gradient *= 1 - ranks.upper_share;
                        });
}

}  // namespace ndpool::cpu
