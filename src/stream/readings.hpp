// For Python's streams, whose rank is known only once the first chunk comes.
#pragma once

#include <optional>
#include <vector>

#include "ndpool/spec.hpp"

namespace ndpool::stream {

/// What a spec may mean for `axis` while the rank is unknown, each as a spec for one axis alone.
/// The axis is taken to be pooled if it can be. Throws `Error` if no rank would give a stream.
std::vector<Spec> readings_of_axis(const Spec& spec, int axis, std::optional<std::int64_t> length);

}  // namespace ndpool::stream
