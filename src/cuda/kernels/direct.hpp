// Small windows on up to three axes, in one launch and without shared memory.
//
// A thread walks down a strip of rows and computes several lanes, which have the same windows and
// so share all the work of finding them. Packed lanes are the adjacent channels of one 16-byte
// access. Spaced lanes lie in different planes, and adjacent threads make the accesses contiguous.
#pragma once

#include "cuda/kernels/accumulators.hpp"

namespace ndpool::cuda {

template <class Accumulator, DType kType, bool kIsPacked>
class Direct {
  using Type = Element<kType>;
  using Stored = typename Type::Stored;
  using Cell = typename Accumulator::Cell;
  using Taps = geometry::PlainWindows<int32_t>::Cells;
  using Strides = BasicOffsets<int32_t>;

  static constexpr int kSize = sizeof(Stored);
  static constexpr int kLanes = kIsPacked ? kPacketBytes / kSize : DirectArgs::kSpacedLanes;
  static constexpr int kLaneBytes = kLanes * sizeof(Cell);
  static constexpr bool kSums = std::is_same_v<Accumulator, ShortTotal>;
  static constexpr bool kRoutes = std::is_same_v<Accumulator, Route>;
  static constexpr bool kFindsArgmax = std::is_same_v<Accumulator, KeyedArgmax>;
  /// Only the accumulators in short_counted.hpp may give float32 for another type.
  static constexpr bool kMayWiden = kType != DType::float32 && requires(Cell cell) { cell.count; };
  /// The taps whose loads are all issued before the first is used.
  static constexpr int kBatch = kRoutes ? 2 : DirectArgs::kBatch;
  /// The rows that are remembered, as the next window often starts with them.
  static constexpr int kKept = kLaneBytes <= 16 ? 4 : kLaneBytes <= 64 ? 2 : 1;

 public:
  using Args = DirectArgs;
  static constexpr int kPhases = 1;
  static constexpr int kThreads = kBlockThreads;
  // The most at which the registers still hold the loops.
  static constexpr int kResidentBlocks = kLaneBytes > 32                                       ? 2
                                         : kLaneBytes > 16 || kRoutes || (kSums && !kIsPacked) ? 3
                                                                                               : 4;

  static NDPOOL_HOST_DEVICE void run(int /*phase*/, const Args& args, const Pointers& pointers,
                                     const Thread& thread) {
    const int32_t number = thread.block * kBlockThreads + thread.index;
    if (number >= args.threads) return;
    Direct strip(args, pointers, number);
    strip.walk();
    if constexpr (kSums && !Type::kIsInteger) {
      if (strip.witness_ != 0) strip.repair();
    }
  }

 private:
  struct Point {
    int32_t layer;
    int32_t row;
    int32_t column;
  };
  struct Lanes {
    Cell cells[kLanes];
  };
  /// A packet, or an element for each spaced lane.
  struct alignas(kPacketBytes) Words {
    uint32_t words[4];
  };
  static_assert(Args::kSpacedLanes == 4);
  struct Fetched {
    Words values;
    uint64_t saved[kRoutes ? kLanes : 1];
  };

  NDPOOL_HOST_DEVICE Direct(const Args& args, const Pointers& pointers, int32_t number)
      : args_(args), pointers_(pointers) {
    int32_t lane_position = 0;
    const auto place_on = [&](const Args::Plain& axis) {
      const int32_t position = axis.size.take_from(number);
      origin_.advance(axis.stride, position);
      lane_position += axis.lane_step * position;
    };
    place_on(args.inner);
    column_ = args.columns.size.take_from(number);
    first_row_ = args.rows.size.take_from(number) * args.strip_rows;
    end_row_ = lesser(first_row_ + args.strip_rows, args.row_count);
    layer_ = args.layers.size.take_from(number);
    NDPOOL_DEVICE_LOOP
    for (int axis = 0; axis < args.outer_count; ++axis) place_on(args.outer[axis]);
    columns_ = args.columns.windows.taps(column_);
    layers_ = args.layers.windows.taps(layer_);

    // A lane past the end of its axis reads what the first does, and writes nothing.
    NDPOOL_DEVICE_UNROLL
    for (int lane = 0; lane < (kIsPacked ? 1 : kLanes); ++lane) {
      if (lane * args.lane_spacing < args.lane_length - lane_position) live_ = lane + 1;
      const Offsets start = start_of(lane < live_ ? lane : 0);
      sources_[lane] = pointers.source + start.source * kSize;
      if constexpr (kRoutes) saved_[lane] = pointers.side + start.side * index_bytes();
    }

    divisor_ = static_cast<float>(args.params.divisor);
    if (args.params.varying == Varying::on_write) {
      divisor_ *= factor(args.columns, column_) * factor(args.layers, layer_);
    }
    NDPOOL_DEVICE_UNROLL
    for (int i = 0; i < kBatch; ++i) {
      weights_[i] =
          is_weighted() && i < columns_.count ? 1 / factor(args.columns, tap(0, 0, i).column) : 1;
    }
  }

