// Chooses the tile of a staged patch kernel, and lays out its shared memory.
#include <algorithm>

#include "cuda/patch_layout.hpp"

namespace ndpool::cuda {
namespace {

/// Five such blocks fit on a multiprocessor of an H100, and no device needs to be asked for it.
constexpr int64_t kLargestTile = 44 << 10;
constexpr int64_t kWarpThreads = 32;
/// A stretch's ends are widened by less than a packet each.
constexpr int64_t kStretchMargin = 2 * kPacketBytes;

// The cost of a tile is counted in instructions of one thread.
/// What a multiprocessor issues while its share of the memory's bandwidth moves a byte.
constexpr double kByteCost = 10;
/// What all the threads of a block, or of a stretch's team, spend on finding their place.
constexpr double kBlockCost = 20'000;
constexpr double kStretchCost = 2'000;
/// A patch's set-up; a turn of the loop over run-time rows; a cell that is read; one that is
/// written.
constexpr double kPatchCost = 150;
constexpr int64_t kRowCost = 60;
constexpr double kTapCost = 4;
constexpr double kResultCost = 6;

using Extents = std::array<int64_t, kPatchAxes>;

/// One array's part of a tile, in elements.
struct Part {
  Extents pitches{};
  int stretch_axes = 1;
  int64_t layer_stretches = 1;
  int64_t stretches = 1;
  /// The elements of a stretch, and those from the part's start to its end in shared memory.
  int64_t stretch_length = 0;
  int64_t length = 0;
  /// The same span in global memory.
  int64_t reach = 0;
};

class Tiling {
 public:
  /// A tile has `patches` on each axis, and a patch has `patch_rows`.
  Tiling(const PatchLayout& layout, const Extents& patches, int64_t patch_rows)
      : layout_(&layout), patches_(patches), patch_rows_(patch_rows) {
    Extents sources{};
    Extents results{};
    for (int axis = 0; axis < kPatchAxes; ++axis) {
      const geometry::Windows& windows = layout.axes[axis].windows;
      results[axis] = std::min(patches[axis] * patch_results(axis), windows.outputs());
      sources[axis] = windows.max_reach(results[axis]);
    }
    sources_ = part_of(sources, true);
    results_ = part_of(results, false);

    // Each part has room to be shifted by less than a packet, and the sources to be widened.
    const auto bytes = [](int64_t length, int64_t size) {
      return round_up(saturating_product(length, size), kPacketBytes) + kPacketBytes;
    };
    blank_at_ = kTileHeaderBytes + bytes(sources_.length, layout.value_bytes);
    results_at_ = blank_at_ + kPacketBytes;
    spares_at_ = results_at_ + bytes(results_.length, layout.value_bytes);
    indices_at_ = spares_at_ + kStagedThreads * layout.value_bytes;
    // The blank cell is read with an index too.
    const int64_t indices = layout.accumulator == PatchAccumulator::route
                                ? (results_at_ - kTileHeaderBytes) / layout.value_bytes
                                : results_.length;
    shared_bytes_ = indices_at_ + (layout.index_bytes > 0 ? bytes(indices, layout.index_bytes) : 0);
  }

  [[nodiscard]] bool fits() const {
    return shared_bytes_ <= kLargestTile &&
           std::max(sources_.reach, results_.reach) < INT32_MAX / 16;
  }

  /// The patches along a whole axis.
  [[nodiscard]] int64_t patch_count(int axis) const {
    const PatchAxis& args = layout_->args.axes[axis];
    return patch_results(axis) == args.patch_results ? args.patch_count
                                                     : ceil_div(args.results, patch_rows_);
  }

  [[nodiscard]] int64_t blocks() const {
    int64_t blocks = layout_->batch.windows.inputs();
    for (int axis = 0; axis < kPatchAxes; ++axis) blocks = saturating_product(blocks, tiles(axis));
    return blocks;
  }

  [[nodiscard]] double cost() const {
    const auto moved = [&](const Part& part, bool has_indices) {
      const int64_t size = layout_->value_bytes + (has_indices ? layout_->index_bytes : 0);
      return static_cast<double>(part.stretches) *
             (kStretchCost + kByteCost * static_cast<double>(part.stretch_length * size));
    };
    const bool routes = layout_->accumulator == PatchAccumulator::route;
    const int64_t patches = channels() * patches_[kColumns] * patches_[kRows] * patches_[kLayers];
    // An idle warp issues nothing, but its block holds the shared memory for as long.
    const double threads =
        static_cast<double>(round_up(patches, kWarpThreads) + round_up(patches, kStagedThreads)) /
        2;
    return static_cast<double>(blocks()) * (kBlockCost + moved(sources_, routes) +
                                            moved(results_, !routes) + threads * patch_cost());
  }

