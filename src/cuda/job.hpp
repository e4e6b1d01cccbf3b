// What a plan hands to the CUDA back end, and what it gets back.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "geometry/resolve.hpp"
#include "ndpool/plan.hpp"

namespace ndpool::cuda {

/// The factories of `Plan`.
enum class Task {
  forward,
  forward_with_indices,
  backward,
  backward_from_indices,
  unpool,
  unpool_backward,
};

/// A valid problem. Layouts are named as in `Buffers`; those that it does not use have no axes.
struct Problem {
  Task task;
  /// Blend's factor is neither 0 nor 1.
  Spec spec;
  /// For unpooling the windows only give sizes: their inputs are the unpooled array's.
  geometry::Geometry geometry;
  Layout input{};
  Layout output{};
  Layout indices{};  ///< Written, or saved.
  Layout grad_output{};
  Layout grad_input{};
  /// Broadcast to the input's shape. With either, the spec counts its valid cells.
  Layout where{};
  Layout weights{};

  /// Of a pooling's input, or of its gradient where the input is not read.
  [[nodiscard]] const Layout& full_layout() const {
    return grad_input.rank() > 0 ? grad_input : input;
  }
};

class Job {
 public:
  virtual ~Job() = default;
  /// Queues kernels on `stream`. It neither allocates nor waits.
  virtual void run(const Buffers& buffers, std::span<std::byte> workspace, void* stream) const = 0;
  [[nodiscard]] virtual std::int64_t workspace_bytes() const = 0;
  [[nodiscard]] virtual std::string describe() const = 0;
};

/// Throws `DeviceError` if the build or the machine lacks the device.
std::unique_ptr<const Job> make_job(const Problem& problem, int device);

bool is_built();

}  // namespace ndpool::cuda
