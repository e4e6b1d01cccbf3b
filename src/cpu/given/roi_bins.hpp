// The steps that RoIPool, RoIAlign and their gradients share: reading the boxes, and turning one
// into the arguments of a bin kernel.
#pragma once

#include "cpu/given/images.hpp"

namespace ndpool::cpu {

/// A box that has been checked.
struct Roi {
  int64_t number;
  int64_t image;
  // These two have an entry for the height, and one for the width.
  std::array<std::array<double, 2>, 2> edges;  ///< In cells.
  std::array<geometry::Range, 2> reach;        ///< The cells that its bins read.
};

class RoiBins {
 public:
  /// `images` is the size of the input, and `real` the type that kernels compute in.
  RoiBins(const Kernels& kernels, const RoiSpec& spec, const Layout& boxes, const Extents& images,
          DType real, WorkspaceLayout& shared, WorkspaceLayout& layout);

  /// The boxes by image, and otherwise in the caller's order. Throws `Error` for one out of range.
  [[nodiscard]] std::span<const Roi> read(const void* boxes, const Workers& workers) const;

  /// `image` holds the reach of `roi`, and `bins` all its bins. Both have contiguous channels.
  [[nodiscard]] BinArgs arguments(const Roi& roi, const Block& image, const Block& bins,
                                  Workspace workspace) const;

 private:
  struct Table {
    int64_t bins;
    int64_t length;
    int64_t index_pitch;
    int64_t capacity;
    Buffer bounds;
    Buffer offsets;
    Buffer values;
  };

  /// Lists the taps of one axis, with their cells' numbers in place of offsets. Returns how many.
  [[nodiscard]] int64_t list_taps(const Roi& roi, int axis, Workspace workspace) const;
  template <class Real>
  [[nodiscard]] int64_t list_whole_cells(const Table& table, std::array<double, 2> edges,
                                         Workspace workspace) const;
  template <class Real>
  [[nodiscard]] int64_t list_samples(const Table& table, std::array<double, 2> edges,
                                     Workspace workspace) const;

  const Kernels& kernels_;
  RoiSpec spec_;
  Layout boxes_;
  int64_t images_;
  DType real_;
  std::array<Table, 2> tables_{};
  Buffer coordinates_;
  Buffer rois_;
};

}  // namespace ndpool::cpu
