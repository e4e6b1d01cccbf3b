// Small windows on up to three axes, in one launch and without shared memory.
//
// A thread walks down a strip of rows and computes several lanes, which have the same windows and
// so share all the work of finding them. Packed lanes are the adjacent channels of one 16-byte
// access. Spread lanes lie in different planes, and adjacent threads make the accesses contiguous.
#pragma once

#include "cuda/kernels/rules.hpp"

namespace ndpool::cuda {

template <class Rule, DType kType, bool kIsPacked>
class Direct {
 public:
  using Args = DirectArgs;
  static constexpr int kPhases = 1;

  static NDPOOL_HOST_DEVICE void run(int /*phase*/, const Args& args, const Pointers& pointers,
                                     const Thread& thread) {
    const int32_t number = thread.block * kBlockThreads + thread.index;
    if (number < args.threads) Direct(args, pointers, number).walk();
  }

 private:
  using Type = Element<kType>;
  using Stored = typename Type::Stored;
  using Cell = typename Rule::Cell;
  using Taps = geometry::PlainWindows<int32_t>::Cells;
  using Strides = BasicOffsets<int32_t>;

  static constexpr int kSize = sizeof(Stored);
  static constexpr int kLanes = kIsPacked ? kPacketBytes / kSize : Args::kSpreadLanes;
  static constexpr bool kSums = std::is_same_v<Rule, Total<float>>;
  static constexpr bool kRoutes = std::is_same_v<Rule, Route>;
  static constexpr bool kFindsWinners = std::is_same_v<Rule, Winner<int32_t>>;
  /// The taps whose loads are all issued before the first is used.
  static constexpr int kBatch = 3;

  struct Point {
    int32_t layer;
    int32_t row;
    int32_t column;
  };
  struct Lanes {
    Cell cells[kLanes];
  };
  /// A packet, or an element for each spread lane.
  struct alignas(kPacketBytes) Words {
    uint32_t words[4];
  };
  static_assert(Args::kSpreadLanes == 4);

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
    layer_ = args.layers.size.take_from(number);
    NDPOOL_DEVICE_LOOP
    for (int axis = 0; axis < args.outer_count; ++axis) place_on(args.outer[axis]);
    columns_ = args.columns.windows.taps(column_);
    layers_ = args.layers.windows.taps(layer_);

    // A lane past the end of its axis reads what the first does, and writes nothing.
    NDPOOL_DEVICE_UNROLL
    for (int lane = 0; lane < (kIsPacked ? 1 : kLanes); ++lane) {
      if (lane * args.lane_spacing < args.lane_length - lane_position) live_ = lane + 1;
      sources_[lane] =
          pointers.source + (origin_.source + args.lane_stride.source * live(lane)) * kSize;
    }
  }

  [[nodiscard]] NDPOOL_HOST_DEVICE int live(int lane) const { return lane < live_ ? lane : 0; }

  [[nodiscard]] NDPOOL_HOST_DEVICE int32_t index_of(int lane, int32_t within) const {
    return static_cast<int32_t>(origin_.index + args_.lane_stride.index * live(lane)) + within;
  }

  [[nodiscard]] NDPOOL_HOST_DEVICE int64_t side_of(int lane, int32_t within) const {
    return origin_.side + args_.lane_stride.side * live(lane) + within;
  }

  /// One array's offset within the pooled axes.
  template <int32_t Strides::*kArray>
  static NDPOOL_HOST_DEVICE int32_t offset(const Args& args, Point point) {
    return args.layers.stride.*kArray * point.layer + args.rows.stride.*kArray * point.row +
           args.columns.stride.*kArray * point.column;
  }

  static NDPOOL_HOST_DEVICE Lanes identities() {
    Lanes lanes;
    NDPOOL_DEVICE_UNROLL
    for (Cell& cell : lanes.cells) cell = Rule::identity();
    return lanes;
  }

