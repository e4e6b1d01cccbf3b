// The contents of test arrays.
#pragma once

#include <string_view>

#include "engine/random.hpp"
#include "ndpool/spec.hpp"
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

/// The cells that are set to the spec's `missing`, though others may equal it by chance, or those
/// that are false in `where`.
enum class Holes {
  none,
  few,   ///< One in twenty.
  many,  ///< Half.
  most,  ///< Nineteen in twenty.
  runs,  ///< Long stretches, so that even large windows are full or empty.
  all,
};

enum class Weighting {
  counts,     ///< From 0 to 3, so that some windows weigh nothing.
  positive,   ///< Floats in [0, 4); integers over all their range from 0.
  any_sign,   ///< Small whole numbers that may cancel, and push an average out of its type's range.
  with_nans,  ///< Like `positive`, with a few NaNs in floats.
};

std::string_view name_of(Data data);
std::string_view name_of(Holes holes);
std::string_view name_of(Weighting weighting);

oracle::Values make_values(Data data, DType dtype, const Shape& shape, Random& random);

/// Holes that are NaN or zero have both signs.
oracle::Values with_holes(oracle::Values values, Holes holes, const Spec& spec, Random& random);

oracle::Values make_where(Holes skipped, const Shape& shape, Random& random);
oracle::Values make_weights(Weighting weighting, DType dtype, const Shape& shape, Random& random);

/// Indices anywhere in a plane of `plane_size` cells, with duplicates and some -1.
oracle::Values make_indices(DType dtype, const Shape& shape, int64_t plane_size, Random& random);

}  // namespace ndpool::test
