// The arguments `where` and `weights`.
#pragma once

#include "array.hpp"
#include "ndpool/masks.hpp"
#include "ndpool/spec.hpp"

namespace ndpool::python {

/// An argument that is `None` has no object and no address.
struct MaskArrays {
  using Borrow = Array (*)(std::string_view, nb::handle, Access);

  /// Weights get no gradient, so a tensor that autograd is following is refused.
  MaskArrays(nb::handle where_object, nb::handle weights_object, Borrow borrow = borrow_array) {
    if (!where_object.is_none()) where = borrow("where", where_object, Access::read);
    if (!weights_object.is_none())
      weights = borrow("weights", weights_object, Access::read_untracked);
  }

  [[nodiscard]] Masks views() const {
    Masks masks;
    if (where.object.is_valid()) masks.where = where.view;
    if (weights.object.is_valid()) masks.weights = weights.view;
    return masks;
  }

  [[nodiscard]] std::optional<Layout> where_layout() const { return layout_of(where); }
  [[nodiscard]] std::optional<Layout> weights_layout() const { return layout_of(weights); }
  [[nodiscard]] MaskLayouts layouts() const { return {where_layout(), weights_layout()}; }

  Array where;
  Array weights;

 private:
  static std::optional<Layout> layout_of(const Array& array) {
    return array.object.is_valid() ? std::optional(array.view.layout) : std::nullopt;
  }
};

/// Throws unless the spec can take these masks on an input of `shape`, and gives their types. For
/// work whose masks reach the engine only in parts, or not at all.
MaskTypes check_masks(const Spec& spec, const MaskLayouts& masks, const Shape& shape);

}  // namespace ndpool::python
