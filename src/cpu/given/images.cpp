#include "cpu/given/images.hpp"

#include "cpu/given/jobs.hpp"
#include "cpu/nest.hpp"

namespace ndpool::cpu {
namespace {

template <class From, class To>
void cast_cells(const MapArgs& args) {
  const int64_t cells = args.cells;
  for (int64_t row = 0; row < args.rows.count; ++row) {
    const std::byte* const src = args.src + row * args.rows.src;
    std::byte* const dst = args.dst + row * args.rows.dst;
    for (int64_t i = 0; i < cells; ++i) {
      const auto cell = static_cast<To>(read<From>(src + i * sizeof(From)));
      std::memcpy(dst + i * sizeof cell, &cell, sizeof cell);
    }
  }
}

}  // namespace

Operand image_operand(const Layout& layout) {
  const int64_t element = bytes_of(layout.dtype());
  Operand operand{layout.dtype(), filled(1), filled(element)};
  for (int axis = 0; axis < layout.rank(); ++axis) {
    const int slot = axis == 0   ? kImageAxis
                     : axis == 1 ? kChannel
                                 : kChannel - layout.rank() + axis;
    operand.size[slot] = layout.shape()[axis];
    if (operand.size[slot] > 1) operand.stride[slot] = layout.byte_strides()[axis];
  }
  return operand;
}

Map to_wide_type(const Kernels& kernels, DType elements) {
  if (!is_half(elements)) return Map::copy({bytes_of(elements)});
  return {find_map(kernels, MapKind::to_f32, elements), {bytes_of(elements)}, {sizeof(float)}};
}

Map from_wide_type(const Kernels& kernels, DType elements) {
  if (!is_half(elements)) return Map::copy({bytes_of(elements)});
  return {find_map(kernels, MapKind::from_f32, elements), {sizeof(float)}, {bytes_of(elements)}};
}

Map convert_indices(int64_t from_bytes, int64_t to_bytes) {
  if (from_bytes == to_bytes) return Map::copy({from_bytes});
  return {
      from_bytes < to_bytes ? cast_cells<std::int32_t, int64_t> : cast_cells<int64_t, std::int32_t>,
      {from_bytes},
      {to_bytes}};
}

void rearrange(const Kernels& kernels, const Map& map, const Block& from, const Block& to) {
  if (volume(to.box.size) == 0) return;
  Nest<2> pixels = nest_of(from, to, 0, kChannel);
  const Nest<2>::Level run = pixels.pop();
  const int64_t channels = to.box.size[kChannel];
  const bool reads_planes = run.stride[0] == map.src.bytes;
  const bool writes_planes = run.stride[1] == map.dst.bytes;
  if (reads_planes && writes_planes) {
    Extents plane = to.box.size;
    plane[kChannel] = 1;
    return for_each_tile(to.box, plane,
                         [&](const Box& box) { map.apply(from.part(box), to.part(box)); });
  }
  const bool is_transpose = (reads_planes && to.stride[kChannel] == map.dst.bytes) ||
                            (writes_planes && from.stride[kChannel] == map.src.bytes);
  if (map.function != nullptr || !is_transpose) return map.apply(from, to);
  pixels.each([&](const Nest<2>::Offsets& at) {
    const std::byte* const src = from.data + at[0];
    std::byte* const dst = to.data + at[1];
    kernels.transpose(
        static_cast<int>(map.src.bytes),
        reads_planes
            ? TransposeArgs{src, dst, channels, run.count, from.stride[kChannel], run.stride[1]}
            : TransposeArgs{src, dst, run.count, channels, run.stride[0], to.stride[kChannel]});
  });
}

Block planar_block(Workspace workspace, const Buffer& buffer, const Box& box, int64_t cell_bytes) {
  Block block = workspace.block(buffer, box, cell_bytes);
  Extents plane = box.size;
  plane[kChannel] = 1;
  block.stride = dense_strides(plane, cell_bytes);
  block.stride[kChannel] = volume(plane) * cell_bytes;
  return block;
}

}  // namespace ndpool::cpu
