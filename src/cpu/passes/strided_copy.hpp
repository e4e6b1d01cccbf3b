// The step of the slide pass that applies a stride, or for a gradient undoes one.
#pragma once

#include <algorithm>
#include <array>
#include <numeric>

#include "core/arithmetic.hpp"
#include "cpu/kernel_api.hpp"

namespace ndpool::cpu {

/// Copies groups of bytes from one spacing to another, with zeros between them.
class StridedCopy {
 public:
  StridedCopy(const Kernels& kernels, int64_t group, int64_t src_spacing, int64_t dst_spacing)
      : group_(group),
        src_spacing_(src_spacing),
        dst_spacing_(dst_spacing),
        lane_bytes_(static_cast<int>(std::gcd(group, 4))),
        permute_(kernels.permute) {
    const int64_t vector = kernels.vector_bytes;
    groups_per_step_ = 1 + (vector - group) / std::max(src_spacing, dst_spacing);
    for (int64_t at = 0; at < vector; at += lane_bytes_) {
      const bool is_filled = at / dst_spacing < groups_per_step_ && at % dst_spacing < group;
      sources_[at / lane_bytes_] = static_cast<std::int8_t>(
          is_filled ? (at / dst_spacing * src_spacing + at % dst_spacing) / lane_bytes_ : -1);
    }
  }

  [[nodiscard]] int64_t steps(int64_t groups) const { return ceil_div(groups, groups_per_step_); }

  void run(const std::byte* src, std::byte* dst, const Loop& rows, int64_t groups) const {
    const Loop each{steps(groups), groups_per_step_ * src_spacing_,
                    groups_per_step_ * dst_spacing_};
    permute_(lane_bytes_, {src, dst, rows, each, (groups - 1) * src_spacing_ + group_,
                           (groups - 1) * dst_spacing_ + group_, sources_.data()});
  }

 private:
  int64_t group_;
  int64_t src_spacing_;
  int64_t dst_spacing_;
  int64_t groups_per_step_;
  int lane_bytes_;
  decltype(Kernels::permute) permute_;
  std::array<std::int8_t, kMaxVectorBytes> sources_{};
};

}  // namespace ndpool::cpu
