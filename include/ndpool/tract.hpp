// tract's `PoolSpec` and the operators built on it. A size `D` is `std::size_t` or `TDim`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "ndpool/ndpool.hpp"
#include "ndpool/symbolic.hpp"

namespace ndpool::tract {

using ndpool::SymbolValues;
using ndpool::TDim;

template <class T>
using TVec = std::vector<T>;

/// "HW" stands for any number of spatial axes.
enum class DataFormat : std::int32_t { NCHW = 0, NHWC = 1, CHW = 2, HWC = 3 };

struct PaddingSpec {
  enum class Kind : std::int32_t {
    Valid = 0,
    SameUpper = 1,
    SameLower = 2,
    Explicit = 3,
    ExplicitOnnxPool = 4,
  };
  static constexpr Kind Valid = Kind::Valid;
  static constexpr Kind SameUpper = Kind::SameUpper;
  static constexpr Kind SameLower = Kind::SameLower;

  Kind kind;
  // These three belong to the explicit kinds.
  TVec<std::size_t> before;
  TVec<std::size_t> after;
  bool ceil_mode = false;

  PaddingSpec(Kind which = Valid) : kind(which) {}
  /// With `ceil_mode`, keeps a last window that starts past the input.
  static PaddingSpec Explicit(TVec<std::size_t> before, TVec<std::size_t> after, bool ceil_mode) {
    PaddingSpec padding(Kind::Explicit);
    padding.before = std::move(before);
    padding.after = std::move(after);
    padding.ceil_mode = ceil_mode;
    return padding;
  }
  /// With `ceil_mode`, drops that window.
  static PaddingSpec ExplicitOnnxPool(TVec<std::size_t> before, TVec<std::size_t> after,
                                      bool ceil_mode) {
    PaddingSpec padding = Explicit(std::move(before), std::move(after), ceil_mode);
    padding.kind = Kind::ExplicitOnnxPool;
    return padding;
  }

  friend bool operator==(const PaddingSpec&, const PaddingSpec&) = default;
};

template <class D>
struct ComputedPaddedDim {
  /// The input's length.
  D deconvoluted;
  /// The output's length.
  D convoluted;
  D pad_before;
  /// Without what ceil mode lets the last window hang over.
  D pad_after;

  bool operator==(const ComputedPaddedDim&) const = default;
};

/// A full shape, with the meaning of its axes and its row-major strides in elements.
template <class D>
struct BaseDataShape {
  DataFormat fmt = DataFormat::NCHW;
  TVec<D> shape;
  TVec<D> strides;

  [[nodiscard]] std::size_t rank() const { return shape.size(); }
  [[nodiscard]] std::size_t hw_rank() const { return rank() - (has_n() ? 2 : 1); }
  [[nodiscard]] std::size_t h_axis() const { return (has_n() ? 1 : 0) + (c_is_last() ? 0 : 1); }
  [[nodiscard]] std::size_t c_axis() const { return (c_is_last() ? rank() : h_axis()) - 1; }
  [[nodiscard]] std::optional<D> n() const {
    return has_n() ? std::optional<D>(shape.at(0)) : std::nullopt;
  }
  [[nodiscard]] const D& c() const { return shape.at(c_axis()); }
  [[nodiscard]] TVec<D> hw_dims() const {
    return TVec<D>(shape.begin() + h_axis(), shape.begin() + h_axis() + hw_rank());
  }

  bool operator==(const BaseDataShape&) const = default;

 private:
  [[nodiscard]] bool has_n() const { return fmt == DataFormat::NCHW || fmt == DataFormat::NHWC; }
  [[nodiscard]] bool c_is_last() const { return fmt == DataFormat::NHWC || fmt == DataFormat::HWC; }
};

using DataShape = BaseDataShape<std::size_t>;
using SymDataShape = BaseDataShape<TDim>;

/// What is known of a tensor before a model runs.
struct TypedFact {
  DType datum_type = DType::float32;
  TVec<TDim> shape;

  bool operator==(const TypedFact&) const = default;
};

/// Geometry for a symbolic shape, or for the shape of one actual input.
template <class Symbolic, class Concrete>
class GeometryBound {
 public:
  GeometryBound(Symbolic symbolic) : value_(std::move(symbolic)) {}
  GeometryBound(Concrete concrete) : value_(std::move(concrete)) {}

  [[nodiscard]] bool is_concrete() const { return as_concrete() != nullptr; }
  /// Each is null if the other is held.
  [[nodiscard]] const Symbolic* as_symbolic() const { return std::get_if<Symbolic>(&value_); }
  [[nodiscard]] const Concrete* as_concrete() const { return std::get_if<Concrete>(&value_); }
  [[nodiscard]] Concrete to_concrete(const TVec<std::size_t>& input_full_shape) const {
    return is_concrete() ? *as_concrete() : as_symbolic()->resolve(input_full_shape);
  }

  bool operator==(const GeometryBound&) const = default;

 private:
  std::variant<Symbolic, Concrete> value_;
};

struct SymbolicPoolGeometry;
struct ConcretePoolGeometry;
using PoolGeometry = GeometryBound<SymbolicPoolGeometry, ConcretePoolGeometry>;

struct NDPOOL_API PoolSpec {
  using OptionalSizes = std::optional<TVec<std::size_t>>;

  /// Rust lets a field and a method share a name, and C++ does not, so this is both.
  /// `spec.strides` is the optional list, and `spec.strides()` that list or `rank()` ones.
  class SizesOrOnes {
   public:
    SizesOrOnes(const SizesOrOnes&) = delete;
    SizesOrOnes& operator=(const SizesOrOnes& other) { return *this = other.sizes_; }
    SizesOrOnes& operator=(OptionalSizes sizes) {
      sizes_ = std::move(sizes);
      return *this;
    }
    SizesOrOnes& operator=(std::initializer_list<std::size_t> sizes) {
      return *this = sizes.size() == 0 ? OptionalSizes() : OptionalSizes(sizes);
    }

