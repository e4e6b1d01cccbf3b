// A pooling that is validated and decided once, then run many times.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>

#include "ndpool/array.hpp"
#include "ndpool/export.h"
#include "ndpool/masks.hpp"
#include "ndpool/runtime.hpp"
#include "ndpool/spec.hpp"

namespace ndpool {

/// The arrays of one run, each by its first element. A plan uses those that its factory names.
struct Buffers {
  const void* input = nullptr;
  void* output = nullptr;
  void* indices = nullptr;
  const void* saved_indices = nullptr;
  const void* grad_output = nullptr;
  void* grad_input = nullptr;
  const void* where = nullptr;
  const void* weights = nullptr;
};

/// Immutable and cheap to copy. Many threads may run one plan at once, each with its own workspace.
/// Indices are int64 or int32. Only a float input has a gradient, and each gradient has the type of
/// the array that it belongs to.
/// Every array of a plan, and its workspace, lies on the `device` given to its factory.
class NDPOOL_API Plan {
 public:
  static Plan forward(const Spec& spec, const Layout& input, const Layout& output,
                      Device device = {}, const MaskLayouts& masks = {});
  /// Max or min, with the position of each result.
  static Plan forward(const Spec& spec, const Layout& input, const Layout& output,
                      const Layout& indices, Device device = {}, const MaskLayouts& masks = {});
  /// The gradient of any op. For an average or a sum without `missing`, `min_count` or masks,
  /// `Buffers::input` is not read and may be null.
  static Plan backward(const Spec& spec, const Layout& input, const Layout& grad_output,
                       const Layout& grad_input, Device device = {}, const MaskLayouts& masks = {});
  /// The gradient of max or min, from the indices of the forward pass.
  static Plan backward_from_indices(const Spec& spec, const Layout& saved_indices,
                                    const Layout& grad_output, const Layout& grad_input,
                                    Device device = {});
  /// Writes each value of `input` at its index within `axes` of `output`, and zero elsewhere.
  static Plan unpool(const Dims& axes, const Layout& input, const Layout& saved_indices,
                     const Layout& output, Device device = {});
  static Plan unpool_backward(const Dims& axes, const Layout& saved_indices,
                              const Layout& grad_output, const Layout& grad_input,
                              Device device = {});

  /// Bytes of workspace for up to `threads` threads; 0 means `get_num_threads()`. May be zero.
  [[nodiscard]] std::size_t workspace_size(int threads = 0) const;

  /// Allocates nothing, and touches no byte outside the arrays and `workspace`, which needs no
  /// alignment. It uses as many threads as the executor, the workspace and the work allow.
  /// Throws `Error`, before writing anything, for a null or overlapping buffer, a workspace too
  /// small for one thread, or a saved index out of range.
  /// A CUDA plan queues its kernels on `executor.cuda_stream` and returns without waiting, so it
  /// cannot refuse a saved index: it skips one out of range, or for a gradient outside its window.
  void run(const Buffers& buffers, std::span<std::byte> workspace,
           const Executor& executor = {}) const;

  /// One line for people that names the kernels and the instruction set. Its form may change.
  [[nodiscard]] std::string describe() const;

 private:
  friend struct TapNumberPlans;
  struct Impl;
  explicit Plan(std::shared_ptr<const Impl> impl);
  std::shared_ptr<const Impl> impl_;
};

}  // namespace ndpool
