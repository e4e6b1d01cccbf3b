// A quantile or a mode on one type, as data. It takes the place of a program's terms, since neither
// can be put together from the results of parts of a window. `Selector` runs it:
//
//     elements --load--> order keys --a method--> one or two keys a window --store--> results
#pragma once

#include "cpu/lowering.hpp"
#include "cpu/select_api.hpp"

namespace ndpool::cpu {

/// The places, in a sorted window, of the two cells that a quantile lies between.
struct Ranks {
  int64_t lower = 0;
  int64_t upper = 0;  ///< `lower`, or the next.
  double upper_share = 0;
};

struct Quantile {
  double q;
  QuantileMethod method;

  /// For a window of `count` valid cells. Neither rank falls as the count grows.
  [[nodiscard]] Ranks ranks(int64_t count) const {
    const double position = static_cast<double>(std::max<int64_t>(count - 1, 0)) * q;
    const auto below = static_cast<int64_t>(position);
    const double rest = position - static_cast<double>(below);
    const int64_t above = below + (rest > 0 ? 1 : 0);
    const bool rounds_up = rest > 0.5 || (rest == 0.5 && below % 2 != 0);
    switch (method) {
      case QuantileMethod::linear: return {below, above, rest};
      case QuantileMethod::midpoint: return {below, above, rest > 0 ? 0.5 : 0};
      case QuantileMethod::lower: break;
      case QuantileMethod::higher: return {above, above};
      case QuantileMethod::nearest: return rounds_up ? Ranks{above, above} : Ranks{below, below};
    }
    return {below, below};
  }
};

/// Maps that read counts of valid cells of one size: see `KeyMap`.
struct CountMaps {
  Map has_enough;
  /// Unset if the upper key's share is a half wherever the two keys differ.
  std::optional<Map> upper_share;
};

struct Selection {
  std::optional<Quantile> quantile;  ///< Unset for the mode.
  int key_size = 0;                  ///< The logarithm of a key's bytes.
  /// Whether the lowest key stands for NaN and the highest for a hole, and for nothing else.
  bool is_float = false;
  /// Whether there can be holes within the input.
  bool skips_cells = false;
  Loading keys;
  /// Gives the highest key for a skipped cell and 0 for any other, to tell integers from holes.
  Loading marks;
  Loading indices;

  /// From one key to the result. Unset if the result has another type than the elements.
  std::optional<Map> from_key;
  /// From two keys to the result, or else to the float64 that `from_float64` takes.
  Map interpolate;
  std::optional<Map> from_float64;
  CountMaps key_sized_counts;
  CountMaps int64_counts;
  /// A window with fewer valid cells gets the fill value. At least 1.
  int64_t least_count = 1;
  Map fill;  ///< Works in place, with the bools of `has_enough` as its side operand.

  /// Whether a result can lie between two cells.
  [[nodiscard]] bool interpolates() const {
    return quantile && quantile->q > 0 && quantile->q < 1 &&
           (quantile->method == QuantileMethod::linear ||
            quantile->method == QuantileMethod::midpoint);
  }
  [[nodiscard]] int64_t key_bytes() const { return int64_t{1} << key_size; }
  [[nodiscard]] int64_t highest_key() const { return INT64_MAX >> (64 - 8 * key_bytes()); }
  [[nodiscard]] int64_t lowest_key() const { return -highest_key() - 1; }
};

std::shared_ptr<const Selection> lower_selection(const Operation& operation);

/// `use.operator()<Key>()` for the type of keys: see `Selection::key_size`.
template <class Use>
auto with_key_type(int key_size, Use use) {
  switch (key_size) {
    case 0: return use.template operator()<std::int8_t>();
    case 1: return use.template operator()<std::int16_t>();
    case 2: return use.template operator()<std::int32_t>();
    default: return use.template operator()<int64_t>();
  }
}

}  // namespace ndpool::cpu
