// Rolling windows along long contiguous rows, for accumulators that are costly to move and to
// combine. It is the scan of kernels/across/scan.hpp, with one part of the row in each lane. A
// part is as long as a window, so each window is a suffix of one part and a prefix of the
// next:
//
//     row      a b c d|e f g h|i j k l|m n o p
//     lane 0       c d|e f                     step 2 of each lane
//     lane 1               g h|i j
//     lane 2                       k l|m n
//
// The pass loads and stores as it goes, a slice of a few steps of all lanes at a time, so its
// accumulators stay in the first-level cache however long the window is. A backward walk first
// keeps the suffix at the end of each such slice, from which the slice's own suffixes are made when
// they are needed.
#include "cpu/nest.hpp"
#include "cpu/passes/pass.hpp"

namespace ndpool::cpu {
namespace {

class RollingPass final : public Pass {
 public:
  RollingPass(const PassContext& context, const Map& load, const Map& store)
      : machine_(context.machine),
        set_(context.set),
        load_(load),
        store_(store),
        taps_(context.axes.windows[kRow].rule().kernel),
        before_(context.axes.windows[kRow].rule().before) {
    // The suffixes, the prefixes and the elements share the cache.
    const int64_t cells = machine_->cache.first_level / 4 / format_of(*set_).total_bytes();
    // Each step depends on the one before, so two vectors take turns.
    const int64_t least_lanes = int64_t{2} * set_->lanes;
    steps_ = std::clamp<int64_t>(cells / least_lanes, 1, taps_);
    lanes_ = std::max(cells / steps_ / set_->lanes * set_->lanes, least_lanes);
    pitch_ = lanes_ * set_->cell_bytes;
  }

  void run(const Block& src, const Block& dst, Workspace workspace) const override {
    const geometry::Range outputs = dst.box.range(kRow);
    const auto whole = [&](const Buffer& buffer) { return workspace.bytes(buffer, buffer.bytes); };
    const Buffers buffers{whole(elements_), whole(suffixes_), whole(prefixes_) + pitch_,
                          whole(checkpoints_)};
    nest_of(src, dst, 0, kRow).each([&](const Nest<2>::Offsets& at) {
      const Row from{src.data + at[0], src.box.range(kRow), load_.src, src.component_stride};
      const Row to{dst.data + at[1], outputs, store_.dst, dst.component_stride};
      for (int64_t first = outputs.begin; first < outputs.end; first += lanes_ * taps_) {
        const int64_t lanes = std::min(lanes_, ceil_div(outputs.end - first, taps_));
        pool_parts(from, to, first, lanes, buffers);
      }
    });
  }

  /// Its buffers depend on the window alone.
  int64_t lay_out(const Extents& /*src*/, const Extents& /*dst*/) override {
    WorkspaceLayout layout;
    elements_ = layout.reserve(steps_ * lanes_, std::max(load_.src.bytes, store_.dst.bytes));
    suffixes_ = layout.reserve(steps_ + 1, pitch_);
    prefixes_ = layout.reserve(steps_ + 1, pitch_);
    checkpoints_ = layout.reserve(ceil_div(taps_, steps_), pitch_);
    component_stride_ = layout.repeat_from(0, kMaxComponents);
    return layout.bytes();
  }

  [[nodiscard]] double cost(const Extents& /*src*/, const Extents& dst) const override {
    const auto& cycles = machine_->cycles.rolling;
    const double walks = taps_ > steps_ ? 3 : 2;
    const double combine = set_->combine_cost * machine_->cycles.addition;
    const double vectors =
        vectors_in(ceil_div(dst[kRow], taps_), set_->lanes) * static_cast<double>(taps_);
    const double slices =
        vectors_in(ceil_div(dst[kRow], taps_), lanes_) * vectors_in(taps_, steps_);
    const double row = vectors * (walks * (cycles.per_vector + combine) + combine) +
                       (slices + cycles.slices_per_row) * walks * cycles.per_slice;
    return machine_->weigh(Algorithm::rolling, static_cast<double>(volume(dst, 0, kRow)) * row);
  }

  void add_needs(const Extents& /*outputs*/, TileNeeds& needs) const override {
    needs.least[kRow] = needs.granule[kRow] = saturating_product(lanes_, taps_);
    needs.whole_windows[kRow] = true;
  }

  [[nodiscard]] std::string describe() const override { return concat("rolling ", taps_); }

 private:
  static constexpr int kRow = kChannel - 1;
  static constexpr int64_t kSlicesAhead = 2;

  /// One row of the source or the destination.
  struct Row {
    std::byte* data;
    geometry::Range positions;
    CellFormat format;
    int64_t component_stride;
  };

  /// Each holds a row of lanes for each step. One more row after the suffixes, and one before the
  /// prefixes, holds what the scan carries in.
  struct Buffers {
    std::byte* elements;
    std::byte* suffixes;
    std::byte* prefixes;
    std::byte* checkpoints;
  };

