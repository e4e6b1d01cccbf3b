// The gradient from tap numbers where channels fill a vector and windows are small. It reads the
// numbers as they are, a line of the gradient at a time, through tables that link each input
// position to the windows that hold it.
#include "cpu/jobs/tap_numbers.hpp"
#include "cpu/map.hpp"
#include "cpu/tiles.hpp"

namespace ndpool::cpu {
namespace {

constexpr int kLineAxis = kChannel - 1;
constexpr int64_t kStorePrefetchBytes = 4 << 10;
/// The table of a line stays within the first-level cache.
constexpr int64_t kMostLinksInLine = 1024;

class TapGather final : public Job {
 public:
  TapGather(const Problem& problem, TapGatherFn kernel)
      : Job(problem),
        kernel_(kernel),
        transposed_(problem.axes.transposed()),
        pitches_(tap_number_pitches(problem.axes)),
        element_bytes_(bytes_of(problem.grad_input.dtype)),
        stages_gradients_(problem.grad_output.stride[kChannel] != element_bytes_) {
    const Extents tile = choose_tile_of_lines();
    WorkspaceLayout layout;
    for (int axis = 0; axis < kChannel; ++axis) {
      most_links_[axis] = std::max<int64_t>(transposed_.windows[axis].max_taps(), 1);
      links_[axis] = layout.reserve(tile[axis] * most_links_[axis], sizeof(TapLink));
      counts_[axis] = layout.reserve(tile[axis], sizeof(std::int32_t));
    }
    rows_ = layout.reserve(volume(most_links_, 0, kLineAxis), sizeof(TapLink));
    if (stages_gradients_)
      gradients_ = layout.reserve(volume(transposed_.max_reach(tile)), element_bytes_);
    tiling_ = {problem.grad_input.size, tile, problem.bytes()};
    workspace_bytes_ = layout.bytes();
  }

  void run(const Buffers& buffers, const Workers& workers) const override {
    const Block numbers = problem_.tap_numbers.at(buffers.saved_indices);
    const Block grad_output = problem_.grad_output.at(buffers.grad_output);
    const Block grad_input = problem_.grad_input.at(buffers.grad_input);
    workers.for_each(tiling_, [&](const Box& tile, Workspace workspace) {
      const Box windows = transposed_.reach(tile);
      Block gradients = grad_output.part(windows);
      if (stages_gradients_) {
        gradients = workspace.block(gradients_, windows, element_bytes_);
        Map::copy({element_bytes_}).apply(grad_output.part(windows), gradients);
      }
      run_tile(gradients, numbers.part(windows), grad_input.part(tile), workspace);
    });
  }

  [[nodiscard]] std::string describe() const override { return "gather by tap numbers"; }

 private:
  /// For each of a tile's positions on one axis, `most_links_` places and how many are in use.
  struct Table {
    TapLink* links;
    std::int32_t* counts;
  };

  [[nodiscard]] Extents choose_tile_of_lines() const {
    const PassContext context{transposed_, problem_.machine, problem_.kernels().argmax_gradient()};
    TileNeeds needs;
    needs.least[kChannel] = problem_.grad_input.size[kChannel];
    Extents tile = choose_tile(context, needs, [&](const Extents& size) {
      return stages_gradients_ ? volume(transposed_.max_reach(size)) : 0;
    });
    tile[kChannel] = needs.least[kChannel];
    const int64_t links = std::max<int64_t>(transposed_.windows[kLineAxis].max_taps(), 1);
    tile[kLineAxis] = std::min(tile[kLineAxis], ceil_div(kMostLinksInLine, links));
    return tile;
  }

