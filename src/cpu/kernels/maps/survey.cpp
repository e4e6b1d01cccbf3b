// Checks indices that a caller supplies.
#include "cpu/assert.hpp"
#include "cpu/kernels/common/elements.hpp"
#include "cpu/kernels/tables/exports.hpp"

namespace ndpool::cpu::NDPOOL_ISA {
namespace {

template <class Index>
IndexSurvey survey(const std::byte* first, int64_t count, int64_t step, int64_t limit) {
  using V = Native<Index>;
  const auto last = static_cast<Index>(lesser<int64_t>(limit - 1, kHighest<Index>));
  IndexSurvey found{0, -1};
  int64_t i = 0;
  // Nearly always all is in order, and the vectors show it at once.
  if (step == kBytes<Index>) {
    using Unsigned = Native<std::make_unsigned_t<Index>>;
    V signs{};  // Of each index, and of its distance below the last.
    for (; i + kLanes<V> <= count; i += kLanes<V>) {
      const V indices = load<V>(first + i * kBytes<Index>);
      signs |= indices | bits_as<V>(bits_as<Unsigned>(splat<V>(last)) - bits_as<Unsigned>(indices));
    }
    for (int lane = 0; lane < kLanes<V>; ++lane) {
      if (signs[lane] < 0) i = 0;
    }
  }
  for (; i < count; ++i) {
    const auto index = load<Index>(first + i * step);
    found.skipped += index == -1 ? 1 : 0;
    if (index < -1 || index > last) found.offender = index;
  }
  return found;
}

}  // namespace

IndexSurvey survey_indices(DType dtype, const std::byte* first, int64_t count, int64_t step,
                           int64_t limit) {
  NDPOOL_ASSERT(dtype == DType::int32 || dtype == DType::int64);
  return dtype == DType::int32 ? survey<std::int32_t>(first, count, step, limit)
                               : survey<int64_t>(first, count, step, limit);
}

}  // namespace ndpool::cpu::NDPOOL_ISA
