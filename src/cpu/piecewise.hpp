// The steps of a `Program` apart: accumulate, merge and store. Accumulators can be merged in any
// order, so a window may be put together from pieces that were seen by different threads, at
// different times or on different machines.
//
// Each class takes the last reduction of every term, which is exact for any input. All must be
// called within a `FloatScope`.
#pragma once

#include "cpu/epilogue.hpp"
#include "cpu/route.hpp"

namespace ndpool::cpu {

/// A position in memory that holds the accumulators of `capacity` windows. Each component of each
/// term is an array of that many cells, and the arrays lie end to end.
struct Partials {
  std::byte* data = nullptr;
  int64_t capacity = 0;
  int64_t position = 0;

  [[nodiscard]] Partials operator+(int64_t windows) const {
    return {data, capacity, position + windows};
  }
};

/// The accumulators of a box of windows.
struct PartialBlock {
  Partials first;
  Box box;
  Extents stride;  ///< In windows.
};

/// Where each term lies within `Partials`, and the steps that need nothing more.
class PartialFormat {
 public:
  explicit PartialFormat(const Program& program);

  [[nodiscard]] int64_t bytes_per_window() const { return bytes_per_window_; }
  [[nodiscard]] Block block(std::size_t term, const PartialBlock& partials) const;

  // These work on `count` adjacent windows, in memory of one capacity. `dst` may be `a`.
  void clear(const Partials& dst, int64_t count) const;
  void merge(const Partials& a, const Partials& b, const Partials& dst, int64_t count) const;
  void copy(const Partials& src, const Partials& dst, int64_t count) const;

  /// Copies the box of `src` to its place in `dst`, whatever their strides are.
  void copy(const PartialBlock& src, const PartialBlock& dst) const;

 private:
  struct Place {
    const KernelSet* accumulator;
    int64_t earlier_bytes;  ///< What the terms before it take for each window.

    [[nodiscard]] std::byte* in(const Partials& at) const {
      return at.data + at.capacity * earlier_bytes + at.position * accumulator->cell_bytes;
    }
    [[nodiscard]] int64_t component_stride(const Partials& at) const {
      return at.capacity * accumulator->cell_bytes;
    }
  };

  std::vector<Place> terms_;
  int64_t bytes_per_window_ = 0;
};

/// Pools elements into accumulators.
class PieceReducer {
 public:
  PieceReducer(const Machine& machine, const Axes& axes, const Program& program,
               const BlockStrides& strides = {&kAnyStrides, &kAnyStrides});

  /// See `Route::accumulate`.
  void run(const Inputs& src, const PartialBlock& dst, Workspace workspace) const;

  [[nodiscard]] const std::vector<Route>& routes() const { return routes_; }
  [[nodiscard]] int64_t workspace_bytes() const { return workspace_bytes_; }

 private:
  PartialFormat format_;
  Extents load_tile_;
  // One of these has an entry for each term: `loads_` if no axis is pooled, and else `routes_`.
  std::vector<Route> routes_;
  std::vector<Load> loads_;
  int64_t workspace_bytes_ = 0;
};

/// Turns the accumulators of whole windows into the program's results.
class PartialStore {
 public:
  /// For boxes of up to the size `largest`.
  PartialStore(const Program& program, const Extents& largest);

  void run(const PartialBlock& src, const Block& dst, const Block& indices, Workspace workspace,
           const Inputs& second_input = kNoBlock) const;

  [[nodiscard]] int64_t workspace_bytes() const { return workspace_bytes_; }

 private:
  PartialFormat format_;
  std::vector<Store> stores_;
  Epilogue epilogue_;
  std::optional<Counts> counts_;
  std::optional<Masker> mask_result_;
  int64_t workspace_bytes_ = 0;
};

}  // namespace ndpool::cpu
