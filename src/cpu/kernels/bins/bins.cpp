// The kernels of bins_api.hpp. Lanes are the contiguous cells, which all share a bin's taps.
#include "cpu/bins_api.hpp"
#include "cpu/kernels/common/columns.hpp"
#include "cpu/kernels/tables/exports.hpp"

namespace ndpool::cpu::NDPOOL_ISA {
namespace {

/// The taps of one bin along one axis.
struct BinTaps {
  const int64_t* offsets;
  const std::byte* values;
  int64_t first;
  int64_t end;

  NDPOOL_INLINE BinTaps(const BinAxis& axis, int64_t bin)
      : offsets(axis.offsets),
        values(axis.values),
        first(axis.bounds[bin]),
        end(axis.bounds[bin + 1]) {}

  template <class T>
  [[nodiscard]] NDPOOL_INLINE T value(int64_t tap) const {
    return load<T>(values + tap * kBytes<T>);
  }
};

/// One bin, for a few vectors of cells from the byte `at` on.
struct Bin {
  BinTaps rows;
  BinTaps columns;
  std::byte* image;
  int64_t place;  ///< In the bins and in the indices.
  int64_t at;

  [[nodiscard]] NDPOOL_INLINE bool is_empty() const {
    return rows.first == rows.end || columns.first == columns.end;
  }
  [[nodiscard]] NDPOOL_INLINE std::byte* cell(int64_t row, int64_t column) const {
    return opaque(displaced(image, rows.offsets[row] + columns.offsets[column]));
  }
};

template <class T>
using Sums = Plain<Add<T>>;

/// Calls `body(cleared vectors, bin, lanes)` for all cells of all bins.
template <class T, class Body>
NDPOOL_INLINE void for_each_bin(const BinArgs& a, Body body) {
  const Stretch<Sums<T>> stretch(a.cells);
  for (int64_t y = 0; y < a.height.count; ++y) {
    for (int64_t x = 0; x < a.width.count; ++x) {
      const int64_t place = y * a.height.pitch + x * a.width.pitch;
      stretch.template each<4>(
          [&](auto vectors, int64_t at, const auto& lanes) NDPOOL_INLINE_LAMBDA {
            body(vectors, Bin{{a.height, y}, {a.width, x}, displaced(a.image, at), place + at, at},
                 lanes);
          });
    }
  }
}

template <class T, BinKernel kKernel>
void max_of_bins(const BinArgs& args) {
  using V = Native<T>;
  using Index = std::conditional_t<sizeof(T) == 4, std::int32_t, int64_t>;
  using Indices = Native<Index>;
  constexpr bool kHasIndices = kKernel != BinKernel::max_number;
  constexpr bool kIsAlong = kKernel == BinKernel::argmax_along;
  const BinArgs a = args;
  for_each_bin<T>(a, [&]<int U>(Columns<Sums<T>, U> best, const Bin& bin,
                                const auto& lanes) NDPOOL_INLINE_LAMBDA {
    const auto index_of = [&](int64_t row, int64_t column) NDPOOL_INLINE_LAMBDA {
      return splat<Indices>(bin.rows.value<Index>(row) + bin.columns.value<Index>(column));
    };
    const T lowest = kIsAlong ? kLowest<T> : -__FLT_MAX__;
    Indices found[U];
    NDPOOL_UNROLL
    for (int u = 0; u < U; ++u) {
      best.v[u] = splat<V>(bin.is_empty() ? 0 : lowest);
      found[u] = kIsAlong ? index_of(bin.rows.first, bin.columns.first) : splat<Indices>(-1);
    }
    for (int64_t row = bin.rows.first; row < bin.rows.end; ++row) {
      for (int64_t column = bin.columns.first; column < bin.columns.end; ++column) {
        const std::byte* const cells = bin.cell(row, column);
        const Indices index = kHasIndices ? index_of(row, column) : Indices{};
        NDPOOL_UNROLL
        for (int u = 0; u < U; ++u) {
          const V v = lanes.load(cells + u * kVectorBytes);
          if constexpr (kHasIndices) {
            // The first of equal numbers wins, and the last NaN if any does.
            const auto wins = kIsAlong ? ~is_number(v) | (v > best.v[u]) : v > best.v[u];
            best.v[u] = wins ? v : best.v[u];
            found[u] = wins ? index : found[u];
          } else if constexpr (kFastExtremeDropsNan) {
            best.v[u] = fast_extreme<true>(v, best.v[u]);
          } else {
            best.v[u] = v > best.v[u] ? v : best.v[u];
          }
        }
      }
    }
    NDPOOL_UNROLL
    for (int u = 0; u < U; ++u) {
      if constexpr (kIsAlong)
        found[u] +=
            lane_numbers<Indices>() + static_cast<Index>(bin.at / kBytes<T> + u * kLanes<V>);
      lanes.store(a.bins + bin.place + u * kVectorBytes, best.v[u]);
      if constexpr (kHasIndices)
        lanes.store(a.indices + bin.place + u * kVectorBytes, bits_as<V>(found[u]));
    }
  });
}

/// Weights are never negative, so a max too can take those of one axis at a time.
template <class T, class Accumulate>
void weighted_bins(const BinArgs& args) {
  const BinArgs a = args;
  for_each_bin<T>(a, [&]<int U>(Columns<Sums<T>, U> zeros, const Bin& bin,
                                const auto& lanes) NDPOOL_INLINE_LAMBDA {
    if (bin.is_empty()) return zeros.write({}, a.bins + bin.place, lanes, false, 1);
    Columns<Plain<Accumulate>, U> total;
    total.clear();
    for (int64_t row = bin.rows.first; row < bin.rows.end; ++row) {
      Columns<Plain<Accumulate>, U> line;
      line.clear();
      for (int64_t column = bin.columns.first; column < bin.columns.end; ++column) {
        const std::byte* const cells = bin.cell(row, column);
        const T weight = bin.columns.value<T>(column);
        NDPOOL_UNROLL
        for (int u = 0; u < U; ++u)
          line.v[u] = Accumulate::combine(line.v[u], weight * lanes.load(cells + u * kVectorBytes));
      }
      const T weight = bin.rows.value<T>(row);
      NDPOOL_UNROLL
      for (int u = 0; u < U; ++u) total.v[u] = Accumulate::combine(total.v[u], weight * line.v[u]);
    }
    total.write({}, a.bins + bin.place, lanes, false, 1);
  });
}

template <class T>
void weighted_bins_gradient(const BinArgs& args) {
  const BinArgs a = args;
  for_each_bin<T>(a, [&]<int U>(Columns<Sums<T>, U> gradient, const Bin& bin,
                                const auto& lanes) NDPOOL_INLINE_LAMBDA {
    gradient.add({}, a.bins + bin.place, lanes);
    for (int64_t row = bin.rows.first; row < bin.rows.end; ++row) {
      for (int64_t column = bin.columns.first; column < bin.columns.end; ++column) {
        std::byte* const cells = bin.cell(row, column);
        const T weight = bin.rows.value<T>(row) * bin.columns.value<T>(column);
        NDPOOL_UNROLL
        for (int u = 0; u < U; ++u) {
          std::byte* const sums = cells + u * kVectorBytes;
          lanes.store(sums, lanes.load(sums) + weight * gradient.v[u]);
        }
      }
    }
  });
}

template <class T>
BinFn bin_kernel_of(BinKernel kernel) {
  switch (kernel) {
    case BinKernel::max_number: return max_of_bins<T, BinKernel::max_number>;
    case BinKernel::argmax_number: return max_of_bins<T, BinKernel::argmax_number>;
    case BinKernel::argmax_along: return max_of_bins<T, BinKernel::argmax_along>;
    case BinKernel::weighted_sum: return weighted_bins<T, Add<T>>;
    case BinKernel::weighted_max: return weighted_bins<T, Max<T>>;
    case BinKernel::weighted_sum_gradient: return weighted_bins_gradient<T>;
  }
  return nullptr;
}

}  // namespace

BinFn find_bin_kernel(BinKernel kernel, DType dtype) {
  if (dtype == DType::float32) return bin_kernel_of<float>(kernel);
  return dtype == DType::float64 ? bin_kernel_of<double>(kernel) : nullptr;
}

}  // namespace ndpool::cpu::NDPOOL_ISA
