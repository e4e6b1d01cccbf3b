#include "cpu/given/bounds.hpp"

#include <cmath>

#include "geometry/roi.hpp"
#include "ops/valid_cells.hpp"

namespace ndpool::cpu {
namespace {

/// Calls `take(i, position)` for each entry.
template <class T, class Take>
void read_positions_as(std::string_view name, const ConstView& array, int64_t length, Take take) {
  const auto* const first = static_cast<const std::byte*>(array.data);
  const int64_t stride = array.layout.byte_strides()[0];
  for (int64_t i = 0, count = array.layout.shape()[0]; i < count; ++i) {
    const T position = read<T>(first + i * stride);
    if (std::cmp_less(position, 0) || std::cmp_greater(position, length)) {
      fail(name, '[', i, "] is ", +position, "; it must be from 0 to ", length,
           ", the length of the pooled axis");
    }
    take(i, static_cast<int64_t>(+position));
  }
}

template <class Take>
void read_positions(std::string_view name, const ConstView& array, int64_t length, Take take) {
  const TypeInfo& type = info_of(array.layout.dtype());
  const auto of_size = [&]<class T>(T /*example*/) {
    if (type.encoding == Encoding::signed_integer)
      return read_positions_as<T>(name, array, length, take);
    read_positions_as<std::make_unsigned_t<T>>(name, array, length, take);
  };
  switch (type.bytes) {
    case 1: return of_size(std::int8_t{});
    case 2: return of_size(std::int16_t{});
    case 4: return of_size(std::int32_t{});
    default: return of_size(int64_t{});
  }
}

}  // namespace

void read_segments(const SegmentLayouts& layouts, const Buffers& buffers, int64_t length,
                   std::span<geometry::Range> segments) {
  const ConstView starts(buffers.starts, layouts.starts);
  if (!layouts.ends) {
    return read_positions("starts", starts, length,
                          [&, last = int64_t{0}](int64_t i, int64_t offset) mutable {
                            if (offset < last) {
                              fail("starts[", i, "] is ", offset, ", but the offset before it is ",
                                   last, "; offsets must ascend, so sort them or give ends too");
                            }
                            if (i > 0) segments[i - 1] = {last, offset};
                            last = offset;
                          });
  }
  read_positions("starts", starts, length,
                 [&](int64_t i, int64_t start) { segments[i].begin = start; });
  read_positions("ends", {buffers.ends, *layouts.ends}, length, [&](int64_t i, int64_t end) {
    if (end < segments[i].begin) {
      fail("ends[", i, "] is ", end, ", but starts[", i, "] is ", segments[i].begin,
           "; a segment must not end before it starts");
    }
    segments[i].end = end;
  });
}

void read_as_doubles(const Kernels& kernels, const ConstView& array, double* values) {
  const Layout& layout = array.layout;
  Block given{static_cast<std::byte*>(const_cast<void*>(array.data)), {{}, filled(1)}};
  for (int axis = 0; axis < layout.rank(); ++axis) {
    given.box.size[kAxes - layout.rank() + axis] = layout.shape()[axis];
    given.stride[kAxes - layout.rank() + axis] = layout.byte_strides()[axis];
  }
  const Block dense{reinterpret_cast<std::byte*>(values), given.box,
                    dense_strides(given.box.size, sizeof(double))};
  Map{find_map(kernels, MapKind::to_f64, layout.dtype()),
      {bytes_of(layout.dtype())},
      {sizeof(double)}}
      .apply(given, dense);
}

int64_t scale_box(std::span<double, 5> box, int64_t number, double scale, DType real,
                  int64_t images) {
  // As in torchvision, a fraction of an image's number is dropped.
  const bool names_an_image =
      std::trunc(box[0]) >= 0 && box[0] < static_cast<double>(images) && images > 0;
  if (!names_an_image) {
    fail("boxes[", number, ", 0] is ", Scalar(box[0]), ", but the input has ", images,
         " images; start each box with the number of its image, from 0");
  }
  for (std::size_t i = 1; i < box.size(); ++i) {
    const double cells = real == DType::float64
                             ? box[i] * scale
                             : static_cast<float>(box[i]) * static_cast<float>(scale);
    if (std::isnan(cells) || std::abs(cells) > geometry::kMaxRoiCoordinate) {
      fail("boxes[", number, ", ", i, "] is ", Scalar(box[i]),
           "; times spatial_scale it must be a number from -2^30 to 2^30, so clip the boxes");
    }
    box[i] = cells;
  }
  return static_cast<int64_t>(box[0]);
}

}  // namespace ndpool::cpu
