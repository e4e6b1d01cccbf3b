// What plans ask of their arrays. Each function throws `Error` if it is not met.
#pragma once

#include <string_view>

#include "geometry/resolve.hpp"
#include "ndpool/runtime.hpp"

namespace ndpool {

void check_device(Device device);
void check_array(std::string_view name, const Layout& array, DType dtype, const Shape& shape);
void check_differentiable(std::string_view name, const Layout& array);
void check_has_gradient(const Spec& spec);
void check_has_indices(const Spec& spec);
void check_counts_within_planes(const Spec& spec);
void check_indices(const Layout& indices, const Shape& shape);
void check_indices_fit(const Layout& indices, const geometry::Geometry& geometry);

/// Windows that would pool `unpooled` to the size of `values`. Only their sizes have meaning.
geometry::Geometry unpool_geometry(const Dims& axes, const Layout& values, std::string_view name,
                                   const Layout& unpooled);

}  // namespace ndpool
