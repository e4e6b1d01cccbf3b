// What a `Plan` holds, for the files that have its factories.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "core/overlap.hpp"
#include "cpu/jobs/job.hpp"
#include "cuda/job.hpp"
#include "ndpool/plan.hpp"
#include "plan/index_base.hpp"

namespace ndpool {

/// One of the arrays in `Buffers`.
struct Role {
  std::string_view name;
  const void* (*address)(const Buffers&);
  cpu::Operand cpu::Problem::*operand;  ///< Null for bounds, which a job reads for itself.
  Layout cuda::Problem::*layout;
  bool is_written;
};

template <auto kMember>
const void* address_of(const Buffers& buffers) {
  return buffers.*kMember;
}

inline constexpr Role kInput{"input", address_of<&Buffers::input>, &cpu::Problem::input,
                             &cuda::Problem::input, false};
inline constexpr Role kOutput{"output", address_of<&Buffers::output>, &cpu::Problem::output,
                              &cuda::Problem::output, true};
inline constexpr Role kIndices{"indices", address_of<&Buffers::indices>, &cpu::Problem::indices,
                               &cuda::Problem::indices, true};
inline constexpr Role kSavedIndices{"indices", address_of<&Buffers::saved_indices>,
                                    &cpu::Problem::indices, &cuda::Problem::indices, false};
inline constexpr Role kGradOutput{"grad_output", address_of<&Buffers::grad_output>,
                                  &cpu::Problem::grad_output, &cuda::Problem::grad_output, false};
inline constexpr Role kGradInput{"grad_input", address_of<&Buffers::grad_input>,
                                 &cpu::Problem::grad_input, &cuda::Problem::grad_input, true};
inline constexpr Role kWhere{"where", address_of<&Buffers::where>, &cpu::Problem::where,
                             &cuda::Problem::where, false};
inline constexpr Role kWeights{"weights", address_of<&Buffers::weights>, &cpu::Problem::weights,
                               &cuda::Problem::weights, false};

struct PlanArray {
  const Role& role;
  const Layout& layout;
};

/// A nested class would otherwise be exported along with `Plan`.
struct [[gnu::visibility("hidden")]] Plan::Impl {
  using MakeJob = std::function<cpu::JobPtr(const cpu::Problem&)>;

  /// The first array sets the order in which axes are walked, and with `masks` it has the shape
  /// of the input. `task` says what a GPU does, and `make_job` what the CPU does. Each factory
  /// names its own job, so that a linker can drop the jobs that a program never plans.
  Impl(std::string_view title, const Spec& spec, const geometry::Geometry& geometry,
       std::vector<PlanArray> given, cuda::Task task, Device device, MaskLayouts masks,
       const MakeJob& make_job);
  /// For the CPU's jobs on images, whose axes keep their places: see `cpu::image_operand`.
  Impl(std::string_view title, const std::vector<PlanArray>& given, const MakeJob& make_job);

  /// Returns whether there is anything to write.
  bool add_arrays(const std::vector<PlanArray>& given);
  void check(const Buffers& buffers, std::span<std::byte> workspace) const;

  std::string name;
  std::string_view isa;
  std::vector<std::pair<const Role*, Footprint>> arrays;
  cpu::JobPtr job;  ///< Null if there is nothing to write, or the plan is for CUDA.
  std::unique_ptr<const cuda::Job> cuda_job;
  int64_t workspace_bytes = 0;
  int64_t shared_bytes = 0;
  std::optional<IndexRebase> rebase;
};

}  // namespace ndpool
