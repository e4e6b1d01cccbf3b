// Brings a problem into the form that back ends take: axes in memory order, as few as possible.
#pragma once

#include <span>

#include "cpu/jobs/job.hpp"
#include "geometry/resolve.hpp"

namespace ndpool {

/// An array of the problem, and the operand that is to describe it.
struct Binding {
  const Layout* layout;
  cpu::Operand* operand;
};

/// Orders the axes as the first array lies in memory, drops those of length 1, and merges
/// neighbours where every array allows it. Fills in each operand and returns the axes.
cpu::Axes canonicalise(const geometry::Geometry& geometry, std::span<const Binding> arrays,
                       bool has_indices);

}  // namespace ndpool
