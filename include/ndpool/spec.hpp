// The description of a pooling, apart from any array. docs/reference/semantics.md has the exact
// rules.
#pragma once

#include <bit>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>

#include "ndpool/array.hpp"
#include "ndpool/attribute.hpp"
#include "ndpool/export.h"

namespace ndpool {

/// What happens when the last window would reach past the padded input.
enum class Rounding : std::int32_t {
  floor = 0,      ///< It is left out.
  ceil = 1,       ///< It is kept, unless it starts past the input (PyTorch, ONNX 22).
  ceil_keep = 2,  ///< It is always kept (Burn, tract 0.17, TensorRT).
  /// It is left out, and so is a last whole window that starts past the input (TensorRT's Caffe).
  floor_drop = 3,
};

/// What an average divides by.
enum class Divisor : std::int32_t {
  padded = 0,    ///< The window's cells inside the input or its padding.
  input = 1,     ///< The window's cells inside the input.
  kernel = 2,    ///< All of the window's cells.
  constant = 3,  ///< `Spec::divisor_value`.
  /// `input` if every axis has as much padding before as after, else `padded` (Burn 0.21).
  input_if_symmetric = 4,
};

/// What the indices of max and min count from. Padding is never counted.
enum class IndexBase : std::int32_t {
  plane = 0,  ///< Row-major within the pooled axes.
  /// `plane`, plus the cells of all the planes before this one (ONNX).
  tensor = 1,
  /// Likewise, but column-major within the plane (ONNX with `storage_order` 1).
  tensor_column_major = 2,
};

/// What padding holds, by the names of `numpy.pad`. The comments show the padding before `a b c`.
enum class PadMode : std::int32_t {
  none = 0,       ///< Nothing: a window at the border has fewer cells.
  constant = 1,   ///< `Spec::pad_value`.
  edge = 2,       ///< a a | a b c
  reflect = 3,    ///< c b | a b c
  symmetric = 4,  ///< b a | a b c
  wrap = 5,       ///< b c | a b c
};

/// What a quantile gives when it falls between two cells, by the names of `numpy.quantile`.
enum class QuantileMethod : std::int32_t {
  linear = 0,
  lower = 1,
  higher = 2,
  nearest = 3,
  midpoint = 4,
};

/// One value for every pooled axis (`3`), a value for each (`{3, 5}`), or unset (`{}`).
class PerAxis {
 public:
  /// In a list for `Spec::kernel` or `Spec::output_size`: this axis does not use that field.
  static constexpr std::int64_t kNone = INT64_MIN;

  PerAxis() = default;
  PerAxis(std::int64_t value) : values_{value}, scalar_(true) {}
  PerAxis(std::initializer_list<std::int64_t> values) : values_(values) {}
  PerAxis(const Dims& values) : values_(values) {}

  [[nodiscard]] bool is_set() const { return !values_.empty(); }
  [[nodiscard]] bool is_scalar() const { return scalar_; }
  /// The list as given; one entry for a scalar.
  [[nodiscard]] const Dims& values() const { return values_; }
  /// The value for the i-th pooled axis, or `fallback` if there is none.
  [[nodiscard]] std::int64_t get(int i, std::int64_t fallback) const {
    const int entry = scalar_ ? 0 : i;
    const std::int64_t value = entry < values_.size() ? values_[entry] : kNone;
    return value == kNone ? fallback : value;
  }

  friend bool operator==(const PerAxis&, const PerAxis&) = default;

 private:
  Dims values_;
  bool scalar_ = false;
};

/// One mode for every pooled axis (`PadMode::wrap`), or one for each (`{PadMode::edge, ...}`).
class PadModes {
 public:
  PadModes() = default;
  PadModes(PadMode mode) {
    if (mode != PadMode::none) codes_ = static_cast<std::int64_t>(mode);
  }
  PadModes(std::initializer_list<PadMode> modes)
      : PadModes(std::span(modes.begin(), modes.end())) {}
  explicit PadModes(std::span<const PadMode> modes) {
    Dims codes;
    for (const PadMode mode : modes) codes.push_back(static_cast<std::int64_t>(mode));
    codes_ = codes;
  }

