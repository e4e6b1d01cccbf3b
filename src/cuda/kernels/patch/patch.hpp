// Computes one patch: the columns of each source row are reduced first, then the rows and the
// layers. packed.hpp and staged.hpp find a thread's patch and supply the `Memory` that it is in.
//
// A `Memory` has a `Box` of `sources` and one of `results`, and loads and stores by their offsets.
// Loading from outside the sources gives `PatchArgs::blank`, so padding needs no branch, and a
// value that is stored outside the results is dropped.
#pragma once

#include "cuda/kernels/patch/lanes.hpp"

namespace ndpool::cuda {

/// The part of an array that a `Memory` holds.
struct Box {
  /// What a position on one axis adds to an offset.
  [[nodiscard]] NDPOOL_HOST_DEVICE uint32_t offset(int axis, PatchTap tap) const {
    const auto within = static_cast<uint32_t>(tap.position - begin[axis]);
    return tap.is_inside || within < count[axis] ? within * pitch[axis] : kOutside;
  }

  int32_t begin[kPatchAxes];
  uint32_t count[kPatchAxes];
  uint32_t pitch[kPatchAxes];
  /// The offset of the box's first cell, in the thread's channel.
  uint32_t origin;
};

/// An index that needs more than 32 bits names no cell, like -1.
template <class Index, int kCount>
NDPOOL_HOST_DEVICE Several<uint32_t, kCount> load_indices(const std::byte* from) {
  const auto bits = Packet<sizeof(Index) * kCount>::load(from);
  Several<uint32_t, kCount> indices;
  NDPOOL_DEVICE_UNROLL
  for (int i = 0; i < kCount; ++i) {
    if constexpr (sizeof(Index) == 8) {
      indices.at[i] = bits.words[2 * i + 1] == 0 ? bits.words[2 * i] : UINT32_MAX;
    } else {
      indices.at[i] = bits.words[i];
    }
  }
  return indices;
}

/// None of the indices is negative.
template <int kCount>
NDPOOL_HOST_DEVICE void store_indices(std::byte* to, bool are_int64,
                                      const int32_t (&indices)[kCount]) {
  Packet<8 * kCount> wide{};
  Packet<4 * kCount> narrow;
  NDPOOL_DEVICE_UNROLL
  for (int i = 0; i < kCount; ++i) wide.words[2 * i] = narrow.words[i] = indices[i];
  if (are_int64) {
    wide.store(to);
  } else {
    narrow.store(to);
  }
}

template <Stencil kStencil, PatchAccumulator kAccumulator, Access kAccess, DType kType>
class Patch {
 public:
  static constexpr PatchShape kShape =
      shape_of(kStencil, kAccumulator, kAccess, sizeof(typename Element<kType>::Stored));
  using Lanes = LanesOf<kAccumulator, kType, kShape.lanes>;

 private:
  static constexpr bool kIsGradient = is_gradient(kAccumulator);

  template <int kCount>
  using Fixed =
      std::conditional_t<kIsGradient, TransposedWindows<kShape.kernel, kShape.stride, kCount>,
                         FixedWindows<kShape.kernel, kShape.stride, kCount>>;
  using Columns = std::conditional_t<
      kStencil == Stencil::wide, WideWindows<kShape.columns>,
      std::conditional_t<kStencil == Stencil::any, AnyWindows<1>, Fixed<kShape.columns>>>;
  using Rows = std::conditional_t<kShape.kernel == 0, AnyWindows<kShape.rows>, Fixed<kShape.rows>>;

 public:
  /// `numbers` counts the patches before this one on each axis.
  NDPOOL_HOST_DEVICE Patch(const PatchArgs& args, const int32_t (&numbers)[kPatchAxes])
      : args_(args),
        lanes_(args),
        columns_(args, kColumns, numbers[kColumns]),
        rows_(args, kRows, numbers[kRows]),
        layers_(args, kLayers, numbers[kLayers]) {}

  template <class Memory>
  NDPOOL_HOST_DEVICE void compute(const Memory& memory) const {
    if constexpr (kAccumulator == PatchAccumulator::route) {
      // A branch at each load would make it wait for the loads before it.
      write(memory, args_.has_int64_indices ? route<uint64_t>(memory) : route<uint32_t>(memory));
    } else if constexpr (kAccumulator == PatchAccumulator::max ||
                         kAccumulator == PatchAccumulator::argmax) {
      write(memory, reduce(memory));
    } else {
      Results results = reduce(memory);
      [[maybe_unused]] const bool are_finite = divide(results);
      write(memory, results);
      if constexpr (!Element<kType>::kIsInteger) {
        if (!are_finite) repair(memory);
      }
    }
  }

