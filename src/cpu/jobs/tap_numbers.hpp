// A tap number says in one byte which tap of its window an index names. A window's taps are
// numbered in the order that indices count in, as if it had the most taps on every axis:
//
//     indices        12 13 14        tap numbers   0 1 2
//                    22 23 24                      3 4 5
//
// `kNoTap` stands for the index -1. Programs and scatters work with indices, which this class
// converts a tile at a time, while they are in the cache.
#pragma once

#include <vector>

#include "cpu/jobs/job.hpp"

namespace ndpool::cpu {

/// What a tap along each axis adds to a tap number.
Extents tap_number_pitches(const Axes& axes);

/// The gradient for small windows on many channels. Null if the problem has no such kernel.
JobPtr make_tap_gather(const Problem& problem);

class TapNumbers {
 public:
  /// Reserves buffers for boxes of windows of up to this size. A window may have at most `kNoTap`
  /// taps. Only int32 indices are converted with vectors.
  TapNumbers(const Problem& problem, DType index_type, const Extents& most_windows,
             WorkspaceLayout& layout);

  /// The dense buffer that `encode` reads and `decode` fills.
  [[nodiscard]] Block indices(const Box& windows, Workspace workspace) const {
    return workspace.block(indices_, windows, index_bytes_);
  }
  /// Fills `numbers` from the buffer of its box.
  void encode(const Block& numbers, Workspace workspace) const;
  /// Returns the buffer. A byte that is no tap's number gives an arbitrary index.
  [[nodiscard]] Block decode(const Block& numbers, Workspace workspace) const;

 private:
  /// An axis of the plane.
  struct Axis {
    int number;
    geometry::Windows windows;
    geometry::Windows padded;
    int64_t index_pitch;
    int64_t number_pitch;
    int64_t taps;

    /// The input cell that a tap of a window reads, or -1 for a constant.
    [[nodiscard]] int64_t source(int64_t output, int64_t tap) const;
  };
  using Kernel = void (*)(const TapNumberArgs&);

  template <class ConvertOne>
  void convert(Kernel kernel, const Block& indices, const Block& numbers, Workspace workspace,
               ConvertOne convert_one) const;
  void tabulate_starts(const Box& windows, int first_axis, int last_axis,
                       std::int32_t* starts) const;
  [[nodiscard]] int64_t number_of(int64_t index, const Extents& window) const;
  [[nodiscard]] int64_t index_of(int64_t number, const Extents& window) const;

  const Kernels* kernels_;
  Axes axes_;
  /// Outermost first, in the order that indices count in.
  std::vector<Axis> plane_;
  /// The windows whose taps lie evenly apart in the input, and which the kernels can convert.
  Box regular_;
  TapNumberArgs pitches_{};
  int64_t index_bytes_;
  Buffer indices_;
  Buffer numbers_;
  Buffer row_starts_;
  Buffer cell_starts_;
};

}  // namespace ndpool::cpu
