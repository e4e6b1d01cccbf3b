// What becomes of a window's reduced cell, in the kernels whose element types are data.
#pragma once

#include "cuda/kernels/counted.hpp"

namespace ndpool::cuda {

/// Writes an element, an index or a share, as `params.ending` says. `divisor` is the window's own,
/// unless an average counts its valid cells.
template <class Accumulator>
NDPOOL_HOST_DEVICE void write_result(const OpParams& params, const Pointers& pointers,
                                     const Offsets& offsets, int64_t divisor,
                                     typename Accumulator::Cell cell) {
  bool has_result = true;
  if constexpr (kIsCounted<Accumulator>) {
    has_result = Accumulator::has_result(cell, params);
    if (params.is_average && params.counts_valid_cells) divisor = Accumulator::count(cell);
  }
  if constexpr (requires { Accumulator::share(cell, 0.0, divisor, params); }) {
    if (params.ending == Ending::share) {
      using Share = decltype(Accumulator::share(cell, 0.0, divisor, params));
      const double gradient = load(params.side, pointers.side, offsets.side);
      at<Share>(pointers.dest, offsets.dest) =
          has_result ? Accumulator::share(cell, gradient, divisor, params) : Share{};
      return;
    }
  }
  if constexpr (requires { Accumulator::index(cell); }) {
    if (pointers.side != nullptr) {
      store_index(params.side, pointers.side, offsets.side,
                  has_result ? Accumulator::index(cell) : -1);
    }
    if (pointers.dest == nullptr) return;
  }
  store_bits(
      params.dest.bytes, pointers.dest, offsets.dest,
      has_result ? bits_of(params.dest, Accumulator::value(cell, divisor, params)) : params.fill);
}

}  // namespace ndpool::cuda
