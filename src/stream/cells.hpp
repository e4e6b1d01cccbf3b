// A reduction left open. Its cells can be combined in any order, and are written out last, so a
// window may be put together from parts that were seen at different times or by different workers.
#pragma once

#include "stream/formula.hpp"

namespace ndpool::stream {

class Reduction {
 public:
  /// Takes the recipe that is exact for every input.
  explicit Reduction(const cpu::Recipes& recipes) : recipe_(recipes.back()) {}

  [[nodiscard]] const cpu::Recipe& recipe() const { return recipe_; }
  [[nodiscard]] int64_t cell_bytes() const { return recipe_.reducer->cell_bytes; }

  // These three work on `count` adjacent cells. `dst` may be one of the sources.
  void clear(std::byte* dst, int64_t count) const { recipe_.reducer->fill_identity(dst, count); }
  void combine(const std::byte* a, const std::byte* b, std::byte* dst, int64_t count) const {
    const std::array<int64_t, 2> offsets{0, b - a};
    recipe_.reducer->slide({a, dst, {1, 0, 0}, count, offsets.data(), 2});
  }
  void copy(const std::byte* src, std::byte* dst, int64_t count) const {
    std::memcpy(dst, src, count * cell_bytes());
  }

  /// Turns the cells of whole windows into results.
  void write(const Block& cells, const Block& dst, const Block& indices, Scratch scratch) const;
  [[nodiscard]] int64_t write_scratch_bytes(const Extents& outputs) const {
    return recipe_.divisors ? recipe_.divisors->scratch_bytes(outputs) : 0;
  }

 private:
  cpu::Recipe recipe_;
};

/// Pools elements into the cells of a reduction. Both blocks may have any strides.
class CellReader {
 public:
  CellReader(const Reduction& reduction, const cpu::Axes& axes);

  void run(const Block& src, const Block& cells, Scratch scratch) const;
  [[nodiscard]] int64_t scratch_bytes() const { return pooling_ ? pooling_->scratch_bytes() : 0; }

 private:
  cpu::Axes axes_;
  cpu::Map read_;
  bool has_keys_;
  std::optional<cpu::Pooling> pooling_;  ///< Null if no axis is pooled.
};

}  // namespace ndpool::stream