  [[nodiscard]] Table tabulate(int axis, const Block& gradients, const Block& numbers,
                               geometry::Range cells, Workspace workspace) const {
    const geometry::Windows& windows = problem_.axes.windows[axis];
    const Table table{workspace.items<TapLink>(links_[axis], cells.size() * most_links_[axis]),
                      workspace.items<std::int32_t>(counts_[axis], cells.size())};
    std::fill_n(table.counts, cells.size(), 0);
    for (int64_t window = 0; window < numbers.box.size[axis]; ++window) {
      const Taps taps = windows.taps(numbers.box.begin[axis] + window);
      for (int64_t tap = 0; tap < taps.count; ++tap) {
        const int64_t cell = taps.first + tap * windows.step() - cells.begin;
        if (cell < 0 || cell >= cells.size()) continue;
        table.links[cell * most_links_[axis] + table.counts[cell]++] = {
            window * gradients.stride[axis], window * numbers.stride[axis],
            static_cast<std::int32_t>(tap * pitches_[axis])};
      }
    }
    return table;
  }

  void run_tile(const Block& gradients, const Block& numbers, const Block& dst,
                Workspace workspace) const {
    std::array<Table, kChannel> tables{};
    for (int axis = 0; axis < kChannel; ++axis)
      tables[axis] = tabulate(axis, gradients, numbers, dst.box.range(axis), workspace);
    TapGatherArgs args{.gradients = gradients.data,
                       .numbers = numbers.data,
                       .dst = dst.data,
                       .dst_stride = dst.stride[kLineAxis],
                       .positions = dst.box.size[kLineAxis],
                       .channels = dst.box.size[kChannel],
                       .rows = nullptr,
                       .row_count = 0,
                       .columns = tables[kLineAxis].links,
                       .column_counts = tables[kLineAxis].counts,
                       .most_columns = most_links_[kLineAxis],
                       .prefetch = dst.is_cold ? kStorePrefetchBytes : 0};
    auto* const rows = workspace.items<TapLink>(rows_, volume(most_links_, 0, kLineAxis));
    Extents line = filled(1);
    line[kLineAxis] = args.positions;
    line[kChannel] = args.channels;
    for_each_tile(dst.box, line, [&](const Box& box) {
      // The rows of windows that hold the line are every combination of its links on the outer
      // axes.
      rows[0] = {};
      int64_t count = 1;
      for (int axis = 0; axis < kLineAxis; ++axis) {
        const int64_t cell = box.begin[axis] - dst.box.begin[axis];
        const TapLink* const links = tables[axis].links + cell * most_links_[axis];
        const int64_t each = tables[axis].counts[cell];
        for (int64_t row = count - 1; row >= 0; --row) {
          const TapLink outer = rows[row];
          for (int64_t i = 0; i < each; ++i) {
            rows[row * each + i] = {outer.gradient + links[i].gradient,
                                    outer.number + links[i].number, outer.tap + links[i].tap};
          }
        }
        count *= each;
      }
      args.rows = rows;
      args.row_count = count;
      args.dst = dst.part(box).data;
      kernel_(args);
    });
  }

  TapGatherFn kernel_;
  Axes transposed_;
  Extents pitches_;
  int64_t element_bytes_;
  bool stages_gradients_;
  Extents most_links_ = filled(1);
  std::array<Buffer, kChannel> links_{};
  std::array<Buffer, kChannel> counts_{};
  Buffer rows_;
  Buffer gradients_;
};

}  // namespace

JobPtr make_tap_gather(const Problem& problem) {
  const Axes& axes = problem.axes;
  const DType dtype = problem.grad_input.dtype;
  const TapGatherFn kernel = problem.kernels().tap_gather(dtype);
  const int64_t lanes = problem.kernels().vector_bytes / static_cast<int>(sizeof(float));
  // Measured: the scatter takes as long for a value as the gather does for two vectors of a tap.
  const int64_t most_taps = std::max<int64_t>(2 * lanes, 9);
  if (kernel == nullptr || axes.has_edges() || problem.grad_input.size[kChannel] < lanes ||
      problem.grad_input.stride[kChannel] != bytes_of(dtype) ||
      problem.tap_numbers.stride[kChannel] != 1 || volume(axes.max_taps()) > most_taps ||
      volume(axes.transposed().max_taps()) > kMaxRoundings) {
    return nullptr;
  }
  return std::make_unique<TapGather>(problem, kernel);
}

}  // namespace ndpool::cpu