 private:
  using Value = typename Lanes::Value;
  using Results = Several<Several<Value, Columns::kResults>, Rows::kResults>;

  template <class Memory>
  [[nodiscard]] NDPOOL_HOST_DEVICE Results reduce(const Memory& memory) const {
    const Box& box = memory.sources;
    const auto along = [&](int axis, const auto& windows, uint32_t start, auto read) {
      return windows.reduce(lanes_, [&](PatchTap tap) {
        auto value = read(start + box.offset(axis, tap));
        for_each_lanes([&](Value& each) { lanes_.mark(each, args_.axes[axis], tap); }, value);
        return value;
      });
    };
    const auto cell = [&](uint32_t offset) { return lanes_.prepare(memory.load(offset)); };
    const auto row = [&](uint32_t start) { return along(kColumns, columns_, start, cell); };
    if constexpr (kShape.kernel > 0) {
      // All of a layer is unrolled, so its loads are in flight together.
      const auto layer = [&](uint32_t start) { return along(kRows, rows_, start, row); };
      if constexpr (kShape.pools_layers) {
        return along(kLayers, layers_, box.origin, layer).at[0];
      } else {
        const PatchTap own{.position = layers_.result(0), .is_inside = true};
        Results results = layer(box.origin + box.offset(kLayers, own));
        for_each_lanes([&](Value& each) { lanes_.mark(each, args_.axes[kLayers], own); }, results);
        return results;
      }
    } else {
      // The rows are a loop anyway, and inside it the layers need registers for one row only.
      static_assert(kAccumulator != PatchAccumulator::argmax, "ties need the layers outermost");
      const auto stack = [&](uint32_t start) { return along(kLayers, layers_, start, row).at[0]; };
      return along(kRows, rows_, box.origin, stack);
    }
  }

  /// Adds each window's gradient to the result that its saved index names. That cannot be done an
  /// axis at a time.
  template <class Index, class Memory>
  [[nodiscard]] NDPOOL_HOST_DEVICE Results route(const Memory& memory) const {
    const Box& box = memory.sources;
    const PatchAxis& layers = args_.axes[kLayers];
    const int32_t row_pitch = args_.axes[kRows].index_pitch;
    const int32_t column_pitch = args_.axes[kColumns].index_pitch;
    const auto first_index =
        static_cast<uint32_t>(layers_.result(0) * layers.index_pitch + rows_.result(0) * row_pitch +
                              columns_.result(0) * column_pitch);
    Results results;
    clear(lanes_, results);
    const auto take = [&](uint32_t offset, int row, int column) {
      const Value gradient = lanes_.prepare(memory.load(offset));
      const auto saved =
          load_indices<Index, Lanes::kLanes>(memory.template saved_indices_at<Index>(offset));
      for_each_result([&](int i, int j) {
        if (!Rows::holds(row, i) || !Columns::holds(column, j)) return;
        NDPOOL_DEVICE_UNROLL
        for (int lane = 0; lane < Lanes::kLanes; ++lane) {
          if (saved.at[lane] - first_index ==
              static_cast<uint32_t>(i * row_pitch + j * column_pitch)) {
            results.at[i].at[j].sums[lane] += gradient.sums[lane];
          }
        }
      });
    };
    const int32_t own = layers_.result(0);
    const Interval sources =
        kShape.pools_layers ? clipped(layers, layers.window(own)) : Interval{own, own + 1};
    NDPOOL_DEVICE_LOOP
    for (int32_t layer = sources.begin; layer < sources.end; ++layer) {
      const uint32_t start = box.origin + box.offset(kLayers, {layer, true});
      NDPOOL_DEVICE_UNROLL
      for (int row = 0; row < Rows::kSources; ++row) {
        NDPOOL_DEVICE_UNROLL
        for (int column = 0; column < Columns::kSources; ++column) {
          take(start + box.offset(kRows, {rows_.source(row)}) +
                   box.offset(kColumns, {columns_.source(column)}),
               row, column);
        }
      }
    }
    return results;
  }

  template <class Use>
  static NDPOOL_HOST_DEVICE void for_each_result(Use use) {
    NDPOOL_DEVICE_UNROLL
    for (int i = 0; i < Rows::kResults; ++i) {
      NDPOOL_DEVICE_UNROLL
      for (int j = 0; j < Columns::kResults; ++j) use(i, j);
    }
  }

  /// Whether each result has a divisor of its own. A gradient has divided its sources instead.
  [[nodiscard]] NDPOOL_HOST_DEVICE bool divides_each() const {
    return !kIsGradient && args_.divisors_vary;
  }

