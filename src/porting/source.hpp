// The layer that is explained, translated or linted, with the input that it is given.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/arithmetic.hpp"
#include "dialects/dialects.hpp"
#include "geometry/sizes.hpp"
#include "ndpool/symbolic.hpp"
#include "ops/spec_fields.hpp"

namespace ndpool::porting {

/// The bound on a window's span, stride and padding, and on a length. Sums of many cannot overflow.
inline constexpr int64_t kMaxSize = int64_t{1} << 40;
/// An unknown length is tried at every remainder of the stride, so there the stride is bounded.
inline constexpr int64_t kMaxTriedStride = int64_t{1} << 16;

/// The fields of `Spec` that no framework's float layer has. `explain` lists those that are set,
/// and `translate` finds no equivalent for them.
inline constexpr auto kFieldsWithoutLayer = kFieldsAfter<&Spec::max_rank>;

/// A layer in its framework's own words, as `Spec::from_dialect` takes it.
struct NamedLayer {
  std::string dialect;
  std::string version;
  std::string name;
  Attributes attributes;

  /// Whether the result lacks the pooled axes, as that of Keras's global layers does by default.
  [[nodiscard]] bool drops_axes() const;
  /// Its pooling, which keeps those axes.
  [[nodiscard]] dialects::Layer read() const;
};

/// Nothing stands for a length that is unknown, or for a whole shape.
using PartialShape = std::optional<std::vector<std::optional<TDim>>>;

struct Source {
  Spec spec;
  /// An unknown length has a name such as N or H.
  std::vector<TDim> shape;
  /// The pooled axes.
  Dims axes;
  bool has_indices = false;
  bool drops_axes = false;
  std::optional<NamedLayer> named;

  /// Both throw `Error` unless the layer takes such an input.
  Source(const Spec& pooling, bool with_indices, const PartialShape& input);
  static Source read(const NamedLayer& layer, const PartialShape& input);

  [[nodiscard]] std::vector<TDim> output_shape() const;
};

/// The values that a length may take: `first`, and every `step` from there. Known if `step` is 0.
struct Lengths {
  int64_t first = 1;
  int64_t step = 1;

  static Lengths of(const TDim& length);
  [[nodiscard]] bool is_known() const { return step == 0; }
};

/// One pooled axis, apart from the others.
struct Axis {
  geometry::Sliding rule;
  Padding::Mode mode = Padding::Mode::given;
  Rounding rounding = Rounding::floor;
  /// Above 0 for adaptive windows, which have no rule.
  int64_t adaptive_outputs = 0;
  Lengths lengths;
  /// `none` too on an axis that is never padded.
  PadMode pad_mode = PadMode::none;

  static Axis of(const Source& source, int position);

  template <class Size>
  [[nodiscard]] geometry::SlidingSizes<Size> sizes(const Size& length) const {
    return geometry::sliding_sizes(rule, mode, rounding, length);
  }
  [[nodiscard]] geometry::Windows windows(int64_t length) const;
  /// The least of `lengths` that is at least `least` and that a window fits; or the known length.
  [[nodiscard]] int64_t shortest(int64_t least = 1) const;
  /// Lengths that between them show every way in which the windows can meet the ends. Sizes repeat
  /// every two strides at most, so these are that many of the shortest, then in the same order as
  /// many at which no window spans both ends. A known length comes twice.
  [[nodiscard]] std::vector<int64_t> telling_lengths() const;
};

/// A number, or text that is a Python expression.
Attribute to_attribute(const TDim& size);
Attribute to_attribute(const std::vector<TDim>& sizes);
Attribute to_attribute(const Dims& sizes);

}  // namespace ndpool::porting
