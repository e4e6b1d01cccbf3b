// Which cells count: the rules of `missing`, `min_count` and `fill_value`.
#pragma once

#include <iosfwd>

#include "ndpool/spec.hpp"

namespace ndpool {

std::ostream& operator<<(std::ostream& out, const Scalar& scalar);
/// Rounds integers beyond 2^53.
double to_double(const Scalar& scalar);

/// Whether windows are judged by their valid cells, which averages then divide by.
inline bool counts_valid_cells(const Spec& spec) { return spec.missing || spec.min_count; }

inline bool allows_empty_windows(const Spec& spec) {
  return spec.allow_empty_windows || counts_valid_cells(spec);
}

bool gradient_reads_input(const Spec& spec);

/// A window with fewer valid cells gives the fill value. The spec must count its valid cells.
std::int64_t least_valid_cells(const Spec& spec);

/// The spec's `missing`, unless no element of this type can equal it, as with NaN in integers.
std::optional<Scalar> missing_in(const Spec& spec, DType input);

/// The spec's `fill_value`, or its default for a result of this type.
Scalar fill_value_in(const Spec& spec, DType result);

/// The spec's `pad_value` or its default. Nothing stands for an element whose bits are all zero.
std::optional<Scalar> pad_value_of(const Spec& spec);

/// Throws `Error` for a fault in these fields that shows without a type.
void check_valid_cell_fields(const Spec& spec);

/// Throws `Error` unless the input's type holds `missing` and `pad_value`, and the result's type
/// the fill value.
void check_scalars_fit(const Spec& spec, DType input, DType result);

}  // namespace ndpool
