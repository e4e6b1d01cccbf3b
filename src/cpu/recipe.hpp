// Every op on every type is write(reduce(read(x))). This is the one place that says how.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "cpu/divisors.hpp"
#include "cpu/map.hpp"

namespace ndpool::cpu {

/// A float32 sum that is rounded at most this often is within the promised 1e-5.
inline constexpr int kMaxRoundings = 128;

struct Recipe {
  std::string_view name;
  const FoldKernels* reducer = nullptr;
  /// Kernels that do all three steps at once, for the windows that they take. May be null.
  const FoldKernels* fused = nullptr;
  /// The recipe differs from the next one only in `fused`.
  bool is_fused_or_skipped = false;
  Map read;
  Map write;
  /// Set if cells are keys; `read` then takes each cell's index.
  std::optional<Map> write_indices;
  /// Set for averages. They go to `write`, or to `read` for a gradient.
  std::optional<Divisors> divisors;
  bool divides_on_read = false;
  /// If any of these `FloatScope` flags is raised, the next recipe must redo the tile.
  unsigned failure_flags = 0;
};

/// One recipe, or a quick one that can fail and then a careful one.
using Recipes = std::vector<Recipe>;

/// float64 for float64, and float32 for the other floats.
DType wide_type(DType dtype);

class Cookbook {
 public:
  /// `axes` are the forward windows.
  Cookbook(const Kernels& kernels, const Axes& axes, const Spec& spec, DType input);

  /// The spec's op, which is not blend.
  [[nodiscard]] Recipes values(DType output) const;
  /// Max or min. `output` is the input's type, or for floats its wide type.
  [[nodiscard]] Recipes extreme(bool is_min, DType output) const;
  /// `lie_alike` says that the values and the indices have the same strides, in elements.
  [[nodiscard]] Recipes extreme_with_indices(DType index_type, bool lie_alike) const;
  [[nodiscard]] Recipes sum_or_average(bool averages, DType output) const;
  /// The gradient of the above, to be run over transposed windows.
  [[nodiscard]] Recipes spread(bool averages, DType output) const;
  [[nodiscard]] Recipes lp() const;
  /// Sums |x|^p, and leaves the sums as scaled cells.
  [[nodiscard]] Recipes power_sums() const;
  /// Sums scaled cells.
  [[nodiscard]] Recipes scaled_sums() const;
  /// p, limited so that p * log2|x| is finite; long before that Lp is the largest magnitude.
  [[nodiscard]] double power() const;

 private:
  [[nodiscard]] Recipe recipe(std::string_view name, Reducer reducer, MapFn read, MapFn write,
                              DType output) const;
  [[nodiscard]] Recipe sum_in(DType sum, bool averages, DType output) const;
  [[nodiscard]] Recipes float_sums(const Axes& windows, bool averages, DType output) const;
  [[nodiscard]] Recipe integer_sum(bool averages, DType output) const;
  [[nodiscard]] const TypeMaps& maps(DType dtype) const { return *kernels_.maps(dtype); }

  const Kernels& kernels_;
  const Axes& axes_;
  const Spec& spec_;
  DType input_;
};

}  // namespace ndpool::cpu
