// The contents of test arrays.
#pragma once

#include <string_view>

#include "engine/random.hpp"
#include "oracle/values.hpp"

namespace ndpool::test {

enum class Data {
  uniform,    ///< Floats in (-4, 4); integers over their whole range.
  ties,       ///< A few small whole numbers, and both zeros.
  one_sign,   ///< Wrong if padding ever counts as a zero.
  ramp,       ///< Rising or falling, so that the winner is at one end of each window.
  scattered,  ///< Magnitudes far apart, so that a cell outside a window would swamp it.
  extreme,    ///< At and near the ends of the type's finite range.
  unbeaten,   ///< Mostly the value that a max or a min starts from.
  special,    ///< With NaNs of both signs and infinities; like `ties` for integers.
  distant,    ///< Close together and far from zero, so that sums of squares would cancel.
};

std::string_view name_of(Data data);

oracle::Values make_values(Data data, DType dtype, const Shape& shape, Random& random);

/// Indices anywhere in a plane of `plane_size` cells, with duplicates and some -1.
oracle::Values make_indices(DType dtype, const Shape& shape, int64_t plane_size, Random& random);

}  // namespace ndpool::test
