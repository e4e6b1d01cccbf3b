#include "cuda/built_accumulator.hpp"

#include <algorithm>
#include <stdexcept>

#include "core/dtype.hpp"
#include "cuda/kernels/counted.hpp"
#include "cuda/kernels/list.hpp"
#include "cuda/op_params.hpp"

namespace ndpool::cuda {
namespace {

struct Entry {
  std::string_view name;
  int64_t cell_bytes;
  bool is_counted;
};

#define NDPOOL_ENTRY(X, name, ...) Entry{#name, sizeof(__VA_ARGS__::Cell), kIsCounted<__VA_ARGS__>},
constexpr std::array kEntries{NDPOOL_PLAIN_ACCUMULATORS(NDPOOL_ENTRY, )
                                  NDPOOL_COUNTED_ACCUMULATORS(NDPOOL_ENTRY, )};

std::optional<BuiltAccumulator> find_accumulator(const std::string& name) {
  const auto entry = std::ranges::find(kEntries, name, &Entry::name);
  if (entry == kEntries.end()) return std::nullopt;
  return BuiltAccumulator{name, entry->cell_bytes, entry->is_counted,
                          name == kMax.name || name == kTotal.name};
}

/// The end of the name of an accumulator whose `Number` is double or int64_t.
std::string_view wide_suffix(const Pooling& pooling) {
  if (!pooling.accumulator.has_several_numbers) return "";
  const OpParams& params = pooling.params;
  return is_float(params.source) || params.dest.is_float ? "_double" : "_integer";
}

std::optional<BuiltAccumulator> plain_accumulator(const Pooling& pooling) {
  const OpParams& params = pooling.params;
  const std::string_view name = pooling.accumulator.name;
  // The gather that finishes such a gradient takes its sums in double.
  if (pooling.is_gradient && params.ending == Ending::cell)
    return find_accumulator(concat(name, wide_suffix(pooling)));
  if (!pooling.is_plain() || params.ending != Ending::value) return std::nullopt;
  const DType dtype = params.source;
  if (is_exact_as_float(dtype)) return find_accumulator(std::string(name));
  // Only counted accumulators read the other integers as floats.
  if (!is_float(dtype) && params.dest.is_float) return std::nullopt;
  return find_accumulator(concat(name, wide_suffix(pooling)));
}

}  // namespace

BuiltAccumulator counted_accumulator(const Pooling& pooling) {
  // An argmax that is given no array for its indices is a max.
  const Accumulator& wanted = pooling.accumulator == kMax ? kArgmax : pooling.accumulator;
  const std::string name = concat("counted_", wanted.name, wide_suffix(pooling));
  if (auto found = find_accumulator(name)) return *found;
  throw std::logic_error("kernels/list.hpp lacks the accumulator " + name);
}

BuiltAccumulator pass_accumulator(const Pooling& pooling) {
  if (auto plain = plain_accumulator(pooling)) return *plain;
  return counted_accumulator(pooling);
}

}  // namespace ndpool::cuda
