// The loop that every elementwise kernel shares.
#pragma once

#include "cpu/kernel_api.hpp"
#include "cpu/kernels/common/elements.hpp"
#include "cpu/kernels/simd/partial.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

/// The side operand at one place in a row.
struct Side {
  const std::byte* data;
  int64_t offset;
  int64_t step;

  template <class V>
  NDPOOL_INLINE V values() const {
    return step == 0 ? splat<V>(load<LaneOf<V>>(data + offset)) : load<V>(data + offset);
  }
};

/// Stores `body(vector, side)` for each vector of type In, which holds N cells.
template <class In, int N = kLanes<In>, class Body>
NDPOOL_INLINE void map_cells(const MapArgs& args, Body body) {
  using Out = decltype(body(In{}, Side{}));
  const MapArgs a = args;
  const int64_t whole = a.cells / N;
  const int64_t rest = a.cells % N;
  const Part<In> in_tail(rest * (kLanes<In> / N));
  const Part<Out> out_tail(rest * (kLanes<Out> / N));
  for (int64_t row = 0; row < a.rows.count; ++row) {
    const std::byte* src = a.src + row * a.rows.src;
    std::byte* dst = a.dst + row * a.rows.dst;
    Side side{a.side, a.side_offset + row * a.side_row, a.side_cell};
    for (int64_t i = 0; i < whole; ++i) {
      store(dst, body(load<In>(src), side));
      src += sizeof(In);
      dst += sizeof(Out);
      side.offset += N * side.step;
    }
    if (rest != 0) out_tail.store(dst, body(in_tail.load(src), side));
  }
}

/// Cells per step, so that the wider of two types fills a native vector.
template <class A, class B>
inline constexpr int kCellsPerStep = kVectorBytes / greater(kBytes<Stored<A>>, kBytes<Stored<B>>);

/// Cells per step for 16-byte cells.
inline constexpr int kPairs = kVectorBytes / 16;

template <class T, int N>
using StoredVec = Vec<Stored<T>, N>;

}  // namespace ndpool::cpu::NDPOOL_ISA
