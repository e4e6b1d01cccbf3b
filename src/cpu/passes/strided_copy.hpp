// The step of the slide pass that applies a stride, or for a gradient undoes one.
#pragma once

#include <algorithm>
#include <array>

#include "core/arithmetic.hpp"
#include "cpu/kernel_api.hpp"

namespace ndpool::cpu {

/// Copies groups of bytes from one spacing to another, with zeros between them.
class StridedCopy {
 public:
  StridedCopy(const Kernels& kernels, int64_t group, int64_t src_spacing, int64_t dst_spacing)
      : group_(group), src_spacing_(src_spacing), dst_spacing_(dst_spacing) {
    const int64_t unit = group % 4 == 0 ? 4 : 1;
    const int64_t vector = unit == 4 ? kernels.vector_bytes : kPermuteByteLanes;
    permute_ = unit == 4 ? kernels.permute_words : kernels.permute_bytes;
    groups_per_step_ = 1 + (vector - group) / std::max(src_spacing, dst_spacing);
    for (int64_t at = 0; at < vector; at += unit) {
      const bool is_filled = at / dst_spacing < groups_per_step_ && at % dst_spacing < group;
      sources_[at / unit] = static_cast<std::int8_t>(
          is_filled ? (at / dst_spacing * src_spacing + at % dst_spacing) / unit : -1);
    }
  }

  [[nodiscard]] int64_t steps(int64_t groups) const { return ceil_div(groups, groups_per_step_); }

  void run(const std::byte* src, std::byte* dst, const Loop& rows, int64_t groups) const {
    const Loop each{steps(groups), groups_per_step_ * src_spacing_,
                    groups_per_step_ * dst_spacing_};
    permute_({src, dst, rows, each, (groups - 1) * src_spacing_ + group_,
              (groups - 1) * dst_spacing_ + group_, sources_.data()});
  }

 private:
  int64_t group_;
  int64_t src_spacing_;
  int64_t dst_spacing_;
  int64_t groups_per_step_;
  void (*permute_)(const PermuteArgs&);
  std::array<std::int8_t, 16> sources_{};
};

}  // namespace ndpool::cpu