  /// Turns sums into averages, and says whether they are all finite.
  NDPOOL_HOST_DEVICE bool divide(Results& results) const {
    float row_factors[Rows::kResults];
    float column_factors[Columns::kResults];
    for_each_result([&](int i, int j) {
      row_factors[i] = args_.divisor;
      column_factors[j] = 1;
    });
    if (divides_each()) {
      for_each_result([&](int i, int j) {
        row_factors[i] = layers_.factor(layers_.result(0)) * rows_.factor(rows_.result(i));
        column_factors[j] = columns_.factor(columns_.result(j));
      });
    }
    float witness = 0;  // It becomes NaN if a result is not finite.
    for_each_result([&](int i, int j) {
      const float divisor = row_factors[i] * column_factors[j];
      const float reciprocal = rough_reciprocal(divisor);
      NDPOOL_DEVICE_UNROLL
      for (float& sum : results.at[i].at[j].sums) {
        sum = quotient(sum, divisor, reciprocal);
        witness = fmaf(sum, 0, witness);
      }
    });
    return witness == 0;
  }

  [[nodiscard]] NDPOOL_HOST_DEVICE uint32_t result_offset(const Box& box, int i, int j) const {
    return box.origin + box.offset(kLayers, {layers_.result(0), true}) +
           box.offset(kRows, {rows_.result(i)}) + box.offset(kColumns, {columns_.result(j)});
  }

  template <class Memory>
  NDPOOL_HOST_DEVICE void write(const Memory& memory, const Results& results) const {
    for_each_result([&](int i, int j) {
      const uint32_t offset = result_offset(memory.results, i, j);
      const Value& value = results.at[i].at[j];
      memory.store(offset, lanes_.finish(value));
      if constexpr (kAccumulator == PatchAccumulator::argmax) {
        if (offset < kOutside)
          store_indices(memory.indices_at(offset), args_.has_int64_indices, value.indices);
      }
    });
  }

  /// Sums again in double each result that is not finite, as its float sum may have overflowed.
  template <class Memory>
  NDPOOL_HOST_DEVICE void repair(const Memory& memory) const {
    using Type = Element<kType>;
    keep_accesses_in_order();  // The results were stored as packets, and are now read as elements.
    NDPOOL_DEVICE_LOOP
    for (int number = 0; number < Rows::kResults * Columns::kResults * Lanes::kLanes; ++number) {
      const int lane = number % Lanes::kLanes;
      const int i = number / Lanes::kLanes / Columns::kResults;
      const int j = number / Lanes::kLanes % Columns::kResults;
      const uint32_t offset = result_offset(memory.results, i, j);
      if (offset >= kOutside || is_finite(Type::load(memory.result_at(offset), lane))) continue;
      const double average = exact_average(memory, rows_.result(i), columns_.result(j), lane);
      Type::store(memory.result_at(offset), lane, static_cast<float>(average));
    }
  }

  template <class Memory>
  [[nodiscard]] NDPOOL_HOST_DEVICE double exact_average(const Memory& memory, int32_t row,
                                                        int32_t column, int lane) const {
    const Box& box = memory.sources;
    const auto sum_along = [&](int axis, int32_t position, uint32_t start, auto read) {
      const PatchAxis& along = args_.axes[axis];
      const auto step = along.dilation.value<int32_t>();
      // Undilated windows may have any amount of padding. Dilated ones have only a few taps.
      Interval window = along.window(position);
      if (step == 1) window = clipped(along, window);
      double sum = 0;
      NDPOOL_DEVICE_LOOP
      for (int32_t tap = window.begin; tap < window.end; tap += step) {
        const uint32_t offset = box.offset(axis, {tap});
        if (offset >= kOutside) continue;
        float weight = 1;
        if (kIsGradient && args_.divisors_vary && axis != kLayers) {
          weight = rough_reciprocal(axis == kRows ? rows_.factor(tap) : columns_.factor(tap));
        }
        sum += weight * read(start + offset);
      }
      return sum;
    };
    const int32_t layer = layers_.result(0);
    const double sum = sum_along(kLayers, layer, box.origin, [&](uint32_t layer_start) {
      return sum_along(kRows, row, layer_start, [&](uint32_t row_start) {
        return sum_along(kColumns, column, row_start, [&](uint32_t offset) -> double {
          return Element<kType>::load(memory.source_at(offset), lane);
        });
      });
    });
    return sum / (divides_each()
                      ? layers_.factor(layer) * rows_.factor(row) * columns_.factor(column)
                      : args_.divisor);
  }

  const PatchArgs& args_;
  Lanes lanes_;
  Columns columns_;
  Rows rows_;
  AnyWindows<1> layers_;
};

}  // namespace ndpool::cuda