  [[nodiscard]] NDPOOL_HOST_DEVICE Offsets start_of(int lane) const {
    Offsets start = origin_;
    start.advance(kIsPacked ? Offsets{1, 1} : args_.lane_stride, lane);
    return start;
  }

  [[nodiscard]] NDPOOL_HOST_DEVICE Point tap(int32_t layer, int32_t row, int32_t column) const {
    return {layers_.first + layer * args_.layers.windows.step(), row,
            columns_.first + column * args_.columns.windows.step()};
  }

  /// One array's offset within the pooled axes.
  template <int32_t Strides::*kArray>
  [[nodiscard]] NDPOOL_HOST_DEVICE int32_t offset(Point point) const {
    return args_.layers.stride.*kArray * point.layer + args_.rows.stride.*kArray * point.row +
           args_.columns.stride.*kArray * point.column;
  }

  [[nodiscard]] NDPOOL_HOST_DEVICE int32_t index_bytes() const {
    return args_.params.side == DType::int64 ? 8 : 4;
  }

  /// One axis's factor of a divisor.
  [[nodiscard]] NDPOOL_HOST_DEVICE float factor(const Args::Pooled& axis, int32_t position) const {
    return static_cast<float>(axis.divisors.divisor(position, args_.params.divisor_kind));
  }

  /// Whether each tap has a divisor of its own. A row's taps are then a single batch.
  [[nodiscard]] NDPOOL_HOST_DEVICE bool is_weighted() const {
    return kSums && !Type::kIsInteger && args_.params.varying == Varying::on_read;
  }

  [[nodiscard]] NDPOOL_HOST_DEVICE float divisor_of(int32_t row) const {
    return args_.params.varying == Varying::on_write ? divisor_ * factor(args_.rows, row)
                                                     : divisor_;
  }

  static NDPOOL_HOST_DEVICE Lanes identities() {
    Lanes lanes;
    NDPOOL_DEVICE_UNROLL
    for (Cell& cell : lanes.cells) cell = Accumulator::identity();
    return lanes;
  }

  static NDPOOL_HOST_DEVICE void add(Lanes& total, const Lanes& more) {
    NDPOOL_DEVICE_UNROLL
    for (int lane = 0; lane < kLanes; ++lane) {
      total.cells[lane] = Accumulator::combine(total.cells[lane], more.cells[lane]);
    }
  }

  /// Rows are added in order whether they were kept or not, so keeping them changes no bit.
  NDPOOL_HOST_DEVICE void walk() {
    const int32_t step = args_.rows.windows.step();
    Lanes latest[kKept] = {};
    int32_t unread = 0;
    NDPOOL_DEVICE_LOOP
    for (int32_t row = first_row_; row < end_row_; ++row) {
      const Point result{layer_, row, column_};
      const Taps rows = args_.rows.windows.taps(row);
      int32_t kept = unread - rows.first;
      if (kRoutes || step > 1 || kept < 0 || kept > lesser(rows.count, kKept)) kept = 0;
      Lanes total = identities();
      NDPOOL_DEVICE_UNROLL
      for (int i = kKept - 1; i >= 0; --i) {
        if (i < kept) add(total, latest[i]);
      }
      NDPOOL_DEVICE_LOOP
      for (int32_t done = kept; done < rows.count; ++done) {
        NDPOOL_DEVICE_UNROLL
        for (int i = kKept - 1; i > 0; --i) latest[i] = latest[i - 1];
        latest[0] = read_row(rows.first + done * step, result);
        add(total, latest[0]);
      }
      unread = rows.first + rows.count;
      write(total, result);
    }
  }

  /// All the taps of a window that lie in one row, of every layer.
  [[nodiscard]] NDPOOL_HOST_DEVICE Lanes read_row(int32_t row, Point result) const {
    Lanes total = identities();
    NDPOOL_DEVICE_LOOP
    for (int32_t layer = 0; layer < layers_.count; ++layer) {
      float weight = 1;
      if (is_weighted())
        weight /= factor(args_.rows, row) * factor(args_.layers, tap(layer, row, 0).layer);
      NDPOOL_DEVICE_LOOP
      for (int32_t done = 0; done < columns_.count; done += kBatch) {
        Fetched batch[kBatch];
        NDPOOL_DEVICE_UNROLL
        for (int i = 0; i < kBatch; ++i) {
          batch[i] =
              i == 0 || done + i < columns_.count ? fetch(tap(layer, row, done + i)) : Fetched{};
        }
        NDPOOL_DEVICE_UNROLL
        for (int i = 0; i < kBatch; ++i) {
          if (i > 0 && done + i >= columns_.count) continue;
          const int32_t index =
              offset<&Strides::index>(kRoutes ? result : tap(layer, row, done + i));
          take(total, batch[i], weight * weights_[i], index);
        }
      }
    }
    return total;
  }