  /// Lane i takes `steps` positions from `first + i * taps_` on.
  struct Slice {
    int64_t first;
    int64_t steps;
    int64_t lanes;
  };

  /// Computes the outputs from `first` on, a part of them in each of `lanes`.
  void pool_parts(const Row& from, const Row& to, int64_t first, int64_t lanes,
                  const Buffers& buffers) const {
    const int64_t start = first - before_;
    const int64_t slices = ceil_div(taps_, steps_);
    const auto slice = [&](int64_t origin, int64_t number) {
      return Slice{origin + number * steps_, std::min(steps_, taps_ - number * steps_), lanes};
    };
    const auto checkpoint = [&](int64_t number) { return buffers.checkpoints + number * pitch_; };
    const auto scan_suffixes = [&](int64_t number) {
      check_cancellation_within(lanes * taps_);
      const Slice left = slice(start, number);
      load_slice(from, left, buffers.elements, buffers.suffixes);
      std::byte* const last = buffers.suffixes + (left.steps - 1) * pitch_;
      if (number + 1 < slices) {
        copy_step(checkpoint(number), last + pitch_, lanes);
        merge_steps(last, pitch_, {left.steps, -pitch_, -pitch_}, lanes);
      } else if (left.steps > 1) {
        merge_steps(last - pitch_, pitch_, {left.steps - 1, -pitch_, -pitch_}, lanes);
      }
    };

    for (int64_t number = slices - 1; number > 0; --number) {
      prefetch(from, slice(start, number - kSlicesAhead));
      scan_suffixes(number);
      copy_step(buffers.suffixes, checkpoint(number - 1), lanes);
    }
    for (int64_t number = 0; number < slices && first + number * steps_ < to.positions.end;
         ++number) {
      prefetch(from, slice(start + taps_, number + kSlicesAhead));
      prefetch(to, slice(first, number + kSlicesAhead));
      scan_suffixes(number);
      // Prefix j holds the next part's first j cells, so prefix 0 is empty.
      const Slice right = slice(start + taps_ - 1, number);
      if (number > 0)
        copy_step(buffers.prefixes + (steps_ - 1) * pitch_, buffers.prefixes - pitch_, lanes);
      load_slice(from, right, buffers.elements, buffers.prefixes);
      if (number == 0) fill_identity(*set_, buffers.prefixes, lanes, component_stride_);
      // An empty prefix needs no merge, and nor does the one of a single cell after it.
      const auto merge_from = [&](int64_t step, std::byte* cells, int64_t distance) {
        if (step < right.steps)
          merge_steps(cells + step * pitch_, distance, {right.steps - step, pitch_, pitch_}, lanes);
      };
      merge_from(number == 0 ? 2 : 0, buffers.prefixes, -pitch_);
      merge_from(number == 0 ? 1 : 0, buffers.suffixes, buffers.prefixes - buffers.suffixes);
      store_slice(buffers.suffixes, buffers.elements, to, slice(first, number));
    }
  }

  /// Each lane reads its own part of the row, which is too many for the hardware prefetcher.
  void prefetch(const Row& row, const Slice& slice) const {
    constexpr int64_t kLineBytes = 64;
    const int64_t bytes = row.format.bytes;
    for (int64_t lane = 0; lane < slice.lanes; ++lane) {
      const int64_t begin = slice.first + lane * taps_ - row.positions.begin;
      const int64_t end = std::min(begin + slice.steps, row.positions.size());
      for (int64_t at = std::max<int64_t>(begin, 0) * bytes; at < end * bytes; at += kLineBytes)
        __builtin_prefetch(row.data + at);
    }
  }

  /// For each of `steps` in turn, merges the lanes that lie `distance` bytes on into its own.
  void merge_steps(std::byte* first, int64_t distance, const Loop& steps, int64_t lanes) const {
    const std::array<int64_t, 2> offsets{0, distance};
    slide_cells(*set_, {first, first, steps, lanes, offsets.data(), 2, component_stride_});
  }

  void copy_step(const std::byte* src, std::byte* dst, int64_t lanes) const {
    constexpr int64_t kInPlace = 0;
    slide_cells(*set_, {src, dst, {1, 0, 0}, lanes, &kInPlace, 1, component_stride_});
  }

