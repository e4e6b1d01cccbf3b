// The jobs whose windows are data. Their tiles and their workspace never depend on the values.
#pragma once

#include "cpu/jobs/job.hpp"

namespace ndpool::cpu {

// For these two, one axis of the problem has given windows, and its spec counts valid cells.
JobPtr make_segment_forward(const Problem& problem, const SegmentLayouts& bounds,
                            bool with_indices);
JobPtr make_segment_backward(const Problem& problem, const SegmentLayouts& bounds);

// The problems of these three have no spec and no axes, and `image_operand` makes their operands.
JobPtr make_roi_forward(const Problem& problem, const RoiSpec& spec, const Layout& boxes);
JobPtr make_roi_backward(const Problem& problem, const RoiSpec& spec, const Layout& boxes);
JobPtr make_fractional_max(const Problem& problem, const Dims& kernel, const Layout& samples);

/// An array of shape (N, C) followed by one to three axes, in the slots of images.hpp.
Operand image_operand(const Layout& layout);

}  // namespace ndpool::cpu