  static NDPOOL_HOST_DEVICE void add(Lanes& total, const Lanes& more) {
    NDPOOL_DEVICE_UNROLL
    for (int lane = 0; lane < kLanes; ++lane) {
      total.cells[lane] = Rule::combine(total.cells[lane], more.cells[lane]);
    }
  }

  NDPOOL_HOST_DEVICE void walk() const {
    // The last two rows that were read are kept, as the next window often starts with them.
    const int32_t step = args_.rows.windows.step();
    Lanes older = identities();
    Lanes newer = identities();
    int32_t unread = 0;
    const int32_t end = lesser(first_row_ + args_.strip_rows, args_.row_count);
    NDPOOL_DEVICE_LOOP
    for (int32_t row = first_row_; row < end; ++row) {
      const Point result{layer_, row, column_};
      const Taps rows = args_.rows.windows.taps(row);
      int32_t kept = unread - rows.first;
      if (kRoutes || step > 1 || kept < 0 || kept > lesser(rows.count, 2)) kept = 0;
      Lanes total = kept > 0 ? newer : identities();
      if (kept == 2) add(total, older);
      NDPOOL_DEVICE_LOOP
      for (int32_t tap = kept; tap < rows.count; ++tap) {
        older = newer;
        newer = read_row(rows.first + tap * step, result);
        add(total, newer);
      }
      unread = rows.first + rows.count;
      write(total, result, rows);
    }
  }

  /// All the taps of a window that lie in one row, of every layer.
  [[nodiscard]] NDPOOL_HOST_DEVICE Lanes read_row(int32_t row, Point result) const {
    Lanes total = identities();
    NDPOOL_DEVICE_LOOP
    for (int32_t layer = 0; layer < layers_.count; ++layer) {
      NDPOOL_DEVICE_LOOP
      for (int32_t done = 0; done < columns_.count; done += kBatch) {
        const auto tap = [&](int i) {
          return Point{layers_.first + layer * args_.layers.windows.step(), row,
                       columns_.first + (done + i) * args_.columns.windows.step()};
        };
        Words batch[kBatch];
        NDPOOL_DEVICE_UNROLL
        for (int i = 0; i < kBatch; ++i) {
          batch[i] = i == 0 || done + i < columns_.count ? fetch(tap(i), result) : Words{};
        }
        NDPOOL_DEVICE_UNROLL
        for (int i = 0; i < kBatch; ++i) {
          if (i == 0 || done + i < columns_.count) take(total, batch[i], tap(i));
        }
      }
    }
    return total;
  }

  [[nodiscard]] NDPOOL_HOST_DEVICE Words fetch(Point tap, [[maybe_unused]] Point result) const {
    const int32_t within = offset<&Strides::source>(args_, tap);
    if constexpr (kIsPacked) {
      return at<Words>(sources_[0] + int64_t{within} * kSize, 0);
    } else {
      Words fetched;
      NDPOOL_DEVICE_UNROLL
      for (int lane = 0; lane < kLanes; ++lane) {
        fetched.words[lane] = at<Stored>(sources_[lane], within);
        if constexpr (kRoutes) {
          const int64_t saved = load_index(args_.recipe.side, pointers_.side,
                                           side_of(lane, offset<&Strides::side>(args_, tap)));
          if (saved != index_of(lane, offset<&Strides::index>(args_, result)))
            fetched.words[lane] = 0;
        }
      }
      return fetched;
    }
  }

  NDPOOL_HOST_DEVICE void take(Lanes& total, const Words& fetched, Point tap) const {
    [[maybe_unused]] const float weight =
        kSums && args_.recipe.varying == Varying::on_read ? weight_at(args_, tap) : 1;
    NDPOOL_DEVICE_UNROLL
    for (int lane = 0; lane < kLanes; ++lane) {
      const int byte = lane * (kIsPacked ? kSize : 4);
      const float x = Type::widen(fetched.words[byte / 4] >> byte % 4 * 8);
      Cell& cell = total.cells[lane];
      if constexpr (kSums) {
        cell = fmaf(x, weight, cell);
      } else {
        const int32_t index =
            kFindsWinners ? index_of(lane, offset<&Strides::index>(args_, tap)) : 0;
        cell = Rule::combine(cell, Rule::prepare(x, index, args_.recipe));
      }
    }
  }

