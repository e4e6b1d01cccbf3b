// The pooling operations of Burn's intermediate representation, and a runner for lists of them.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

#include "ndpool/burn.hpp"

namespace ndpool::burn {

/// Burn's element types, less the two that it does not pool: `Bool` and `QFloat`.
enum class DType : std::int32_t {
  F64 = 0,
  F32 = 1,
  Flex32 = 2,
  F16 = 3,
  BF16 = 4,
  I64 = 5,
  I32 = 6,
  I16 = 7,
  I8 = 8,
  U64 = 9,
  U32 = 10,
  U16 = 11,
  U8 = 12,
};

enum class TensorStatus : std::int32_t { ReadOnly = 0, ReadWrite = 1, NotInit = 2 };

struct TensorId {
  std::uint64_t value = 0;

  bool operator==(const TensorId&) const = default;
  std::strong_ordering operator<=>(const TensorId& other) const { return value <=> other.value; }
};

struct TensorIr {
  TensorId id;
  Shape shape;
  TensorStatus status = TensorStatus::ReadOnly;
  DType dtype = DType::F32;

  static TensorIr uninit(TensorId id, const Shape& shape, DType dtype) {
    return {id, shape, TensorStatus::NotInit, dtype};
  }
  bool operator==(const TensorIr&) const = default;
};

namespace detail {
template <class Op, class NewId>
Op with_output(Op op, NewId& new_id);
}  // namespace detail

// Each `create` takes the inputs in field order, then a callable that returns a new `TensorId`.
// It throws `Error`, before it draws an id, if the op does not apply to `x`.

template <int N>
struct AvgPoolOpIr {
  static constexpr int kSpatialAxes = N;
  TensorIr x;
  Sizes<N> kernel_size{};
  Sizes<N> stride{};
  Sizes<N> padding{};
  bool count_include_pad = true;
  bool ceil_mode = false;
  TensorIr out{};

  template <class NewId>
  static AvgPoolOpIr create(const TensorIr& x, Sizes<N> kernel_size, Sizes<N> stride,
                            Sizes<N> padding, bool count_include_pad, bool ceil_mode,
                            NewId&& new_id) {
    return detail::with_output(
        AvgPoolOpIr{x, kernel_size, stride, padding, count_include_pad, ceil_mode}, new_id);
  }
  bool operator==(const AvgPoolOpIr&) const = default;
};

template <int N>
struct AvgPoolBackwardOpIr {
  static constexpr int kSpatialAxes = N;
  TensorIr x;
  TensorIr grad;
  Sizes<N> kernel_size{};
  Sizes<N> stride{};
  Sizes<N> padding{};
  bool count_include_pad = true;
  bool ceil_mode = false;
  TensorIr out{};

  template <class NewId>
  static AvgPoolBackwardOpIr create(const TensorIr& x, const TensorIr& grad, Sizes<N> kernel_size,
                                    Sizes<N> stride, Sizes<N> padding, bool count_include_pad,
                                    bool ceil_mode, NewId&& new_id) {
    return detail::with_output(
        AvgPoolBackwardOpIr{x, grad, kernel_size, stride, padding, count_include_pad, ceil_mode},
        new_id);
  }
  bool operator==(const AvgPoolBackwardOpIr&) const = default;
};

template <int N>
struct MaxPoolOpIr {
  static constexpr int kSpatialAxes = N;
  TensorIr x;
  Sizes<N> kernel_size{};
  Sizes<N> stride{};
  Sizes<N> padding{};
  Sizes<N> dilation{};
  bool ceil_mode = false;
  TensorIr out{};

  template <class NewId>
  static MaxPoolOpIr create(const TensorIr& x, Sizes<N> kernel_size, Sizes<N> stride,
                            Sizes<N> padding, Sizes<N> dilation, bool ceil_mode, NewId&& new_id) {
    return detail::with_output(MaxPoolOpIr{x, kernel_size, stride, padding, dilation, ceil_mode},
                               new_id);
  }
  bool operator==(const MaxPoolOpIr&) const = default;
};

template <int N>
struct MaxPoolWithIndicesOpIr {
  static constexpr int kSpatialAxes = N;
  TensorIr x;
  Sizes<N> kernel_size{};
  Sizes<N> stride{};
  Sizes<N> padding{};
  Sizes<N> dilation{};
  bool ceil_mode = false;
  TensorIr out{};
  TensorIr out_indices{};

