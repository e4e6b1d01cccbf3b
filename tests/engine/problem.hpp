// One run of the engine, described well enough to repeat it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "engine/data.hpp"
#include "ndpool/ndpool.hpp"
#include "oracle/windows.hpp"

namespace ndpool::test {

/// The factories of `Plan`.
enum class Pass { forward, indices, backward, backward_from_indices, unpool, unpool_backward };

inline constexpr std::array kPasses{Pass::forward,  Pass::indices,
                                    Pass::backward, Pass::backward_from_indices,
                                    Pass::unpool,   Pass::unpool_backward};
/// Those that take a kernel, which is all but `Op::area`.
inline constexpr std::array kOps{Op::max, Op::min, Op::avg,      Op::sum,    Op::lp,  Op::blend,
                                 Op::var, Op::std, Op::quantile, Op::median, Op::mode};
inline constexpr std::array kFloatTypes{DType::float32, DType::float64, DType::float16,
                                        DType::bfloat16};
inline constexpr std::array kTypes{DType::float32, DType::float64, DType::float16, DType::bfloat16,
                                   DType::int8,    DType::uint8,   DType::int16,   DType::uint16,
                                   DType::int32,   DType::int64,   DType::boolean, DType::uint32,
                                   DType::uint64};

std::string_view name_of(Pass pass);

/// Whether the pass takes `where` and `weights`.
inline bool takes_masks(Pass pass) { return pass <= Pass::backward; }

/// Whether `Spec::dtype` applies.
bool takes_result_type(Op op);

/// Whether the library offers this combination. `result` is the spec's `dtype`.
bool is_supported(Pass pass, Op op, DType dtype, std::optional<DType> result = {});

enum class Order { channels_first, channels_last };
inline constexpr std::array kOrders{Order::channels_first, Order::channels_last};

Layout dense_layout(Order order, DType dtype, const Shape& shape);

struct Problem {
  Pass pass = Pass::forward;
  /// For unpooling, the pooling that it undoes.
  Spec spec;
  /// The input of the pooling; for unpooling, the output or its gradient.
  Layout full;
  /// The output of the pooling or its gradient; for unpooling, the values or their gradient.
  Layout pooled;
  Layout indices;
  /// The gradient with respect to the input of the pooling.
  Layout grad_input;
  Data data = Data::uniform;
  Holes holes = Holes::none;
  /// Decides the contents of the arrays and where they lie between their guard pages.
  std::uint64_t seed = 0;
  /// Only for the passes that read the input of the pooling.
  MaskLayouts masks{};
  /// The contents of `masks.where` and of `masks.weights`.
  Holes skipped = Holes::many;
  Weighting weighting = Weighting::counts;
  /// If they are set, the spec pools one whole axis, and these take the place of its window.
  oracle::SegmentList segments{};
  SegmentLayouts bounds{};

  static Problem dense(Pass pass, const Spec& spec, DType dtype, const Shape& shape,
                       Order order = Order::channels_first, Data data = Data::uniform);

  [[nodiscard]] Plan plan(Device device = {}) const;
  [[nodiscard]] bool has_masks() const { return masks.where || masks.weights; }
  [[nodiscard]] MaskTypes mask_types() const {
    return {masks.where.has_value(),
            masks.weights ? std::optional(masks.weights->dtype()) : std::nullopt};
  }
  /// Contents for the input of the pooling.
  [[nodiscard]] oracle::Values make_input(Random& random) const;
  /// Saved indices that are filled with this byte are valid: 0, or -1 where planes may be empty.
  [[nodiscard]] std::byte valid_index_byte() const {
    return full.element_count() > 0 ? std::byte{0} : std::byte{0xFF};
  }
};

/// Each is one line.
std::string describe(const Spec& spec);
std::string describe(const Problem& problem);

/// Whether each word of `NDPOOL_TEST_WORDS` starts a word of the problem's line, or with a leading
/// minus starts none.
bool is_selected(const Problem& problem);

}  // namespace ndpool::test
