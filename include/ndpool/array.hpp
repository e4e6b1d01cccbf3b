// Element types, shapes, strided views and an owning array.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>

#include "ndpool/enums.hpp"
#include "ndpool/error.hpp"
#include "ndpool/export.h"

namespace ndpool {

inline constexpr int kMaxRank = 8;

/// Bytes per element.
NDPOOL_API std::size_t size_of(DType dtype);
/// NumPy's name for the type: "float32", "bool" and so on.
NDPOOL_API std::string_view name_of(DType dtype);

/// The `DType` of a C++ type. The two 16-bit float types have none: name them in a `Layout`.
template <class T>
constexpr DType dtype_of() {
  using U = std::remove_cv_t<T>;
  constexpr bool is_signed = std::is_signed_v<U>;
  if constexpr (std::is_same_v<U, float>) {
    return DType::float32;
  } else if constexpr (std::is_same_v<U, double>) {
    return DType::float64;
  } else if constexpr (std::is_same_v<U, bool>) {
    return DType::boolean;
  } else {
    static_assert(std::is_integral_v<U> && sizeof(U) <= 8, "no such ndpool::DType");
    if (sizeof(U) == 1) return is_signed ? DType::int8 : DType::uint8;
    if (sizeof(U) == 2) return is_signed ? DType::int16 : DType::uint16;
    if (sizeof(U) == 4) return is_signed ? DType::int32 : DType::uint32;
    return is_signed ? DType::int64 : DType::uint64;
  }
}

/// One integer for each of up to `kMaxRank` axes, held without allocation.
class NDPOOL_API Dims {
 public:
  using value_type = std::int64_t;
  using const_iterator = const std::int64_t*;

  Dims() = default;
  Dims(std::initializer_list<std::int64_t> values)
      : Dims(std::span(values.begin(), values.end())) {}
  explicit Dims(std::span<const std::int64_t> values);

  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  std::int64_t operator[](int axis) const { return values_[static_cast<std::size_t>(axis)]; }
  std::int64_t& operator[](int axis) { return values_[static_cast<std::size_t>(axis)]; }
  [[nodiscard]] const_iterator begin() const { return values_.data(); }
  [[nodiscard]] const_iterator end() const { return values_.data() + size_; }
  void push_back(std::int64_t value);

  friend bool operator==(const Dims& a, const Dims& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  std::array<std::int64_t, kMaxRank> values_{};
  int size_ = 0;
};

using Shape = Dims;

/// Writes "(1, 3, 224, 224)".
NDPOOL_API std::ostream& operator<<(std::ostream& out, const Dims& dims);

/// Where an array's elements lie relative to its first. Strides may be negative or zero, and
/// nothing needs to be aligned.
class NDPOOL_API Layout {
 public:
  Layout() = default;
  /// Dense and row-major.
  Layout(DType dtype, const Shape& shape);
  /// `strides` count elements.
  Layout(DType dtype, const Shape& shape, const Dims& strides);
  static Layout from_byte_strides(DType dtype, const Shape& shape, const Dims& byte_strides);
  /// Dense, with axis 1 innermost: the shape reads N, C, H, W and the memory N, H, W, C.
  static Layout channels_last(DType dtype, const Shape& shape);
  /// Dense, with its axes in the memory order of `model`, which has the same rank.
  static Layout like(const Layout& model, DType dtype, const Shape& shape);

  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] const Dims& byte_strides() const { return byte_strides_; }
  [[nodiscard]] int rank() const { return shape_.size(); }
  [[nodiscard]] std::int64_t element_count() const;

  friend bool operator==(const Layout&, const Layout&) = default;

 private:
  DType dtype_ = DType::float32;
  Shape shape_;
  Dims byte_strides_;
};

/// An array that someone else owns. `data` points at the element whose coordinates are all zero.
template <class Void>
struct BasicView {
  Void* data = nullptr;
  Layout layout;

  BasicView() = default;
  BasicView(Void* first, const Layout& arranged) : data(first), layout(arranged) {}
  /// Dense and row-major.
  template <class T>
  BasicView(T* first, const Shape& shape) : data(first), layout(dtype_of<T>(), shape) {}
  /// `strides` count elements.
  template <class T>
  BasicView(T* first, const Shape& shape, const Dims& strides)
      : data(first), layout(dtype_of<T>(), shape, strides) {}
  template <class Other>
  BasicView(const BasicView<Other>& other) : data(other.data), layout(other.layout) {}
};

using View = BasicView<void>;
using ConstView = BasicView<const void>;

/// A dense array that owns its memory, which is 64-byte aligned. Copies are deep.
class NDPOOL_API Tensor {
 public:
  /// Holds no element: its shape is (0).
  Tensor();
  /// Row-major and uninitialised.
  Tensor(DType dtype, const Shape& shape);
  /// Uninitialised, with the type, shape and memory order of `model`.
  explicit Tensor(const Layout& model);
  /// A row-major copy of `source`.
  static Tensor copy_of(const ConstView& source);

  Tensor(const Tensor& other);
  Tensor& operator=(const Tensor& other);
  Tensor(Tensor&&) noexcept = default;
  Tensor& operator=(Tensor&&) noexcept = default;
  ~Tensor() = default;

  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] DType dtype() const { return layout_.dtype(); }
  [[nodiscard]] const Shape& shape() const { return layout_.shape(); }
  [[nodiscard]] void* data() { return data_.get(); }
  [[nodiscard]] const void* data() const { return data_.get(); }

  /// The elements in memory order. Throws `TypeError` unless `T` is their type.
  template <class T>
  [[nodiscard]] std::span<T> values() {
    return {static_cast<T*>(data()), count_as(dtype_of<T>())};
  }
  template <class T>
  [[nodiscard]] std::span<const T> values() const {
    return {static_cast<const T*>(data()), count_as(dtype_of<T>())};
  }

  operator View() & { return {data(), layout_}; }
  operator ConstView() const& { return {data(), layout_}; }

 private:
  struct Free {
    NDPOOL_API void operator()(void* memory) const noexcept;
  };
  [[nodiscard]] std::size_t count_as(DType asked) const;

  Layout layout_;
  std::unique_ptr<void, Free> data_;
};

/// Copies between arrays of one shape and type, with any strides. They must not overlap.
NDPOOL_API void copy(const ConstView& source, const View& destination);

}  // namespace ndpool
