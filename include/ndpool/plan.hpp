// A pooling that is validated and decided once, then run many times.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>

#include "ndpool/array.hpp"
#include "ndpool/bounds.hpp"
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
  const void* starts = nullptr;
  const void* ends = nullptr;
  const void* boxes = nullptr;
  const void* samples = nullptr;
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

  // The windows of these plans are data, which each run checks before it writes anything. They are
  // for the CPU only. Where `indices` is given, each result's position is written too.

  /// Pools each segment as `spec` pools a whole axis: see `segment_output_layout`. A segment with
  /// too few valid cells, such as an empty one, gives the spec's fill value.
  static Plan segments(const Spec& spec, const Layout& input, const SegmentLayouts& segments,
                       const Layout& output, const std::optional<Layout>& indices = {},
                       Device device = {}, const MaskLayouts& masks = {});
  /// It reads `Buffers::input` where `backward` would.
  static Plan segments_backward(const Spec& spec, const Layout& input,
                                const SegmentLayouts& segments, const Layout& grad_output,
                                const Layout& grad_input, Device device = {},
                                const MaskLayouts& masks = {});
  /// Pools regions of interest in float images. Only `RoiMethod::max` has indices.
  static Plan rois(const RoiSpec& spec, const Layout& input, const Layout& boxes,
                   const Layout& output, const std::optional<Layout>& indices = {},
                   Device device = {});
  /// For `RoiMethod::bilinear_avg`, `Buffers::input` is not read and may be null.
  static Plan rois_backward(const RoiSpec& spec, const Layout& input, const Layout& boxes,
                            const Layout& grad_output, const Layout& grad_input,
                            Device device = {});
  /// Fractional max pooling of the one to three axes that follow the first two of a float `input`,
  /// to the shape of `output`. `samples` are floats from 0 to 1 that place the windows: one for
  /// each of those axes in each plane, so (N, C, axes). Its gradient is `backward_from_indices`,
  /// with the spec of an adaptive max to the same size.
  static Plan fractional_max(const PerAxis& kernel, const Layout& input, const Layout& samples,
                             const Layout& output, const std::optional<Layout>& indices = {},
                             Device device = {});

  /// Bytes of workspace for up to `threads` threads; 0 means `get_num_threads()`. May be zero.
  [[nodiscard]] std::size_t workspace_size(int threads = 0) const;

  /// Allocates nothing, and touches no byte outside the arrays and `workspace`, which needs no
  /// alignment. It uses as many threads as the executor, the workspace and the work allow.
  /// Throws `Error`, before writing anything, for a null or overlapping buffer, a workspace too
  /// small for one thread, or a saved index or a bound out of range.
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
