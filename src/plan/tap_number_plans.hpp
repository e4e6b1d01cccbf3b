// Plans for training a max or a min with one byte for each output in place of an index.
// cpu/jobs/tap_numbers.hpp describes those bytes. Their values may change between releases, so
// these plans are not public. They run on the CPU.
#pragma once

#include <optional>
#include <vector>

#include "ndpool/plan.hpp"
#include "ndpool/symbolic.hpp"

namespace ndpool {

/// The plans take windows of up to this many taps.
inline constexpr int kMostNumberedTaps = 255;

/// An upper bound on the taps of a window, which depends on the shape only for adaptive windows.
TDim most_taps(const Spec& spec, const std::vector<TDim>& input);

/// Tap numbers are uint8. A run writes them to `Buffers::indices`, or reads them from
/// `Buffers::saved_indices`.
struct TapNumberPlans {
  static Plan forward(const Spec& spec, const Layout& input, const Layout& output,
                      const Layout& tap_numbers, const MaskLayouts& masks = {});
  /// The forward pass has already passed over the cells that its masks skip.
  static Plan backward(const Spec& spec, const Layout& tap_numbers, const Layout& grad_output,
                       const Layout& grad_input);
  /// Writes the indices that the forward pass would have given, counted within planes.
  static Plan indices(const Spec& spec, const Shape& input, const Layout& tap_numbers,
                      const Layout& indices);
};

}  // namespace ndpool
