// Turns blocks into the arguments of one pooling kernel, and calls it.
#pragma once

#include "cpu/passes/registry.hpp"

namespace ndpool::cpu {

/// Far enough to cover the latency of memory.
inline constexpr int64_t kPrefetchDistance = 16 << 10;

inline constexpr Taps kOneTap{0, 1};
inline constexpr float kOne = 1;
inline constexpr WindowLoop kUnusedAxis{1, &kOneTap, &kOne, 0, 0, 0, 0, 1, 1, {0, 1, 1, 1}};

class KernelCall {
 public:
  KernelCall(const PassContext& context, const AxisList& axes, const Kernel& kernel);

  /// As `Pass::lay_out`, for the tables of taps and divisors.
  int64_t lay_out(const Extents& dst);
  void operator()(const Block& src, const Block& dst, Workspace workspace) const;

 private:
  struct Axis {
    int number;
    geometry::Windows windows;
    int64_t max_taps;
    int64_t index_pitch;
    WindowForm form;
    Buffer taps{};
    Buffer divisors{};
  };

  void describe_axis(const Axis& axis, const Block& src, const Block& dst, Workspace workspace,
                     WindowLoop& loop) const;
  [[nodiscard]] int64_t divisor_count(WindowForm form, int64_t outputs) const;
  [[nodiscard]] const float* tabulate_divisors(const Axis& axis, geometry::Range outputs,
                                               Workspace workspace) const;

  std::vector<Axis> axes_;  ///< Innermost first.
  std::vector<int> other_axes_;
  PoolFn function_;
  const KernelSet* set_;
  /// Whether the innermost other axes lie inside the pooled ones, and so may serve as cells.
  bool has_cells_;
  /// Whether it pools the innermost axis but for a few channels.
  bool has_few_channels_;
  /// Set for `area_fold` if its windows cut through cells.
  std::optional<geometry::AreaUnits> units_;
  float divisor_constant_;
  Divisor divisor_;
  Requantization requantization_;
};

}  // namespace ndpool::cpu