  NDPOOL_HOST_DEVICE void write(const Lanes& total, Point result,
                                [[maybe_unused]] Taps rows) const {
    const Recipe& recipe = args_.recipe;
    auto divisor = static_cast<float>(recipe.divisor);
    if (recipe.varying == Varying::on_write) divisor *= divisor_at(args_, result);
    const int64_t dest = origin_.dest + offset<&Strides::dest>(args_, result);
    [[maybe_unused]] Words packet{};
    NDPOOL_DEVICE_UNROLL
    for (int lane = 0; lane < kLanes; ++lane) {
      if (!kIsPacked && lane >= live_) break;
      const Cell& cell = total.cells[lane];
      float value = 0;
      if constexpr (kRoutes) {
        value = cell;
      } else {
        value = static_cast<float>(Rule::value(cell, divisor, recipe));
      }
      if constexpr (kSums && !Type::kIsInteger) {
        if (!is_finite(value)) {
          const std::byte* source = kIsPacked ? sources_[0] + lane * kSize : sources_[lane];
          value = careful_average(args_, source, layers_, rows, columns_, divisor);
        }
      }
      if constexpr (kFindsWinners) {
        store_index(recipe.side, pointers_.side,
                    side_of(lane, offset<&Strides::side>(args_, result)), Rule::index(cell));
        if (pointers_.dest == nullptr) continue;
      }
      if constexpr (kIsPacked) {
        packet.words[lane * kSize / 4] |= Type::narrow(value) << lane * kSize % 4 * 8;
      } else {
        Type::store(pointers_.dest, dest + args_.lane_stride.dest * lane, value);
      }
    }
    if constexpr (kIsPacked) at<Words>(pointers_.dest + dest * kSize, 0) = packet;
  }

  static NDPOOL_HOST_DEVICE float divisor_at(const Args& args, Point point) {
    const Divisor rule = args.recipe.divisor_rule;
    return static_cast<float>(args.layers.divisors.divisor(point.layer, rule)) *
           static_cast<float>(args.rows.divisors.divisor(point.row, rule)) *
           static_cast<float>(args.columns.divisors.divisor(point.column, rule));
  }

  static NDPOOL_HOST_DEVICE float weight_at(const Args& args, Point tap) {
    return 1 / divisor_at(args, tap);
  }

  /// One lane again in double, where its float sum may have overflowed on the way.
  static NDPOOL_HOST_DEVICE_RARE float careful_average(const Args& args, const std::byte* source,
                                                       Taps layers, Taps rows, Taps columns,
                                                       float divisor) {
    double sum = 0;
    NDPOOL_DEVICE_LOOP
    for (int32_t i = 0; i < layers.count * rows.count * columns.count; ++i) {
      const int32_t line = i / columns.count;
      const Point tap{layers.first + line / rows.count * args.layers.windows.step(),
                      rows.first + line % rows.count * args.rows.windows.step(),
                      columns.first + i % columns.count * args.columns.windows.step()};
      const double x = Type::load(source, offset<&Strides::source>(args, tap));
      sum += args.recipe.varying == Varying::on_read ? x * weight_at(args, tap) : x;
    }
    return static_cast<float>(sum / divisor);
  }

  const Args& args_;
  const Pointers& pointers_;
  /// Of the first lane, on the axes that are not pooled.
  Offsets origin_;
  const std::byte* sources_[kLanes];
  int live_ = 1;
  int32_t layer_;
  int32_t first_row_;
  int32_t column_;
  Taps layers_;
  Taps columns_;
};

}  // namespace ndpool::cuda