    TVec<std::size_t> operator()() const {
      return sizes_.value_or(TVec<std::size_t>(owner_.rank(), 1));
    }
    operator const OptionalSizes&() const { return sizes_; }
    [[nodiscard]] bool has_value() const { return sizes_.has_value(); }
    explicit operator bool() const { return has_value(); }
    const TVec<std::size_t>& operator*() const { return sizes_.value(); }
    const TVec<std::size_t>* operator->() const { return &sizes_.value(); }

    bool operator==(const SizesOrOnes& other) const { return sizes_ == other.sizes_; }
    bool operator==(const OptionalSizes& other) const { return sizes_ == other; }

   private:
    friend PoolSpec;
    explicit SizesOrOnes(const PoolSpec& owner) : owner_(owner) {}

    const PoolSpec& owner_;
    OptionalSizes sizes_;
  };

  DataFormat data_format = DataFormat::NCHW;
  TVec<std::size_t> kernel_shape;
  PaddingSpec padding;
  SizesOrOnes dilations{*this};
  SizesOrOnes strides{*this};
  /// Replaces C in the output shape, for convolutions.
  std::optional<std::size_t> output_channel_override;

  PoolSpec() = default;
  /// tract's `new`: the fields in order.
  PoolSpec(DataFormat format, TVec<std::size_t> kernel, PaddingSpec pads = {},
           OptionalSizes dilation_list = {}, OptionalSizes stride_list = {},
           std::optional<std::size_t> output_channels = {});
  PoolSpec(const PoolSpec& other) { *this = other; }
  PoolSpec& operator=(const PoolSpec&) = default;

  /// Two lines for people.
  [[nodiscard]] std::vector<std::string> info() const;
  /// The number of spatial axes.
  [[nodiscard]] std::size_t rank() const { return kernel_shape.size(); }
  [[nodiscard]] std::size_t dilation(std::size_t geo_axis) const;
  [[nodiscard]] std::size_t stride(std::size_t geo_axis) const;

  /// Takes the spatial lengths only. Where a known length holds no window, the output's is 1 under
  /// explicit padding and otherwise 0, as in tract.
  template <class D = std::size_t>
  [[nodiscard]] NDPOOL_API TVec<ComputedPaddedDim<D>> computed_padding(
      const TVec<D>& input_hw) const;
  template <class D = std::size_t>
  [[nodiscard]] NDPOOL_API BaseDataShape<D> output_shape(const TVec<D>& input) const;
  /// One fact: the first input's type, with the output's shape.
  [[nodiscard]] TVec<TypedFact> output_facts(const TVec<TypedFact>& inputs) const;
  /// NCHW becomes CHW, and NHWC becomes HWC. Throws `Error` for the other two.
  [[nodiscard]] PoolSpec dispose_n_axis() const;
  /// Always symbolic, even for plain numbers.
  [[nodiscard]] PoolGeometry compute_geo(const TVec<TDim>& input_full_shape) const;

  bool operator==(const PoolSpec&) const = default;
};

/// The windows over one known shape.
struct Patch {
  TVec<std::size_t> pad_before;
  TVec<std::size_t> pad_after;
  /// Spatial lengths only.
  TVec<std::size_t> output_shape;
  /// For each tap of the first window in row-major order, its offset in elements from the input's
  /// first. Those of taps in the padding may be negative.
  std::vector<std::int64_t> standard_layout_data_field;

  bool operator==(const Patch&) const = default;
};

struct ConcretePoolGeometry {
  DataShape input_shape;
  Patch patch;
  DataShape output_shape;

  bool operator==(const ConcretePoolGeometry&) const = default;
};

struct NDPOOL_API SymbolicPoolGeometry {
  PoolSpec pool_spec;
  SymDataShape input_shape;
  SymDataShape output_shape;

  [[nodiscard]] ConcretePoolGeometry resolve(const TVec<std::size_t>& input_full_shape) const;
  bool operator==(const SymbolicPoolGeometry&) const = default;
};

struct NDPOOL_API MaxPool {
  PoolSpec pool_spec;
  /// If set, int64 or int32: a second output holds each result's offset within its plane.
  std::optional<DType> with_index_outputs{};

  /// For a `Plan`. Unlike `eval`, it refuses an input that holds no window.
  [[nodiscard]] Spec spec() const;
  [[nodiscard]] TVec<TypedFact> output_facts(const TVec<TypedFact>& inputs) const;
  [[nodiscard]] TVec<Tensor> eval(const ConstView& input, const Executor& executor = {}) const;
};

struct NDPOOL_API SumPool {
  PoolSpec pool_spec;
  /// Divide by the whole kernel, rather than by the cells inside the input.
  bool count_include_pad = false;
  /// Average rather than sum.
  bool normalize = false;

  /// As those of `MaxPool`.
  [[nodiscard]] Spec spec() const;
  [[nodiscard]] TVec<TypedFact> output_facts(const TVec<TypedFact>& inputs) const;
  [[nodiscard]] TVec<Tensor> eval(const ConstView& input, const Executor& executor = {}) const;
};

NDPOOL_API std::string debug_string(DataFormat format);
NDPOOL_API std::string debug_string(const PaddingSpec& padding);
NDPOOL_API std::string debug_string(const PoolSpec& spec);

}  // namespace ndpool::tract

template <>
struct std::hash<ndpool::tract::PoolSpec> {
  std::size_t operator()(const ndpool::tract::PoolSpec& spec) const {
    return hash<string>{}(debug_string(spec));
  }
};
