// A forward pooling as terms that can be computed in any way, a box of outputs at a time.
#pragma once

#include <optional>
#include <vector>

#include "cpu/pooling.hpp"

namespace ndpool::stream {

using cpu::Block;
using cpu::Box;
using cpu::Extents;
using cpu::Scratch;

/// One reduction; or for a blend a max, an average and the map that mixes them.
class Formula {
 public:
  /// `axes` are the whole array's, and `spec.divisor` has been resolved for it.
  Formula(const cpu::Axes& axes, const Spec& spec, DType input, std::optional<DType> index_type);

  [[nodiscard]] const std::vector<cpu::Recipes>& terms() const { return terms_; }
  /// Whether terms are computed into dense scratch memory rather than into the output.
  [[nodiscard]] bool mixes() const { return mix_.has_value(); }

  /// Fills `dst`, where `compute(term, block, scratch)` fills a block with one term.
  template <class Compute>
  void evaluate(const Block& dst, Scratch scratch, Compute compute) const {
    if (!mix_) return compute(0, dst, scratch);
    const Block max = scratch.take(dst.box, mix_->src_bytes);
    const Block average = scratch.take(dst.box, mix_->src_bytes);
    compute(0, max, scratch);
    compute(1, average, scratch);
    mix_->apply(max, dst, cpu::SideOperand::of(average));
  }

  /// What `evaluate` itself takes for a box of this size.
  [[nodiscard]] int64_t scratch_bytes(const Extents& tile) const {
    return mix_ ? 2 * Scratch::cost(cpu::volume(tile), mix_->src_bytes) : 0;
  }

 private:
  std::vector<cpu::Recipes> terms_;
  std::optional<cpu::Map> mix_;
};

/// Computes each term with a `Term`, which has the methods of `cpu::Pooling`.
template <class Term>
class Evaluator {
 public:
  /// `make(recipes)` gives a term.
  template <class Make>
  Evaluator(const Formula& formula, Make make) : formula_(formula) {
    terms_.reserve(formula.terms().size());
    for (const cpu::Recipes& recipes : formula.terms()) terms_.push_back(make(recipes));
  }

  /// `src` holds at least the cells that `dst` reads. It must be called within a `FloatScope`.
  void run(const Block& src, const Block& dst, const Block& indices, Scratch scratch) {
    if (!formula_.mixes()) return terms_[0].run(src, dst, scratch, indices);
    cpu::for_each_tile(dst.box, tile(), [&](const Box& box) {
      formula_.evaluate(dst.part(box), scratch, [&](int term, const Block& part, Scratch rest) {
        terms_[term].run(src, part, rest, {});
      });
    });
  }

  [[nodiscard]] std::vector<Term>& terms() { return terms_; }
  [[nodiscard]] const Extents& tile() const { return terms_.back().tile(); }
  [[nodiscard]] int64_t scratch_bytes() const {
    return formula_.scratch_bytes(tile()) +
           std::max(terms_.front().scratch_bytes(), terms_.back().scratch_bytes());
  }

 private:
  Formula formula_;
  std::vector<Term> terms_;
};

/// Runs the engine's ordinary kernels.
using BoxPooling = Evaluator<cpu::Pooling>;

BoxPooling plan_boxes(const Formula& formula, const cpu::Axes& axes, cpu::BlockStrides strides);

/// Aligned, uninitialised memory that can be lent out as scratch.
class Arena {
 public:
  Arena() = default;
  explicit Arena(int64_t bytes) : bytes_(DType::uint8, {bytes}) {}

  [[nodiscard]] std::byte* data() { return static_cast<std::byte*>(bytes_.data()); }
  [[nodiscard]] Scratch scratch() { return {data(), bytes_.shape()[0]}; }

 private:
  Tensor bytes_;
};

}  // namespace ndpool::stream
