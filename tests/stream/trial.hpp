// A random problem whose result is put together from parts, then held to the oracle.
#pragma once

#include "engine/guarded.hpp"
#include "engine/mask_arrays.hpp"
#include "engine/problem.hpp"
#include "oracle/oracle.hpp"

namespace ndpool::test {

/// The cells [begin, begin + length) along `axis`.
template <class Void>
BasicView<Void> slice(const BasicView<Void>& view, int axis, int64_t begin, int64_t length) {
  if (view.layout.rank() == 0) return view;
  Shape shape = view.layout.shape();
  shape[axis] = length;
  const Dims& strides = view.layout.byte_strides();
  const Layout part = Layout::from_byte_strides(view.layout.dtype(), shape, strides);
  const int64_t offset = part.element_count() > 0 ? begin * strides[axis] : 0;
  using Byte = std::conditional_t<std::is_const_v<Void>, const std::byte, std::byte>;
  return {static_cast<Void*>(static_cast<Byte*>(view.data) + offset), part};
}

/// Likewise for the masks of an input of `rank` axes. One that broadcasts along `axis` stays whole.
inline Masks slice(Masks masks, int rank, int axis, int64_t begin, int64_t length) {
  for (std::optional<ConstView>* mask : {&masks.where, &masks.weights}) {
    if (!*mask) continue;
    const Shape& shape = (*mask)->layout.shape();
    const int own_axis = axis - rank + shape.size();
    if (own_axis >= 0 && shape[own_axis] != 1) *mask = slice(**mask, own_axis, begin, length);
  }
  return masks;
}

class Trial {
 public:
  explicit Trial(const Problem& drawn)
      : problem(drawn),
        random(drawn.seed),
        input_(drawn.full, {}, kPoison),
        values_(drawn.pooled, {}, kPoison),
        indices_(drawn.indices, {}, kPoison),
        masks_(drawn) {
    oracle::write(drawn.make_input(random), input());
  }

  [[nodiscard]] std::optional<DType> index_type() const {
    return problem.pass == Pass::indices ? std::optional(problem.indices.dtype()) : std::nullopt;
  }
  [[nodiscard]] View input() const { return input_.view(); }
  [[nodiscard]] const Masks& masks() const { return masks_.views(); }
  [[nodiscard]] View values() const { return values_.view(); }
  [[nodiscard]] View indices() const { return index_type() ? indices_.view() : View(); }

  /// Empty if the results are right.
  [[nodiscard]] std::string fault() const {
    const oracle::Values whole = oracle::read(input());
    std::string found = oracle::difference(oracle::forward(problem.spec, whole, masks_.values()),
                                           oracle::read(values()));
    if (!found.empty() || !index_type()) return found;
    return oracle::difference(oracle::Expected::exactly(oracle::indices(
                                  problem.spec, whole, problem.indices.dtype(), masks_.values())),
                              oracle::read(indices()));
  }

  Problem problem;
  Random random;

 private:
  static constexpr std::byte kPoison{0x5A};

  GuardedArray input_;
  GuardedArray values_;
  GuardedArray indices_;
  MaskArrays masks_;
};

}  // namespace ndpool::test
