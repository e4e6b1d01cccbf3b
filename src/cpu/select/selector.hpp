// Runs a `Selection` by the method that costs least. It is to a selection what a route is to
// a reduction.
#pragma once

#include <string>

#include "cpu/select/float_median.hpp"

namespace ndpool::cpu {

class Selector {
 public:
  Selector(const Machine& machine, const Axes& axes, std::shared_ptr<const Selection> selection);

  /// Computes `dst.box`, which may have any size, a tile at a time. Blocks may have any strides.
  void run(const Inputs& inputs, const Block& dst, Workspace workspace) const;

  [[nodiscard]] const Extents& tile() const { return tile_.size; }
  [[nodiscard]] double cycles_per_output() const { return tile_.cycles_per_output; }
  [[nodiscard]] int64_t workspace_bytes() const { return workspace_bytes_; }
  [[nodiscard]] const std::string& describe() const { return description_; }

 private:
  MethodPtr method_;
  std::optional<FloatMedian> fast_path_;
  CostedTile tile_{};
  int64_t workspace_bytes_ = 0;
  std::string description_;
};

}  // namespace ndpool::cpu
