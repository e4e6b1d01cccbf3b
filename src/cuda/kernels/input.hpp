// Reads the input of a pooling as the rules of valid cells and of edges see it. No other kernel
// code knows of `missing`, `where` or `pad_value`.
#pragma once

#include "cuda/kernels/any_element.hpp"

namespace ndpool::cuda {

struct InputCell {
  uint64_t bits = 0;
  double weight = 1;
  int64_t index = -1;
  bool is_valid = true;
};

NDPOOL_HOST_DEVICE InputCell read_input(const InputParams& input, const Pointers& pointers,
                                        const Offsets& offsets) {
  InputCell cell{load_bits(input.type, pointers.input, offsets.input), 1, offsets.index};
  if (pointers.where != nullptr)
    cell.is_valid = at<std::uint8_t>(pointers.where, offsets.where) != 0;
  if (pointers.weights != nullptr) {
    cell.weight =
        real_of(input.weights, load_bits(input.weights, pointers.weights, offsets.weights));
  }
  const InputParams::Missing& missing = input.missing;
  if ((cell.bits & missing.mask) - missing.first < missing.count) cell.is_valid = false;
  return cell;
}

/// Moves a place in the input and its masks to a padded `position` of an axis, from that axis's
/// start.
NDPOOL_HOST_DEVICE void move_in_input(Place& place, const WalkArgs::Axis& axis, int64_t position) {
  const int64_t cell = axis.edges.source(position);
  place.is_constant = place.is_constant || cell < 0;
  place.at.advance(axis.stride.in_input(), cell);
}

/// The counted accumulator's cell for the tap at a padded `position` of the `line` along an axis.
template <class Accumulator>
NDPOOL_HOST_DEVICE typename Accumulator::Cell read_tap(const OpParams& params,
                                                       const Pointers& pointers, Place line,
                                                       const WalkArgs::Axis& axis,
                                                       int64_t position) {
  move_in_input(line, axis, position);
  const InputCell cell = line.is_constant ? InputCell{params.input.constant}
                                          : read_input(params.input, pointers, line.at);
  return cell.is_valid ? Accumulator::prepare(cell, params) : Accumulator::identity();
}

}  // namespace ndpool::cuda