  /// The mode of the i-th pooled axis.
  [[nodiscard]] PadMode get(int i) const { return static_cast<PadMode>(codes_.get(i, 0)); }
  /// The modes as given, by their numbers.
  [[nodiscard]] const PerAxis& codes() const { return codes_; }

  friend bool operator==(const PadModes&, const PadModes&) = default;

 private:
  PerAxis codes_;
};

/// Cells imagined around the input. Without a `PadMode` they never win a max and add nothing to a
/// sum.
struct Padding {
  enum class Mode : std::int32_t {
    given = 0,       ///< `before` and `after`.
    same_upper = 1,  ///< Enough for ceil(length / stride) outputs; an odd cell goes after.
    same_lower = 2,  ///< Likewise; an odd cell goes before.
    causal = 3,      ///< The window's span less one, before.
    /// What `same_upper` would add if there were no dilation (Burn 0.21's `Same`).
    same_undilated = 4,
    /// The same on both sides, enough for as many outputs as inputs at any stride if there were
    /// no dilation (Burn's `Same` up to 0.20).
    keep_length = 5,
  };

  Mode mode = Mode::given;
  PerAxis before;
  PerAxis after;

  Padding() = default;
  Padding(Mode automatic) : mode(automatic) {}
  /// The same amount on both sides: `1`, or `{1, 2}` for two axes.
  Padding(std::int64_t both) : before(both), after(both) {}
  Padding(std::initializer_list<std::int64_t> both) : before(both), after(both) {}
  static Padding sides(const PerAxis& before, const PerAxis& after) {
    Padding padding;
    padding.before = before;
    padding.after = after;
    return padding;
  }

  friend bool operator==(const Padding&, const Padding&) = default;
};

/// A number that stands for an element. Integers are kept exactly, to 64 bits.
class Scalar {
 public:
  /// A `uint64_t` is held only for a value that no `int64_t` has.
  using Value = std::variant<double, std::int64_t, std::uint64_t>;

  template <class T, class = std::enable_if_t<std::is_arithmetic_v<T>>>
  Scalar(T number) : value_(static_cast<double>(number)) {
    if constexpr (std::is_integral_v<T>) {
      const auto as_signed = static_cast<std::int64_t>(+number);
      value_ = std::is_unsigned_v<T> && as_signed < 0 ? Value(static_cast<std::uint64_t>(as_signed))
                                                      : Value(as_signed);
    }
  }

  [[nodiscard]] const Value& value() const { return value_; }

  /// Unlike doubles, all NaNs are equal and the two zeros differ.
  friend bool operator==(const Scalar& a, const Scalar& b) { return a.identity() == b.identity(); }

 private:
  /// The kind and the bits. It compares no floats, so it holds in a host built with -ffast-math.
  [[nodiscard]] std::pair<std::size_t, std::uint64_t> identity() const {
    constexpr std::uint64_t kInfinity = std::uint64_t{0x7ff} << 52;
    const std::uint64_t bits =
        std::visit([](auto number) { return std::bit_cast<std::uint64_t>(number); }, value_);
    const bool is_nan = value_.index() == 0 && bits << 1 > kInfinity << 1;
    return {value_.index(), is_nan ? ~std::uint64_t{0} : bits};
  }

  Value value_;
};

/// What int8 or uint8 elements stand for: the real number `scale * (element - zero_point)`.
struct Quantization {
  /// Where a result goes that lies halfway between two elements. The output's zero point is added
  /// afterwards.
  enum class Rounding : std::int32_t {
    half_even = 0,
    half_away = 1,  ///< Away from zero.
  };

  /// Finite and above zero.
  double scale = 1;
  std::int64_t zero_point = 0;
  /// Unset means the input's.
  std::optional<double> output_scale{};
  std::optional<std::int64_t> output_zero_point{};
  Rounding rounding = Rounding::half_even;