  /// Draws the id of `out`, then that of `out_indices`.
  template <class NewId>
  static MaxPoolWithIndicesOpIr create(const TensorIr& x, Sizes<N> kernel_size, Sizes<N> stride,
                                       Sizes<N> padding, Sizes<N> dilation, bool ceil_mode,
                                       DType dtype_indices, NewId&& new_id) {
    auto op = detail::with_output(
        MaxPoolWithIndicesOpIr{x, kernel_size, stride, padding, dilation, ceil_mode}, new_id);
    op.out_indices = TensorIr::uninit(new_id(), op.out.shape, dtype_indices);
    return op;
  }
  bool operator==(const MaxPoolWithIndicesOpIr&) const = default;
};

template <int N>
struct MaxPoolWithIndicesBackwardOpIr {
  static constexpr int kSpatialAxes = N;
  TensorIr x;
  TensorIr grad;
  TensorIr indices;
  Sizes<N> kernel_size{};
  Sizes<N> stride{};
  Sizes<N> padding{};
  Sizes<N> dilation{};
  bool ceil_mode = false;
  TensorIr out{};

  template <class NewId>
  static MaxPoolWithIndicesBackwardOpIr create(const TensorIr& x, const TensorIr& grad,
                                               const TensorIr& indices, Sizes<N> kernel_size,
                                               Sizes<N> stride, Sizes<N> padding, Sizes<N> dilation,
                                               bool ceil_mode, NewId&& new_id) {
    return detail::with_output(MaxPoolWithIndicesBackwardOpIr{x, grad, indices, kernel_size, stride,
                                                              padding, dilation, ceil_mode},
                               new_id);
  }
  bool operator==(const MaxPoolWithIndicesBackwardOpIr&) const = default;
};

template <int N>
struct AdaptiveAvgPoolOpIr {
  static constexpr int kSpatialAxes = N;
  TensorIr x;
  Sizes<N> output_size{};
  TensorIr out{};

  template <class NewId>
  static AdaptiveAvgPoolOpIr create(const TensorIr& x, Sizes<N> output_size, NewId&& new_id) {
    return detail::with_output(AdaptiveAvgPoolOpIr{x, output_size}, new_id);
  }
  bool operator==(const AdaptiveAvgPoolOpIr&) const = default;
};

template <int N>
struct AdaptiveAvgPoolBackwardOpIr {
  static constexpr int kSpatialAxes = N;
  TensorIr x;
  TensorIr grad;
  TensorIr out{};

