#include "cpu/select/selection.hpp"

#include <bit>

#include "core/dtype.hpp"
#include "cpu/lowering_valid_cells.hpp"
#include "ops/op_table.hpp"
#include "ops/valid_cells.hpp"

namespace ndpool::cpu {
namespace {

constexpr CellFormat kFloat64{sizeof(double)};

/// Without a kernel, as between signed integers and their keys, the map copies.
Map key_map(const Operation& operation, KeyMap kind, DType type, CellFormat src, CellFormat dst,
            double parameter = 0) {
  return {operation.kernels.select->map(kind, type), src, dst, parameter};
}

/// Where only `missing` skips cells, one map that tests them too saves the two steps of a mask.
void test_on_load(Loading& loading, MapFn testing) {
  if (!loading.mask || loading.mask->where || testing == nullptr) return;
  loading.load.function = testing;
  loading.load.constants = loading.mask->validity->constants;
  loading.mask.reset();
}

void add_loads(Selection& selection, const Operation& operation) {
  const DType input = operation.input;
  const CellFormat key{selection.key_bytes()};
  selection.keys.load = key_map(operation, KeyMap::to_key, input, key, key);
  if (input == DType::boolean)
    selection.keys.load.function = find_map(operation.kernels, MapKind::normalise, input);
  selection.marks.load = key_map(operation, KeyMap::to_mark, unsigned_type(key.bytes), key, key);
  for (Loading* const loading : {&selection.keys, &selection.marks}) {
    restrict_to_valid_cells(*loading, operation,
                            {static_cast<std::uint64_t>(selection.highest_key())});
  }
  test_on_load(selection.keys, operation.kernels.select->map(KeyMap::to_valid_key, input));
  test_on_load(selection.marks, selection.marks.load.function);
  selection.indices.load =
      key_map(operation, KeyMap::to_index, DType::int64, key, {sizeof(int64_t)});
  selection.indices.takes_indices = true;
}

void add_stores(Selection& selection, const Operation& operation) {
  const Spec& spec = operation.spec;
  const DType result = result_type(spec, operation.input);
  // The key of a bool is 0 or 1.
  const DType input = operation.input == DType::boolean ? DType::int8 : operation.input;
  const bool keeps_type = result == operation.input;
  const CellFormat key{selection.key_bytes()};
  const CellFormat two_keys{key.bytes, 2};
  const bool is_halfway =
      !selection.interpolates() || spec.method == QuantileMethod::midpoint || spec.q == 0.5;
  if (keeps_type) selection.from_key = key_map(operation, KeyMap::from_key, input, key, key);
  if (keeps_type && is_halfway) {
    selection.interpolate = key_map(operation, KeyMap::midpoint, input, two_keys, key);
  } else if (!is_float(result) && key.bytes == 8) {
    selection.interpolate = key_map(operation, KeyMap::interpolate_exactly, input, two_keys, key);
  } else {
    selection.interpolate = key_map(operation, KeyMap::interpolate, input, two_keys, kFloat64);
    if (result != DType::float64) {
      selection.from_float64 =
          Map{find_map(operation.kernels, MapKind::from_f64, result), kFloat64, {bytes_of(result)}};
    }
  }

  const auto count_maps = [&](int64_t bytes) {
    const DType type = unsigned_type(bytes);
    CountMaps maps{key_map(operation, KeyMap::has_enough, type, {bytes}, {1},
                           static_cast<double>(selection.least_count)),
                   std::nullopt};
    if (!is_halfway)
      maps.upper_share = key_map(operation, KeyMap::upper_share, type, {bytes}, kFloat64, spec.q);
    return maps;
  };
  selection.key_sized_counts = count_maps(key.bytes);
  selection.int64_counts = count_maps(sizeof(int64_t));
  // An empty window that no least count rules out gets the default, whatever the spec's fill value.
  const Scalar fill = fill_value_in(counts_valid_cells(spec) ? spec : Spec{}, result);
  selection.fill =
      keep_valid(operation.kernels, {bytes_of(result)}, {bits_of(operation.kernels, fill, result)});
}

}  // namespace

std::shared_ptr<const Selection> lower_selection(const Operation& operation) {
  const Spec& spec = operation.spec;
  Selection selection;
  if (info_of(spec.op).interpolates) selection.quantile = {spec.q, spec.method};
  selection.key_size = std::countr_zero(size_of(operation.input));
  selection.is_float = is_float(operation.input);
  selection.skips_cells = skips_cells(operation);
  if (counts_valid_cells(spec))
    selection.least_count = std::max<int64_t>(least_valid_cells(spec), 1);
  add_loads(selection, operation);
  add_stores(selection, operation);
  return std::make_shared<const Selection>(selection);
}

}  // namespace ndpool::cpu
