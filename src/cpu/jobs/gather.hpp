#pragma once

#include <optional>

#include "cpu/jobs/job.hpp"
#include "cpu/passes/pass.hpp"

namespace ndpool::cpu {

/// The vector counterpart of `Scatter` for float32 gradients and small windows: each input cell
/// looks at the windows that hold it, and takes the gradients whose index names it.
class Gather {
 public:
  /// Empty if the problem has no such kernel, or a scatter would be faster. With `reads_buffers`,
  /// the caller stages each tile's windows, so tiles are chosen to share few of them.
  static std::optional<Gather> make(const Problem& problem, bool reads_buffers = false);

  /// Fills `dst.box`. Returns how many values it placed.
  int64_t run(const Block& values, const Block& indices, const Block& dst,
              Workspace workspace) const;

  [[nodiscard]] const Extents& tile() const { return tile_; }
  [[nodiscard]] int64_t workspace_bytes() const { return workspace_bytes_; }
  [[nodiscard]] std::string describe() const { return "gather by " + pass_->describe(); }

 private:
  Gather(const PassContext& context, PassPtr pass, DType index_type, bool reads_buffers);

  Axes transposed_;
  PassPtr pass_;
  int64_t index_scale_;
  Extents tile_{};
  int64_t workspace_bytes_ = 0;
};

}  // namespace ndpool::cpu
