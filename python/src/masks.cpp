#include "masks.hpp"

#include "ops/masks.hpp"

namespace ndpool::python {

Masks MaskArrays::views() const {
  Masks masks;
  if (where_) masks.where = where_->view;
  if (weights_) masks.weights = weights_->view;
  return masks;
}

MaskLayouts MaskArrays::layouts() const { return layouts_of(views()); }

MaskTypes check_masks(const Spec& spec, const MaskLayouts& masks, const Shape& shape) {
  const MaskTypes types = types_of(masks);
  with_masks(spec, types);
  if (masks.where) broadcast("where", *masks.where, shape);
  if (masks.weights) broadcast("weights", *masks.weights, shape);
  return types;
}

}  // namespace ndpool::python