  /// Calls `visit(lanes, steps)` for ranges that cover the slice. Within each, either every cell
  /// lies in the row or none does, as the third argument says.
  template <class Visit>
  void split_at_ends(const Row& row, const Slice& slice, Visit visit) const {
    const int64_t begin = row.positions.begin - slice.first;
    const int64_t end = row.positions.end - slice.first;
    if (begin <= 0 && (slice.lanes - 1) * taps_ + slice.steps <= end)
      return visit(geometry::Range{0, slice.lanes}, geometry::Range{0, slice.steps}, true);
    for (int64_t lane = 0, count = 1; lane < slice.lanes; lane += count) {
      const int64_t low = std::clamp<int64_t>(begin - lane * taps_, 0, slice.steps);
      const int64_t high = std::clamp<int64_t>(end - lane * taps_, low, slice.steps);
      const bool is_whole = high - low == slice.steps;
      count = is_whole ? std::min((end - slice.steps) / taps_ + 1, slice.lanes) - lane : 1;
      const geometry::Range lanes{lane, lane + count};
      if (low > 0) visit(lanes, geometry::Range{0, low}, false);
      if (high > low) visit(lanes, geometry::Range{low, high}, true);
      if (high < slice.steps) visit(lanes, geometry::Range{high, slice.steps}, false);
    }
  }

  /// Transposes the cells of a slice that lie in the row into `buffer`, or with `to_row` back.
  void transpose(const Row& row, const Slice& slice, std::byte* buffer, bool to_row) const {
    const int64_t bytes = row.format.bytes;
    split_at_ends(row, slice, [&](geometry::Range lanes, geometry::Range steps, bool is_in_row) {
      if (!is_in_row) return;
      const int64_t position =
          slice.first + lanes.begin * taps_ + steps.begin - row.positions.begin;
      for (int component = 0; component < row.format.components; ++component) {
        std::byte* const in_row = row.data + component * row.component_stride + position * bytes;
        std::byte* const in_buffer =
            buffer + component * component_stride_ + (steps.begin * lanes_ + lanes.begin) * bytes;
        machine_->kernels->transpose(
            static_cast<int>(bytes),
            to_row ? TransposeArgs{in_buffer, in_row, steps.size(), lanes.size(), lanes_ * bytes,
                                   taps_ * bytes}
                   : TransposeArgs{in_row, in_buffer, lanes.size(), steps.size(), taps_ * bytes,
                                   lanes_ * bytes});
      }
    });
  }

  void apply(const Map& map, const std::byte* src, std::byte* dst, const Slice& slice) const {
    const bool is_dense = slice.lanes == lanes_;
    map.function(
        {.src = src,
         .dst = dst,
         .rows = {is_dense ? 1 : slice.steps, lanes_ * map.src.bytes, lanes_ * map.dst.bytes},
         .cells = is_dense ? slice.steps * lanes_ : slice.lanes,
         .side = nullptr,
         .side_offset = 0,
         .side_row = 0,
         .side_cell = 0,
         .parameter = map.parameter,
         .is_min = map.is_min,
         .src_component_stride = component_stride_,
         .dst_component_stride = component_stride_,
         .constants = map.constants});
  }

  void load_slice(const Row& row, const Slice& slice, std::byte* elements, std::byte* cells) const {
    transpose(row, slice, load_.function != nullptr ? elements : cells, /*to_row=*/false);
    // Where the slice runs past the row, this loads stale elements, which are then overwritten.
    if (load_.function != nullptr) apply(load_, elements, cells, slice);
    split_at_ends(row, slice, [&](geometry::Range lanes, geometry::Range steps, bool is_in_row) {
      for (int64_t step = steps.begin; step < steps.end && !is_in_row; ++step) {
        fill_identity(*set_, cells + step * pitch_ + lanes.begin * set_->cell_bytes, lanes.size(),
                      component_stride_);
      }
    });
  }

  void store_slice(std::byte* cells, std::byte* elements, const Row& row,
                   const Slice& slice) const {
    if (store_.function != nullptr) apply(store_, cells, elements, slice);
    transpose(row, slice, store_.function != nullptr ? elements : cells, /*to_row=*/true);
  }

  const Machine* machine_;
  const KernelSet* set_;
  Map load_;
  Map store_;
  int64_t taps_;
  int64_t before_;
  int64_t steps_;  ///< In a slice.
  int64_t lanes_;
  int64_t pitch_;  ///< The bytes of one step's accumulators.
  Buffer elements_;
  Buffer suffixes_;
  Buffer prefixes_;
  Buffer checkpoints_;
  int64_t component_stride_ = 0;
};

}  // namespace

PassPtr make_rolling_pass(const PassContext& context, const AxisList& axes, const Map& load,
                          const Map& store) {
  const geometry::Windows& windows = context.axes.windows[kChannel - 1];
  // The cost is proportional to the window, so one that is longer than the row is refused.
  const bool applies = axes == AxisList{kChannel - 1} &&
                       context.axes.windows[kChannel].inputs() == 1 && windows.is_sliding() &&
                       windows.rule().stride == 1 && windows.rule().dilation == 1 &&
                       windows.rule().kernel <= std::min(windows.inputs(), windows.outputs());
  return applies ? std::make_shared<RollingPass>(context, load, store) : nullptr;
}

}  // namespace ndpool::cpu