  [[nodiscard]] NDPOOL_HOST_DEVICE Fetched fetch(Point point) const {
    const int32_t within = offset<&Strides::source>(point);
    Fetched fetched{};
    if constexpr (kIsPacked) {
      fetched.values = at<Words>(sources_[0] + int64_t{within} * kSize, 0);
    } else {
      NDPOOL_DEVICE_UNROLL
      for (int lane = 0; lane < kLanes; ++lane) {
        fetched.values.words[lane] = at<Stored>(sources_[lane], within);
        if constexpr (kRoutes) {
          // Unsigned, a negative index names no cell either.
          const std::byte* index =
              saved_[lane] + int64_t{offset<&Strides::side>(point)} * index_bytes();
          fetched.saved[lane] =
              index_bytes() == 8 ? at<uint64_t>(index, 0) : at<uint32_t>(index, 0);
        }
      }
    }
    return fetched;
  }

  /// `index` counts the pooled axes only: the tap's for an argmax, the result's for a route.
  NDPOOL_HOST_DEVICE void take(Lanes& total, const Fetched& fetched, [[maybe_unused]] float weight,
                               [[maybe_unused]] int32_t index) const {
    NDPOOL_DEVICE_UNROLL
    for (int lane = 0; lane < kLanes; ++lane) {
      const int byte = lane * (kIsPacked ? kSize : 4);
      const float x = Type::widen(fetched.values.words[byte / 4] >> byte % 4 * 8);
      Cell& cell = total.cells[lane];
      if constexpr (kSums) {
        cell = fmaf(x, weight, cell);
      } else if constexpr (kRoutes) {
        if (fetched.saved[lane] == static_cast<uint32_t>(start_of(lane).index + index)) cell += x;
      } else {
        cell = Accumulator::combine(cell, Accumulator::prepare(x, index, args_.params));
      }
    }
  }

  NDPOOL_HOST_DEVICE void write(const Lanes& total, Point result) {
    const OpParams& params = args_.params;
    [[maybe_unused]] const float divisor = divisor_of(result.row);
    const int32_t dest = offset<&Strides::dest>(result);
    [[maybe_unused]] Words packet{};
    NDPOOL_DEVICE_UNROLL
    for (int lane = 0; lane < kLanes; ++lane) {
      if (!kIsPacked && lane >= live_) break;
      const Cell& cell = total.cells[lane];
      [[maybe_unused]] const Offsets start = start_of(lane);
      float value = 0;
      if constexpr (kRoutes) {
        value = cell;
      } else {
        value = static_cast<float>(Accumulator::value(cell, divisor, params));
      }
      witness_ = fmaf(value, 0, witness_);
      if constexpr (kFindsArgmax) {
        const int32_t index = Accumulator::index(cell);
        store_index(params.side, pointers_.side, start.side + offset<&Strides::side>(result),
                    index < 0 ? index : index + static_cast<int32_t>(start.index));
        if (pointers_.dest == nullptr) continue;
      }
      if constexpr (kIsPacked) {
        packet.words[lane * kSize / 4] |= Type::narrow(value) << lane * kSize % 4 * 8;
      } else if (kMayWiden && params.dest.dtype == DType::float32) {
        Element<DType::float32>::store(pointers_.dest, start.dest + dest, value);
      } else {
        Type::store(pointers_.dest, start.dest + dest, value);
      }
    }
    if constexpr (kIsPacked) at<Words>(pointers_.dest + (origin_.dest + dest) * kSize, 0) = packet;
  }

  /// Sums again in double each result that is not finite, as its float sum may have overflowed.
  NDPOOL_HOST_DEVICE void repair() const {
    NDPOOL_DEVICE_LOOP
    for (int32_t i = 0; i < (end_row_ - first_row_) * kLanes; ++i) {
      const int32_t row = first_row_ + i / kLanes;
      if (!kIsPacked && i % kLanes >= live_) continue;
      const Offsets start = start_of(i % kLanes);
      const int64_t dest = start.dest + offset<&Strides::dest>({layer_, row, column_});
      if (is_finite(Type::load(pointers_.dest, dest))) continue;
      const Taps rows = args_.rows.windows.taps(row);
      double sum = 0;
      NDPOOL_DEVICE_LOOP
      for (int32_t done = 0; done < layers_.count * rows.count * columns_.count; ++done) {
        const int32_t line = done / columns_.count;
        const Point point =
            tap(line / rows.count, rows.first + line % rows.count * args_.rows.windows.step(),
                done % columns_.count);
        const double x =
            Type::load(pointers_.source, start.source + offset<&Strides::source>(point));
        sum += !is_weighted()
                   ? x
                   : x / (factor(args_.layers, point.layer) * factor(args_.rows, point.row) *
                          factor(args_.columns, point.column));
      }
      Type::store(pointers_.dest, dest, static_cast<float>(sum / divisor_of(row)));
    }
  }

  const Args& args_;
  const Pointers& pointers_;
  /// Of the first lane, on the axes that are not pooled.
  Offsets origin_;
  const std::byte* sources_[kLanes];
  const std::byte* saved_[kLanes];
  int live_ = 1;
  int32_t layer_;
  int32_t first_row_;
  int32_t end_row_;
  int32_t column_;
  Taps layers_;
  Taps columns_;
  /// All of it but the row's factor.
  float divisor_;
  float weights_[kBatch];
  /// Zero until a result is not finite, then NaN.
  float witness_ = 0;
};

}  // namespace ndpool::cuda
