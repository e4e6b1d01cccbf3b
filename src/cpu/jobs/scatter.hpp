#pragma once

#include "cpu/jobs/bands.hpp"
#include "cpu/jobs/job.hpp"
#include "cpu/map.hpp"

namespace ndpool::cpu {

/// Sends values to their indices. A thread owns a band of the destination and takes, in row-major
/// order, the values whose indices lie in it: no atomics, and the same bits on any thread count.
class Scatter {
 public:
  enum class Mode { add, assign };
  /// Which values a band looks at.
  enum class Search {
    windows,  ///< Those whose windows meet it.
    readers,  ///< Likewise, but all of them on the axes whose padding holds cells: see `Readers`.
    planes,   ///< All those of its planes.
  };
  struct Source {
    const Block& values;
    const Block& indices;
  };

  /// `destination` gives the type and strides of the result; null means a dense buffer in
  /// the wide type.
  Scatter(const Problem& problem, Mode mode, Search search, DType value_type, DType index_type,
          const Operand* destination);

  /// Fills `dst.box`, which must be made of whole bands. Returns how many values it placed.
  int64_t run(std::initializer_list<Source> sources, const Block& dst, Workspace workspace) const;
  int64_t run(const Block& values, const Block& indices, const Block& dst,
              Workspace workspace) const {
    return run({{values, indices}}, dst, workspace);
  }

  [[nodiscard]] const Extents& band() const { return bands_.size(); }
  [[nodiscard]] int64_t workspace_bytes() const { return workspace_bytes_; }

  struct Args;

 private:
  int64_t fill(std::initializer_list<Source> sources, const Block& band, Workspace workspace) const;
  int64_t send(const Block& values, const Block& indices, const Block& band,
               Workspace workspace) const;
  /// The values are all those that the band looks at, or a piece of them.
  [[nodiscard]] int64_t place(const Block& values, const Block& indices, const Block& band) const;

  Axes transposed_;
  /// The axes on which a band looks at all the values.
  std::array<bool, kAxes> searches_whole_{};
  DType cell_type_;
  int64_t (*kernel_)(const Args&);
  Map write_;
  bool is_in_place_;
  Bands bands_;
  Buffer sums_;
  std::optional<Map> widen_;  ///< From half floats to float32.
  Buffer widened_;
  int64_t workspace_bytes_ = 0;
};

}  // namespace ndpool::cpu