  friend bool operator==(const Quantization&, const Quantization&) = default;
};

/// Any pooling of any axes. Write it with designated initialisers:
///
///     Spec stem{.op = Op::max, .kernel = {3, 3}, .stride = 2, .padding = 1};
///     Spec global{.op = Op::avg, .output_size = 1};
struct NDPOOL_API Spec {
  Op op = Op::max;
  /// Sliding windows: the number of taps.
  PerAxis kernel{};
  /// Unset means the kernel.
  PerAxis stride{};
  Padding padding{};
  /// Unset means 1.
  PerAxis dilation{};
  Rounding rounding = Rounding::floor;
  /// Adaptive windows, in place of `kernel`; 1 pools a whole axis. To mix the two kinds, give both
  /// lists with `PerAxis::kNone` in one of them for each axis. `kNone` in both keeps the axis.
  PerAxis output_size{};
  /// The pooled axes; negative ones count from the end. If unset, a list in `kernel` or
  /// `output_size` pools that many last axes, and a scalar every axis after the first two.
  Dims axes{};
  Divisor divisor = Divisor::padded;
  /// For `Divisor::constant`. Not zero.
  std::int64_t divisor_value = 1;
  /// For `Op::lp`. Finite and above zero.
  double p = 2.0;
  /// For `Op::blend`: 0 gives the max and 1 the average.
  double blend = 0.0;
  /// Accept windows that hold no input cell. Their max is the lowest value, at index -1, and
  /// their average is 0.
  bool allow_empty_windows = false;
  IndexBase index_base = IndexBase::plane;
  /// Inputs with fewer or more axes are refused. A framework's layer knows its rank.
  int min_rank = 0;
  int max_rank = kMaxRank;
  /// For `Op::var` and `Op::std`: the squared deviations are divided by the window's cells less
  /// this many. Not negative.
  std::int64_t ddof = 0;
  /// The result's type, float32 or float64, for avg, sum, lp, var, std, quantile and median.
  /// Unset means the op's own.
  std::optional<DType> dtype{};
  /// Cells that equal it are skipped. NaN skips every NaN. Averages then divide by the valid cells.
  std::optional<Scalar> missing{};
  /// A window with fewer valid cells gives `fill_value`, at index -1. With `missing` or
  /// `Masks`, unset means 1.
  std::optional<std::int64_t> min_count{};
  /// Unset means `missing` if that is set, and otherwise NaN, or 0 for an integer result.
  std::optional<Scalar> fill_value{};
  /// A padded cell counts as a cell. Its index and its gradient belong to the cell that it copies.
  PadModes pad_mode{};
  /// For `PadMode::constant`. Unset means 0.
  std::optional<Scalar> pad_value{};
  /// For `Op::quantile`: from 0 to 1.
  double q = 0.5;
  /// For `Op::quantile` and `Op::median`.
  QuantileMethod method = QuantileMethod::linear;
  /// For avg, max and min of int8 and uint8. Padding that an average counts is then a real zero,
  /// and so is a `pad_value` or `fill_value` that would be 0 by default.
  std::optional<Quantization> quantization{};

  /// A framework's layer, by its own names and with its defaults; docs/reference/dialects.md lists
  /// them.
  ///
  ///     Spec::from_dialect("onnx", "MaxPool", {{"kernel_shape", {3, 3}}, {"ceil_mode", 1}}, "22")
  [[nodiscard]] static Spec from_dialect(std::string_view dialect, std::string_view layer,
                                         const Attributes& attributes = {},
                                         std::string_view version = {});

  /// Throws `Error` for a fault that shows without a shape.
  void validate() const;
  /// Throws `Error` if the spec does not apply to `input`.
  [[nodiscard]] Shape output_shape(const Shape& input) const;
  /// The result's type and shape, dense in the memory order of `input`.
  [[nodiscard]] Layout output_layout(const Layout& input) const;

  friend bool operator==(const Spec&, const Spec&) = default;
};

}  // namespace ndpool