  [[nodiscard]] Launch launch() const {
    StagedArgs args;
    args.patch = layout_->args;
    args.channels = Divider(channels());
    for (int i = 0; i < kPatchAxes; ++i) {
      PatchAxis& axis = args.patch.axes[i];
      axis.patch_results = static_cast<int32_t>(patch_results(i));
      axis.patch_count = static_cast<int32_t>(patch_count(i));
      axis.patches = Divider(patches_[i]);
      axis.source_pitch = static_cast<uint32_t>(sources_.pitches[i] * layout_->value_bytes);
      axis.result_pitch = static_cast<uint32_t>(results_.pitches[i] * layout_->value_bytes);
      args.tiles[i] = Divider(tiles(i));
    }
    args.copies[StagedArgs::sources] = copy_args(true, layout_->value_bytes, kTileHeaderBytes);
    args.copies[StagedArgs::results] = copy_args(false, layout_->value_bytes, results_at_);
    args.copies[StagedArgs::indices] = copy_args(layout_->accumulator == PatchAccumulator::route,
                                                 layout_->index_bytes, indices_at_);
    args.blank_at = static_cast<int32_t>(blank_at_);
    args.spares_at = static_cast<int32_t>(spares_at_);
    return {layout_->kernel, args, blocks(), shared_bytes_, kStagedThreads};
  }

 private:
  [[nodiscard]] int64_t channels() const { return layout_->channels.windows.inputs(); }
  [[nodiscard]] int64_t tiles(int axis) const {
    return ceil_div(patch_count(axis), patches_[axis]);
  }
  [[nodiscard]] int64_t patch_results(int axis) const {
    return axis == kRows ? patch_rows_ : layout_->args.axes[axis].patch_results;
  }

  [[nodiscard]] double patch_cost() const {
    const PatchShape& shape = layout_->shape;
    // Run-time windows ask each result whether it takes a row.
    const int64_t tested_rows =
        shape.kernel > 0 ? 0 : layout_->axes[kRows].windows.max_reach(patch_rows_);
    return kPatchCost + kTapCost * layout_->reads_of_patch(patch_rows_) +
           kResultCost * shape.rows * shape.columns +
           static_cast<double>(tested_rows * (kRowCost + shape.rows * (2 + shape.columns)));
  }

  [[nodiscard]] Part part_of(const Extents& extents, bool is_source) const {
    const int64_t packet = kPacketBytes / layout_->value_bytes;
    const int64_t margin = kStretchMargin / layout_->value_bytes;
    Part part;
    part.stretch_length = part.length = part.reach = channels();
    bool is_whole = true;
    for (int axis = 0; axis < kPatchAxes; ++axis) {
      const Axis& each = layout_->axes[axis];
      const int64_t stride = extents[axis] == 1 ? 0
                             : is_source        ? each.stride.source
                                                : each.stride.dest;
      // A stretch of sources may pass over a small gap. Results may have none, in any tile.
      const bool continues = stride == 0 || (is_source ? stride <= part.length + 4 * margin
                                                       : is_whole && stride == part.length);
      if (axis == kColumns || (continues && part.stretch_axes == axis)) {
        part.stretch_axes = axis + 1;
        part.pitches[axis] = stride;
        part.stretch_length += saturating_product(extents[axis] - 1, stride);
      } else {
        part.pitches[axis] = part.length + margin + floor_mod(stride - part.length, packet);
        part.stretches *= extents[axis];
        if (axis == kRows) part.layer_stretches = extents[axis];
      }
      is_whole = is_whole && tiles(axis) == 1;
      part.length = std::min(
          part.length + saturating_product(extents[axis] - 1, part.pitches[axis]), kMaxExtent);
      part.reach += saturating_product(extents[axis] - 1, stride);
    }
    return part;
  }

  [[nodiscard]] CopyArgs copy_args(bool is_source, int64_t size, int64_t shared_at) const {
    const Part& part = is_source ? sources_ : results_;
    const auto array = is_source ? &Offsets::source : &Offsets::dest;
    CopyArgs args;
    args.is_source = is_source;
    args.batch_stride = layout_->batch.stride.*array * size;
    args.span = channels() * size + (layout_->batch.windows.inputs() - 1) * args.batch_stride;
    for (int axis = 0; axis < kPatchAxes; ++axis) {
      const geometry::Windows& windows = layout_->axes[axis].windows;
      args.strides[axis] = static_cast<int32_t>(layout_->axes[axis].stride.*array * size);
      args.pitches[axis] = static_cast<int32_t>(part.pitches[axis] * size);
      args.span += ((is_source ? windows.inputs() : windows.outputs()) - 1) * args.strides[axis];
    }
    args.cell_bytes = static_cast<int32_t>(channels() * size);
    args.shared_at = static_cast<int32_t>(shared_at);
    args.stretch_axes = part.stretch_axes;
    args.layer_stretches = Divider(part.layer_stretches);
    args.team_shift = part.stretches == 1 ? 7 : part.stretches == 2 ? 6 : 5;
    static_assert(kStagedThreads == 1 << 7);
    return args;
  }

