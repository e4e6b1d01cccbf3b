// The gradient of a max or a min from its tap numbers, with channels as lanes. Each input cell adds
// up the gradients of the windows whose number names it, so it is written once and never read.
#include "cpu/assert.hpp"
#include "cpu/kernels/common/elements.hpp"
#include "cpu/kernels/tables/exports.hpp"

namespace ndpool::cpu::NDPOOL_ISA {
namespace {

constexpr int kChannelLanes = kLanes<Native<float>>;

/// U vectors of the channels of one position, from `channel` on.
template <class T, int U>
NDPOOL_INLINE void gather_channels(const TapGatherArgs& args, const TapLink* columns,
                                   int64_t column_count, int64_t channel, std::byte* dst) {
  using Cells = Vec<Stored<T>, kChannelLanes>;
  using Numbers = Native<std::int32_t>;
  Native<float> sums[U]{};
  for (const TapLink* row = args.rows; row != args.rows + args.row_count; ++row) {
    const std::byte* const row_gradients =
        args.gradients + row->gradient + channel * kBytes<Stored<T>>;
    const std::byte* const row_numbers = args.numbers + row->number + channel;
    for (const TapLink* column = columns; column != columns + column_count; ++column) {
      const std::byte* const gradients = row_gradients + column->gradient;
      const std::byte* const numbers = row_numbers + column->number;
      const auto wanted = splat<Numbers>(row->tap + column->tap);
      NDPOOL_UNROLL
      for (int u = 0; u < U; ++u) {
        const auto bytes = load<Vec<std::uint8_t, kChannelLanes>>(numbers + u * kChannelLanes);
        Matcher().add(sums[u], widen<T, float>(load<Cells>(gradients + u * kBytes<Cells>)),
                      convert<std::int32_t>(bytes), wanted);
      }
    }
  }
  dst += channel * kBytes<Stored<T>>;
  if (args.prefetch != 0) prefetch<U * kBytes<Cells>>(dst, args.prefetch);
  NDPOOL_UNROLL
  for (int u = 0; u < U; ++u) store(dst + u * kBytes<Cells>, narrow<T>(sums[u]));
}

template <class T>
void gather_line(const TapGatherArgs& given) {
  constexpr int kGroup = kVectorBytes == 64 ? 4 : 8;
  const TapGatherArgs args = given;
  NDPOOL_ASSERT(args.channels >= kChannelLanes);
  for (int64_t x = 0; x < args.positions; ++x) {
    const TapLink* const columns = args.columns + x * args.most_columns;
    const int64_t count = args.column_counts[x];
    std::byte* const dst = args.dst + x * args.dst_stride;
    int64_t channel = 0;
    for (; channel + kGroup * kChannelLanes <= args.channels; channel += kGroup * kChannelLanes)
      gather_channels<T, kGroup>(args, columns, count, channel, dst);
    for (; channel + 2 * kChannelLanes <= args.channels; channel += 2 * kChannelLanes)
      gather_channels<T, 2>(args, columns, count, channel, dst);
    // The last vector overlaps the one before.
    for (; channel < args.channels; channel += kChannelLanes)
      gather_channels<T, 1>(args, columns, count, lesser(channel, args.channels - kChannelLanes),
                            dst);
  }
}

}  // namespace

TapGatherFn tap_gather_kernel(DType dtype) {
  return with_element_type(dtype, []<class T>() -> TapGatherFn {
    if constexpr (kIsHalf<T> || std::is_same_v<T, float>) return gather_line<T>;
    return nullptr;
  });
}

}  // namespace ndpool::cpu::NDPOOL_ISA
