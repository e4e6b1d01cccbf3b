#include "plan/index_base.hpp"

#include <cstring>

#include "core/arithmetic.hpp"
#include "core/layout.hpp"
#include "cpu/cancellation.hpp"

namespace ndpool {

IndexRebase::IndexRebase(IndexBase base, const geometry::Geometry& geometry, const Layout& indices)
    : indices_(indices), order_(memory_order(indices)), plane_pitches_(indices.shape()) {
  int64_t cells = 1;
  for (int axis = geometry.rank - 1; axis >= 0; --axis) {
    if (!geometry.pooled[axis]) continue;
    cells *= geometry.windows[axis].inputs();
    if (base == IndexBase::tensor_column_major) {
      reversed_lengths_.push_back(geometry.windows[axis].inputs());
    }
  }
  for (int axis = geometry.rank - 1; axis >= 0; --axis) {
    plane_pitches_[axis] = geometry.pooled[axis] ? 0 : cells;
    if (!geometry.pooled[axis]) cells *= geometry.windows[axis].inputs();
  }
  if (indices.dtype() == DType::int32 && cells - 1 > INT32_MAX) {
    fail("indices has type int32, but its index_base counts ", cells, " cells; use int64");
  }
}

void IndexRebase::run(void* indices, const Dims& origin) const {
  int64_t start = 0;
  for (int axis = 0; axis < origin.size(); ++axis) start += origin[axis] * plane_pitches_[axis];
  auto* first = static_cast<std::byte*>(indices);
  if (indices_.dtype() == DType::int32) {
    run_from_axis<std::int32_t>(0, first, start);
  } else {
    run_from_axis<int64_t>(0, first, start);
  }
}

template <class Index>
void IndexRebase::run_from_axis(int position, std::byte* first, int64_t plane_start) const {
  const auto axis = static_cast<int>(order_[position]);
  const int64_t length = indices_.shape()[axis];
  const int64_t step = indices_.byte_strides()[axis];
  const int64_t pitch = plane_pitches_[axis];
  if (position + 1 < order_.size()) {
    const int64_t total = indices_.element_count();
    for (int64_t i = 0; i < length; ++i) {
      // The innermost rows may be too short to afford a check each.
      if (position + 2 < order_.size() || i % 64 == 0) cpu::check_cancellation_within(total);
      run_from_axis<Index>(position + 1, first + i * step, plane_start + i * pitch);
    }
    return;
  }
  const bool transposes = reversed_lengths_.size() > 1;
  for (int64_t i = 0; i < length; ++i) {
    Index index = 0;  // The array need not be aligned.
    std::memcpy(&index, first + i * step, sizeof index);
    if (index < 0) continue;
    index =
        static_cast<Index>(plane_start + i * pitch + (transposes ? column_major(index) : index));
    std::memcpy(first + i * step, &index, sizeof index);
  }
}

int64_t IndexRebase::column_major(int64_t index) const {
  int64_t result = 0;
  for (const int64_t length : reversed_lengths_) {
    result = result * length + index % length;
    index /= length;
  }
  return result;
}

}  // namespace ndpool
