// The method that takes any windows, and the place to start reading: it copies each window's valid
// keys, and selects among them or sorts them. The other methods give the same, faster.
#include "cpu/select/key_store.hpp"
#include "cpu/select/radix.hpp"
#include "cpu/select/window_reader.hpp"

namespace ndpool::cpu {
namespace {

template <class Key>
Key commonest(std::span<Key> sorted) {
  Key best = sorted[0];
  Key previous = best;
  int64_t run = 0;
  int64_t longest = 0;
  for_each_item(sorted, [&](Key key) {
    run = key == previous ? run + 1 : 1;
    best = run > longest ? key : best;
    longest = std::max(longest, run);
    previous = key;
  });
  return best;
}

template <class Key>
class PerWindow final : public Method {
 public:
  PerWindow(const SelectionProblem& problem, const Extents& tile, WorkspaceLayout& layout)
      : quantile_(problem.selection->quantile),
        reader_(problem, tile, /*with_indices=*/false, layout),
        store_(problem, tile, layout) {
    if (!quantile_) spare_ = layout.reserve(volume(problem.padded.max_taps()), sizeof(Key));
  }

  void run(const Inputs& inputs, const Block& dst, Workspace workspace) const override {
    const PickedKeys picked = store_.keys(dst.box, workspace);
    int64_t number = 0;
    reader_.for_each<Key>(inputs, dst.box, workspace,
                          [&](const Extents& /*position*/, const WindowKeys<Key>& window) {
                            picked.put(number++, pick(window, workspace));
                          });
    store_.run(dst, workspace);
  }

 private:
  [[nodiscard]] Picked pick(const WindowKeys<Key>& window, Workspace workspace) const {
    constexpr Key kNanKey = std::numeric_limits<Key>::min();
    const int64_t count = std::ssize(window.keys);
    if (count == 0 || window.has_nan) return {kNanKey, kNanKey, count};
    if (quantile_) {
      const Ranks ranks = quantile_->ranks(count);
      const auto [lower, next] = radix_select(window.keys, ranks.lower);
      return {lower, ranks.upper == ranks.lower ? lower : next, count};
    }
    radix_sort(window.keys, workspace.items<Key>(spare_, count));
    const Key mode = commonest(window.keys);
    return {mode, mode, count};
  }

  std::optional<Quantile> quantile_;
  WindowReader reader_;
  PickedStore store_;
  Buffer spare_;
};

}  // namespace

void offer_per_window(const SelectionProblem& problem, std::vector<Candidate>& candidates) {
  const auto& cycles = problem.machine.cycles.selection;
  const CostedTile tile = WindowReader::choose_tile(
      problem, problem.selection->quantile ? cycles.per_selected_key : cycles.per_sorted_key);
  candidates.push_back({"per window", tile, [&problem, tile](WorkspaceLayout& layout) {
                          return with_key_type(problem.selection->key_size, [&]<class Key>() {
                            return MethodPtr(
                                std::make_unique<PerWindow<Key>>(problem, tile.size, layout));
                          });
                        }});
}

}  // namespace ndpool::cpu