  const PatchLayout* layout_;
  Extents patches_;
  int64_t patch_rows_;
  Part sources_;
  Part results_;
  int64_t blank_at_;
  int64_t results_at_;
  int64_t spares_at_;
  int64_t indices_at_;
  int64_t shared_bytes_;
};

/// Whether each row of an array is one dense run, and the copies' 32 bits hold its strides.
bool has_dense_rows(const PatchLayout& layout, bool is_source) {
  const auto array = is_source ? &Offsets::source : &Offsets::dest;
  const int64_t channels = layout.channels.windows.inputs();
  const auto length_of = [&](const Axis& axis) {
    return is_source ? axis.windows.inputs() : axis.windows.outputs();
  };
  const Axis& columns = layout.axes[kColumns];
  return channels < kLargestTile && (channels == 1 || layout.channels.stride.*array == 1) &&
         (length_of(columns) == 1 || columns.stride.*array == channels) &&
         layout.batch.stride.*array >= 0 && std::ranges::all_of(layout.axes, [&](const Axis& axis) {
           const int64_t stride = axis.stride.*array;
           return (stride > 0 || length_of(axis) == 1) && stride < INT32_MAX / 8;
         });
}

/// Tries tiles of many shapes, and keeps the cheapest.
class TileSearch {
 public:
  explicit TileSearch(const PatchLayout& layout) : layout_(layout) {
    // Only run-time windows can give a patch fewer rows, which shares a tile among more threads.
    const int64_t fewest_rows = layout.shape.kernel > 0 ? layout.shape.rows : 1;
    for (patch_rows_ = layout.shape.rows; patch_rows_ >= fewest_rows; patch_rows_ /= 2) {
      grow({step(kColumns), step(kRows), 1}, kColumns);
    }
  }

  [[nodiscard]] const std::optional<Tiling>& best() const { return best_; }

 private:
  /// Dilated patches interleave, so a tile takes whole groups of them.
  [[nodiscard]] int64_t step(int axis) const { return layout_.axes[axis].windows.step(); }

  /// Tries ever more patches on `axis`, cutting it evenly, with every choice for the outer axes.
  void grow(Extents patches, int axis) {
    const int64_t groups = Tiling(layout_, patches, patch_rows_).patch_count(axis) / step(axis);
    for (int64_t wanted = 1;;
         wanted = std::min(wanted + 1 + wanted / (axis == kColumns ? 2 : 8), groups)) {
      const int64_t even = ceil_div(groups, ceil_div(groups, wanted)) * step(axis);
      if (wanted == 1 || even > patches[axis]) {
        patches[axis] = even;
        const Tiling tiling(layout_, patches, patch_rows_);
        if (!tiling.fits()) return;
        if (axis < kLayers) {
          grow(patches, axis + 1);
        } else if (const double cost = tiling.cost(); !best_ || cost < best_cost_) {
          best_ = tiling;
          best_cost_ = cost;
        }
      }
      if (wanted == groups) return;
    }
  }

  const PatchLayout& layout_;
  int64_t patch_rows_ = 1;
  std::optional<Tiling> best_;
  double best_cost_ = 0;
};

}  // namespace

std::optional<StagedLaunch> staged_launch(const PatchLayout& layout) {
  if (!has_dense_rows(layout, true) || !has_dense_rows(layout, false)) return std::nullopt;
  const std::optional<Tiling> tiling = TileSearch(layout).best();
  if (!tiling || tiling->blocks() > INT32_MAX) return std::nullopt;
  double sources =
      static_cast<double>(layout.channels.windows.inputs() * layout.batch.windows.inputs());
  double results = sources;
  for (const PatchAxis& axis : layout.args.axes) {
    sources *= axis.sources;
    results *= axis.results;
  }
  const double bytes = (sources + results) * static_cast<double>(layout.value_bytes) +
                       (layout.accumulator == PatchAccumulator::route ? sources : results) *
                           static_cast<double>(layout.index_bytes);
  return StagedLaunch{tiling->launch(), (tiling->cost() - kByteCost * bytes) / results};
}

}  // namespace ndpool::cuda
