// Which inputs a part of the output needs. Streams, Dask and tiled files all rest on this.
// Coordinates are always the whole array's, so padding and divisors belong to its true edges and a
// seam between two regions is never one.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "geometry/resolve.hpp"

namespace ndpool::geometry {

/// A box within an array.
struct Region {
  Dims begin;
  Shape shape;

  static Region at_origin(const Shape& shape);

  [[nodiscard]] Range range(int axis) const { return {begin[axis], begin[axis] + shape[axis]}; }
  void set(int axis, Range range) {
    begin[axis] = range.begin;
    shape[axis] = range.size();
  }
};

/// The inputs that `outputs` read. See `sources_of` for padding that wraps.
Region input_region(const Geometry& geometry, const Region& outputs);

/// How many windows end within the first `received` inputs; none until those are all that the
/// padding before them copies.
std::int64_t windows_ending_by(const Windows& windows, std::int64_t received);
/// How many windows start before `position`.
std::int64_t windows_starting_before(const Windows& windows, std::int64_t position);
/// The first input that `output` or a later window may read.
std::int64_t first_needed(const Windows& windows, std::int64_t output);
/// The most inputs that a window reads beyond its own position, `output * inputs per output`.
std::int64_t lookahead(const Windows& windows);
/// About how many windows reach over one input; at least 1.
std::int64_t overlap(const Windows& windows);

/// Whether dilation stretches the windows over far more inputs than there are outputs.
bool is_sparse(const Windows& windows);
/// False only if no window among `outputs` has a tap in `inputs`.
bool may_read(const Windows& windows, Range outputs, Range inputs);

/// The taps of one window that lie in `piece`, as an axis with that window alone. Null if none do.
std::optional<Windows> window_within(const Windows& windows, std::int64_t output, Range piece);

/// Where the outputs lie, if input `i` covers [i, i + 1): output `o` is centred on its window, and
/// covers [origin + o * step, origin + (o + 1) * step).
struct Grid {
  double origin;
  double step;
};
Grid output_grid(const Windows& windows);

/// Chunk lengths for the outputs that follow those of the inputs.
std::vector<std::int64_t> output_chunks(const Windows& windows,
                                        std::span<const std::int64_t> input_chunks);
/// Whether each window is better reduced a piece at a time than gathered from chunks this long.
bool is_worth_splitting(const Windows& windows, std::int64_t chunk);

}  // namespace ndpool::geometry
