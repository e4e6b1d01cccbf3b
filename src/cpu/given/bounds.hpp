// Reads the bounds of windows, which come from outside. They are checked as they are copied into
// the workspace, so what is used has been checked even if another thread changes the caller's
// arrays. Each function throws `Error` for a value that is out of range.
#pragma once

#include <span>

#include "cpu/jobs/job.hpp"

namespace ndpool::cpu {

/// `length` is that of the pooled axis.
void read_segments(const SegmentLayouts& layouts, const Buffers& buffers, int64_t length,
                   std::span<geometry::Range> segments);

/// Copies an array of up to three axes and of any type, in row-major order.
void read_as_doubles(const Kernels& kernels, const ConstView& array, double* values);

/// Returns the number of the image. `box` is row `number` of the boxes. Its coordinates become
/// cells, with the rounding of `real`, which is float32 or float64.
int64_t scale_box(std::span<double, 5> box, int64_t number, double scale, DType real,
                  int64_t images);

}  // namespace ndpool::cpu