  template <class NewId>
  static AdaptiveAvgPoolBackwardOpIr create(const TensorIr& x, const TensorIr& grad,
                                            NewId&& new_id) {
    return detail::with_output(AdaptiveAvgPoolBackwardOpIr{x, grad}, new_id);
  }
  bool operator==(const AdaptiveAvgPoolBackwardOpIr&) const = default;
};

using AvgPool1dOpIr = AvgPoolOpIr<1>;
using AvgPool2dOpIr = AvgPoolOpIr<2>;
using AvgPool1dBackwardOpIr = AvgPoolBackwardOpIr<1>;
using AvgPool2dBackwardOpIr = AvgPoolBackwardOpIr<2>;
using MaxPool1dOpIr = MaxPoolOpIr<1>;
using MaxPool2dOpIr = MaxPoolOpIr<2>;
using MaxPool1dWithIndicesOpIr = MaxPoolWithIndicesOpIr<1>;
using MaxPool2dWithIndicesOpIr = MaxPoolWithIndicesOpIr<2>;
using MaxPool1dWithIndicesBackwardOpIr = MaxPoolWithIndicesBackwardOpIr<1>;
using MaxPool2dWithIndicesBackwardOpIr = MaxPoolWithIndicesBackwardOpIr<2>;
using AdaptiveAvgPool1dOpIr = AdaptiveAvgPoolOpIr<1>;
using AdaptiveAvgPool2dOpIr = AdaptiveAvgPoolOpIr<2>;
using AdaptiveAvgPool3dOpIr = AdaptiveAvgPoolOpIr<3>;
using AdaptiveAvgPool1dBackwardOpIr = AdaptiveAvgPoolBackwardOpIr<1>;
using AdaptiveAvgPool2dBackwardOpIr = AdaptiveAvgPoolBackwardOpIr<2>;
using AdaptiveAvgPool3dBackwardOpIr = AdaptiveAvgPoolBackwardOpIr<3>;

/// Any one of them. The functions that take this take each op too.
using OperationIr =
    std::variant<AvgPool1dOpIr, AvgPool2dOpIr, AvgPool1dBackwardOpIr, AvgPool2dBackwardOpIr,
                 MaxPool1dOpIr, MaxPool2dOpIr, MaxPool1dWithIndicesOpIr, MaxPool2dWithIndicesOpIr,
                 MaxPool1dWithIndicesBackwardOpIr, MaxPool2dWithIndicesBackwardOpIr,
                 AdaptiveAvgPool1dOpIr, AdaptiveAvgPool2dOpIr, AdaptiveAvgPool3dOpIr,
                 AdaptiveAvgPool1dBackwardOpIr, AdaptiveAvgPool2dBackwardOpIr,
                 AdaptiveAvgPool3dBackwardOpIr>;

/// The pooling that `op` runs, or whose gradient it takes. Throws `Error` if its tensors disagree
/// with it.
NDPOOL_API Spec to_spec(const OperationIr& op);

NDPOOL_API std::string debug_string(const OperationIr& op);
NDPOOL_API std::string debug_string(const TensorIr& tensor);

class Runner;

namespace detail {

NDPOOL_API Shape output_shape(const OperationIr& op);
NDPOOL_API std::size_t hash(const OperationIr& op);
NDPOOL_API std::size_t hash(const TensorIr& tensor);
NDPOOL_API std::string fields_to_json(const OperationIr& op, Release release);
/// Reads the fields of whichever op `op` holds.
NDPOOL_API void read_fields(std::string_view json, OperationIr& op);
NDPOOL_API void read(std::string_view json, TensorIr& tensor);
NDPOOL_API void read(std::string_view json, OperationIr& op);
NDPOOL_API void read(std::string_view json, std::vector<OperationIr>& ops);
/// For the tests.
NDPOOL_API std::size_t plans_made(const Runner& runner);

template <class T, class... Ops>
constexpr bool is_one_of(const std::variant<Ops...>* /*unused*/) {
  return (std::is_same_v<T, Ops> || ...);
}

template <class T>
concept PoolingOp = is_one_of<T>(static_cast<OperationIr*>(nullptr));

template <class Op, class NewId>
Op with_output(Op op, NewId& new_id) {
  const Shape shape = output_shape(op);
  op.out = TensorIr::uninit(new_id(), shape, op.x.dtype);
  return op;
}

}  // namespace detail

// Compact JSON in the form of `release`. An `OperationIr` is {"Module":{"AvgPool2d":{...}}}, and
// a struct such as `AvgPool2dOpIr` the innermost object alone.
NDPOOL_API std::string to_json(const TensorIr& tensor, Release release = Release::v0_21);
NDPOOL_API std::string to_json(const OperationIr& op, Release release = Release::v0_21);
NDPOOL_API std::string to_json(std::span<const OperationIr> ops, Release release = Release::v0_21);
template <detail::PoolingOp Op>
std::string to_json(const Op& op, Release release = Release::v0_21) {
  return detail::fields_to_json(op, release);
}

/// Reads a `TensorIr`, an op's struct, an `OperationIr` or a `std::vector` of those, in any
/// release's form. Throws `Error`, also in a build without nlohmann/json.
template <class T>
[[nodiscard]] T from_json(std::string_view json) {
  if constexpr (detail::PoolingOp<T>) {
    OperationIr op = T{};
    detail::read_fields(json, op);
    return std::get<T>(op);
  } else {
    T value;
    detail::read(json, value);
    return value;
  }
}

/// Runs lists of ops on bound tensors, and keeps its plans from one run to the next. One thread
/// uses a runner at a time.
class NDPOOL_API Runner {
 public:
  Runner();
  Runner(Runner&& other) noexcept;
  Runner& operator=(Runner&& other) noexcept;
  ~Runner();

  /// Lends `array`, which must outlive the runs that read it. It is never written.
  void bind(TensorId id, const ConstView& array);
  /// Keeps `tensor`.
  void bind(TensorId id, Tensor tensor);
  /// Forgets a bound tensor or a result.
  void release(TensorId id);

  /// Checks every op against its tensors, then runs them in order. An op reads bound tensors and
  /// earlier results, those of earlier runs too. If it throws, no result has changed.
  void run(std::span<const OperationIr> ops, const Executor& executor = {});

  /// What an op wrote. It stays valid until its id is written, bound or released again.
  [[nodiscard]] const Tensor& result(TensorId id) const;

 private:
  friend std::size_t detail::plans_made(const Runner& runner);
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ndpool::burn

template <>
struct std::hash<ndpool::burn::TensorId> {
  std::size_t operator()(ndpool::burn::TensorId id) const { return hash<uint64_t>{}(id.value); }
};

template <>
struct std::hash<ndpool::burn::TensorIr> {
  std::size_t operator()(const ndpool::burn::TensorIr& tensor) const {
    return ndpool::burn::detail::hash(tensor);
  }
};

template <ndpool::burn::detail::PoolingOp Op>
struct std::hash<Op> {
  std::size_t operator()(const Op& op) const { return ndpool::burn::detail::hash(op); }
};
