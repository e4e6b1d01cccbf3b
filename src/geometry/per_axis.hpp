// Reads and checks the per-axis fields of a `Spec`.
#pragma once

#include <iosfwd>
#include <string_view>

#include "geometry/windows.hpp"
#include "ndpool/spec.hpp"

namespace ndpool {

std::ostream& operator<<(std::ostream& out, const PerAxis& values);

namespace geometry {

struct Field {
  std::string_view name;
  const PerAxis& values;
};

/// `kernel` or `output_size`: the one that decides how many axes are pooled.
Field size_field(const Spec& spec);

/// Throws `Error` unless every list has an entry for each of `axis_count` pooled axes.
void check_list_lengths(const Spec& spec, int axis_count);

/// The rule for the pooled axis at `position`, with defaults filled in but no automatic padding.
Sliding sliding_rule(const Spec& spec, int position);

}  // namespace geometry
}  // namespace ndpool
