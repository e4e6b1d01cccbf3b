// A random problem whose result is put together from parts, then held to the oracle.
#pragma once

#include "engine/guarded.hpp"
#include "engine/problem.hpp"
#include "oracle/oracle.hpp"

namespace ndpool::test {

/// The cells [begin, begin + length) along `axis`.
inline View slice(const View& view, int axis, int64_t begin, int64_t length) {
  if (view.layout.rank() == 0) return view;
  Shape shape = view.layout.shape();
  shape[axis] = length;
  const Dims& strides = view.layout.byte_strides();
  const Layout part = Layout::from_byte_strides(view.layout.dtype(), shape, strides);
  const int64_t offset = part.element_count() > 0 ? begin * strides[axis] : 0;
  return {static_cast<void*>(static_cast<std::byte*>(view.data) + offset), part};
}

class Trial {
 public:
  explicit Trial(const Problem& drawn)
      : problem(drawn),
        random(drawn.seed),
        input_(drawn.full, {}, kPoison),
        values_(drawn.pooled, {}, kPoison),
        indices_(drawn.indices, {}, kPoison) {
    oracle::write(drawn.make_input(random), input());
  }

  [[nodiscard]] std::optional<DType> index_type() const {
    return problem.pass == Pass::indices ? std::optional(problem.indices.dtype()) : std::nullopt;
  }
  [[nodiscard]] View input() const { return input_.view(); }
  [[nodiscard]] View values() const { return values_.view(); }
  [[nodiscard]] View indices() const { return index_type() ? indices_.view() : View(); }

  /// Empty if the results are right.
  [[nodiscard]] std::string fault() const {
    const oracle::Values whole = oracle::read(input());
    std::string found =
        oracle::difference(oracle::forward(problem.spec, whole), oracle::read(values()));
    if (!found.empty() || !index_type()) return found;
    return oracle::difference(
        oracle::Expected::exactly(oracle::indices(problem.spec, whole, problem.indices.dtype())),
        oracle::read(indices()));
  }

  Problem problem;
  Random random;

 private:
  static constexpr std::byte kPoison{0x5A};

  GuardedArray input_;
  GuardedArray values_;
  GuardedArray indices_;
};

}  // namespace ndpool::test
