// The rules of `where` and `weights`, for plans, streams and regions alike.
#pragma once

#include <string_view>

#include "ndpool/masks.hpp"
#include "ndpool/spec.hpp"

namespace ndpool {

MaskLayouts layouts_of(const Masks& masks);
/// Throws `TypeError` unless `where` holds bools.
MaskTypes types_of(const MaskLayouts& masks);

/// Throws unless a call of a stream or a region has the masks that it was made for.
void check_masks_are(const MaskTypes& expected, const Masks& given);

/// The spec as it applies with these masks: it then counts its valid cells. Throws `Error` if the
/// spec cannot take them.
Spec with_masks(Spec spec, const MaskTypes& masks);

/// The mask as an array of this shape, with a stride of 0 on the axes that it lacks. Throws `Error`
/// if it does not broadcast.
Layout broadcast(std::string_view name, const Layout& mask, const Shape& shape);

}  // namespace ndpool
