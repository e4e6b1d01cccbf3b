#include "cpu/map.hpp"

#include <cstring>
#include <utility>

#include "cpu/nest.hpp"

namespace ndpool::cpu {
namespace {

template <int kCellBytes>
void copy_sized(const std::byte* src, std::byte* dst, const Loop cells) {
  if (cells.src == 0 && cells.dst == kCellBytes) {  // The compiler makes vectors of this loop.
    const auto cell = read<std::array<std::byte, kCellBytes>>(src);
    for (int64_t i = 0; i < cells.count; ++i) std::memcpy(dst + i * kCellBytes, &cell, kCellBytes);
    return;
  }
  for (int64_t i = 0; i < cells.count; ++i)
    std::memcpy(dst + i * cells.dst, src + i * cells.src, kCellBytes);
}

void copy_cells(const std::byte* src, std::byte* dst, const Loop& cells, int64_t cell_bytes) {
  if (cells.src == cell_bytes && cells.dst == cell_bytes) {
    std::memcpy(dst, src, cells.count * cell_bytes);
    return;
  }
  switch (cell_bytes) {
    case 1: return copy_sized<1>(src, dst, cells);
    case 2: return copy_sized<2>(src, dst, cells);
    case 4: return copy_sized<4>(src, dst, cells);
    case 8: return copy_sized<8>(src, dst, cells);
    default: return copy_sized<kMaxCellBytes>(src, dst, cells);
  }
}

/// `copy_cells` for each component. `components` has their count and their strides.
void copy_components(const std::byte* src, std::byte* dst, const Loop& components,
                     const Loop& cells, int64_t cell_bytes) {
  for (int64_t i = 0; i < components.count; ++i)
    copy_cells(src + i * components.src, dst + i * components.dst, cells, cell_bytes);
}

/// Runs the kernel on one row whose cells are not adjacent, a piece at a time.
void apply_packed(const Map& map, MapArgs args, const Loop& cells) {
  constexpr int64_t kPiece = 128;
  constexpr int64_t kPieceBytes = kPiece * kMaxCellBytes;
  alignas(64) std::array<std::byte, kPieceBytes * kMaxComponents> in;
  alignas(64) std::array<std::byte, kPieceBytes * kMaxComponents> out;
  const std::byte* const src = std::exchange(args.src, in.data());
  std::byte* const dst = std::exchange(args.dst, out.data());
  const Loop packing{map.src.components, std::exchange(args.src_component_stride, kPieceBytes),
                     kPieceBytes};
  const Loop unpacking{map.dst.components, kPieceBytes,
                       std::exchange(args.dst_component_stride, kPieceBytes)};
  if (cells.src == 0 && args.side_cell == 0) {  // A broadcast cell is converted once.
    args.cells = 1;
    copy_components(src, in.data(), packing, {1, 0, 0}, map.src.bytes);
    map.function(args);
    return copy_components(out.data(), dst, unpacking, {cells.count, 0, cells.dst}, map.dst.bytes);
  }
  for (int64_t done = 0; done < cells.count; done += kPiece) {
    args.cells = std::min(kPiece, cells.count - done);
    copy_components(src + done * cells.src, in.data(), packing,
                    {args.cells, cells.src, map.src.bytes}, map.src.bytes);
    map.function(args);
    copy_components(out.data(), dst + done * cells.dst, unpacking,
                    {args.cells, map.dst.bytes, cells.dst}, map.dst.bytes);
    args.side_offset += kPiece * args.side_cell;
  }
}

/// Cuts a huge block along its outermost axis, so that the run can be cancelled in between.
void apply_in_pieces(const Map& map, const Block& src, const Block& dst, const SideOperand& side) {
  int axis = 0;
  while (dst.box.size[axis] == 1) ++axis;
  const auto apply_to = [&](int64_t first, int64_t count) {
    const auto part = [&](const Block& block) {
      Box box = block.box;
      box.set(axis, {box.begin[axis] + first, box.begin[axis] + first + count});
      return block.part(box);
    };
    map.apply(part(src), part(dst),
              {side.data, side.offset + first * side.stride[axis], side.stride});
  };
  for_each_piece(dst.box.size[axis], volume(dst.box.size, axis + 1), apply_to);
}

}  // namespace

SideOperand SideOperand::indices(const Axes& axes, const Box& box) {
  SideOperand side{nullptr, 0, axes.index_pitch};
  for (int axis = 0; axis < kAxes; ++axis) side.offset += box.begin[axis] * side.stride[axis];
  return side;
}

void Map::apply(const Block& from, const Block& to, const SideOperand& side) const {
  const int64_t total = volume(to.box.size);
  if (total == 0) return;
  if (total > kCellsBetweenChecks) return apply_in_pieces(*this, from, to, side);
  Nest<3> nest;
  for (int axis = 0; axis < kAxes; ++axis) {
    nest.push(to.box.size[axis], {from.stride[axis], to.stride[axis], side.stride[axis]});
  }
  const Nest<3>::Level run = nest.pop();
  const Loop cells{run.count, run.stride[0], run.stride[1]};
  const bool is_direct =
      function != nullptr && (run.count == 1 || (cells.src == src.bytes && cells.dst == dst.bytes));
  const Nest<3>::Level rows = is_direct ? nest.pop() : Nest<3>::Level{1, {}};
  nest.each([&](const Nest<3>::Offsets& at) {
    const MapArgs args{.src = from.data + at[0],
                       .dst = to.data + at[1],
                       .rows = {rows.count, rows.stride[0], rows.stride[1]},
                       .cells = cells.count,
                       .side = side.data,
                       .side_offset = side.offset + at[2],
                       .side_row = rows.stride[2],
                       .side_cell = run.stride[2],
                       .parameter = parameter,
                       .is_min = is_min,
                       .src_component_stride = from.component_stride,
                       .dst_component_stride = to.component_stride,
                       .constants = constants,
                       .is_cold = from.is_cold,
                       .requantization = requantization};
    if (is_direct) {
      function(args);
    } else if (function != nullptr) {
      apply_packed(*this, args, cells);
    } else {
      copy_components(args.src, args.dst,
                      {src.components, from.component_stride, to.component_stride}, cells,
                      src.bytes);
    }
  });
}

}  // namespace ndpool::cpu
