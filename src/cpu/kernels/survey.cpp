// Checks indices that a caller supplies.
#include "cpu/kernels/elements.hpp"
#include "cpu/kernels/tables.hpp"

namespace ndpool::cpu::NDPOOL_ISA {
namespace {

template <class Index>
IndexSurvey survey(const std::byte* first, int64_t count, int64_t step, int64_t limit) {
  using V = Native<Index>;
  const auto last = static_cast<Index>(lesser<int64_t>(limit - 1, kHighest<Index>));
  IndexSurvey found{0, -1};
  int64_t i = 0;
  // Nearly always all is in order, and one test of a block shows it.
  constexpr int64_t kBlock = 16 * kLanes<V>;
  while (i < count) {
    if (step == kBytes<Index> && i + kBlock <= count) {
      V unusual{};
      for (int64_t at = 0; at < kBlock; at += kLanes<V>) {
        const V indices = load<V>(first + (i + at) * step);
        unusual |= indices | (indices > last);
      }
      Index any = 0;
      for (int lane = 0; lane < kLanes<V>; ++lane) any |= unusual[lane];
      if (any >= 0) {
        i += kBlock;
        continue;
      }
    }
    for (const int64_t end = lesser(i + kBlock, count); i < end; ++i) {
      const auto index = load<Index>(first + i * step);
      found.skipped += index == -1 ? 1 : 0;
      if (index < -1 || index > last) found.offender = index;
    }
  }
  return found;
}

}  // namespace

IndexSurvey survey_indices(DType dtype, const std::byte* first, int64_t count, int64_t step,
                           int64_t limit) {
  return dtype == DType::int32 ? survey<std::int32_t>(first, count, step, limit)
                               : survey<int64_t>(first, count, step, limit);
}

}  // namespace ndpool::cpu::NDPOOL_ISA
