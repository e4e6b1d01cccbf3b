#include "regions/tile_choice.hpp"

#include "core/arithmetic.hpp"
#include "geometry/region.hpp"

namespace ndpool::regions {
namespace {

using geometry::Geometry;

/// The largest value from `least` to `most` that `fits`, or else `least`.
template <class Fits>
int64_t largest(int64_t least, int64_t most, Fits fits) {
  while (least < most) {
    const int64_t middle = most - (most - least) / 2;
    if (fits(middle)) {
      least = middle;
    } else {
      most = middle - 1;
    }
  }
  return least;
}

class TileChooser {
 public:
  TileChooser(const Geometry& geometry, const TileLimits& limits)
      : geometry_(geometry), limits_(limits), tile_{geometry.output_shape(), limits.order} {
    for (int axis = 0; axis < geometry.rank; ++axis) {
      set_outputs(axis, std::max<int64_t>(tile_.outputs[axis], 1));
    }
  }

  TileShape choose() {
    // Larger tiles are no faster, so the rest of the budget is used only to give up less.
    constexpr int64_t kAmpleBytes = 32 << 20;
    for (const Keep keep : {Keep::blocks, Keep::overlap, Keep::nothing}) {
      budget_ = keep == Keep::blocks ? std::min(limits_.bytes, kAmpleBytes) : limits_.bytes;
      for (const int64_t axis : limits_.order) {
        if (!fits()) shrink(static_cast<int>(axis), keep);
      }
    }
    if (!fits() && keeps_a_window()) {
      fail("the memory limit is ", limits_.bytes, " bytes, but one window needs ", bytes(),
           " and cannot be pooled in parts; raise the limit, or use a smaller window");
    }
    return tile_;
  }

 private:
  /// What a tile is not yet willing to lose, from most to least.
  enum class Keep {
    blocks,   ///< It is made of whole blocks.
    overlap,  ///< It shares at most half its input with its neighbours.
    nothing,
  };

  [[nodiscard]] bool keeps_a_window() const {
    for (int axis = 0; axis < geometry_.rank; ++axis) {
      if (limits_.keeps_windows[axis] && tile_.inputs[axis] > 1) return true;
    }
    return false;
  }

  [[nodiscard]] bool fits() const { return bytes() <= budget_; }

  [[nodiscard]] int64_t bytes() const {
    int64_t window_bytes = limits_.window_cell_bytes;
    int64_t input_bytes = limits_.input_cell_bytes;
    int64_t output_bytes = limits_.output_cell_bytes;
    for (int axis = 0; axis < geometry_.rank; ++axis) {
      input_bytes = saturating_product(input_bytes, tile_.inputs[axis]);
      output_bytes = saturating_product(output_bytes, tile_.outputs[axis]);
      window_bytes = saturating_product(window_bytes, geometry_.windows[axis].padded().max_taps());
    }
    return input_bytes + output_bytes + window_bytes;
  }

  void set_outputs(int axis, int64_t count) {
    tile_.outputs[axis] = count;
    tile_.inputs[axis] = std::max<int64_t>(geometry_.windows[axis].max_reach(count), 1);
  }

  void shrink(int axis, Keep keep) {
    const int64_t overlapping =
        keep == Keep::nothing ? 1 : geometry::overlap(geometry_.windows[axis]);
    if (const int64_t most = tile_.outputs[axis]; most > 1) {
      const int64_t block = limits_.output_block[axis];
      const int64_t least = round_up(overlapping, keep == Keep::blocks ? block : 1);
      const int64_t count = largest(std::min(least, most), most, [&](int64_t tried) {
        set_outputs(axis, tried);
        return fits();
      });
      set_outputs(axis, count == most || count < block ? count : count / block * block);
    }
    if (tile_.outputs[axis] > 1 || limits_.keeps_windows[axis] || fits()) return;
    const int64_t most = tile_.inputs[axis];
    const int64_t block = limits_.input_block[axis];
    const int64_t count =
        largest(keep == Keep::blocks ? std::min(block, most) : 1, most, [&](int64_t tried) {
          tile_.inputs[axis] = tried;
          return fits();
        });
    tile_.inputs[axis] = count == most || count < block ? count : count / block * block;
  }

  const Geometry& geometry_;
  const TileLimits& limits_;
  TileShape tile_;
  int64_t budget_ = 0;
};

}  // namespace

TileShape choose_tile(const Geometry& geometry, const TileLimits& limits) {
  return TileChooser(geometry, limits).choose();
}

}  // namespace ndpool::regions
