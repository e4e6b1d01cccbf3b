// Every kernel that is built: NDPOOL_KERNELS(X) expands to X(name, type) for each. Launch selection
// needs only the names; kernels.hpp has the types.
#pragma once

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types.
#define NDPOOL_PACKED(X, accumulator, stencil, type) \
  X(packed_##accumulator##_##stencil##_##type,       \
    Packed<Stencil::stencil, PatchAccumulator::accumulator, DType::type>)
#define NDPOOL_STAGED(X, accumulator, stencil, type) \
  X(staged_##accumulator##_##stencil##_##type,       \
    Staged<Stencil::stencil, PatchAccumulator::accumulator, DType::type>)

#define NDPOOL_FOR_FLOATS(KIND, X, accumulator, stencil) \
  KIND(X, accumulator, stencil, float32)                 \
  KIND(X, accumulator, stencil, float16) KIND(X, accumulator, stencil, bfloat16)

#define NDPOOL_PATCHES(X, accumulator, stencil)             \
  NDPOOL_FOR_FLOATS(NDPOOL_PACKED, X, accumulator, stencil) \
  NDPOOL_FOR_FLOATS(NDPOOL_STAGED, X, accumulator, stencil)

// The kernels for uint8 serve int8 too. Packed sums of bytes are left to the direct kernel, whose
// threads have 16 lanes rather than 4.
#define NDPOOL_VALUE_PATCHES(X, stencil) \
  NDPOOL_PATCHES(X, max, stencil)        \
  NDPOOL_PATCHES(X, total, stencil)      \
  NDPOOL_PACKED(X, max, stencil, uint8)  \
  NDPOOL_STAGED(X, max, stencil, uint8)  \
  NDPOOL_STAGED(X, total, stencil, uint8)

#define NDPOOL_FIXED_PATCHES(X, stencil) \
  NDPOOL_VALUE_PATCHES(X, stencil)       \
  NDPOOL_PATCHES(X, argmax, stencil) NDPOOL_PATCHES(X, route, stencil)

#define NDPOOL_PATCH_KERNELS(X)                 \
  NDPOOL_FIXED_PATCHES(X, k2s2)                 \
  NDPOOL_FIXED_PATCHES(X, k3s2)                 \
  NDPOOL_FIXED_PATCHES(X, k3s1)                 \
  NDPOOL_FIXED_PATCHES(X, k5s1)                 \
  NDPOOL_PATCHES(X, total_gradient, k2s2)       \
  NDPOOL_PATCHES(X, total_gradient, k3s2)       \
  NDPOOL_PATCHES(X, total_gradient, k3s1)       \
  NDPOOL_PATCHES(X, max, k3s1_3d)               \
  NDPOOL_PATCHES(X, total, k3s1_3d)             \
  NDPOOL_PATCHES(X, route, k3s1_3d)             \
  NDPOOL_VALUE_PATCHES(X, wide)                 \
  NDPOOL_FOR_FLOATS(NDPOOL_STAGED, X, max, any) \
  NDPOOL_FOR_FLOATS(NDPOOL_STAGED, X, total, any)

#define NDPOOL_DIRECT_FOR_FLOATS(X, name, Accumulator, is_packed)   \
  X(name##_float32, Direct<Accumulator, DType::float32, is_packed>) \
  X(name##_float16, Direct<Accumulator, DType::float16, is_packed>) \
  X(name##_bfloat16, Direct<Accumulator, DType::bfloat16, is_packed>)

#define NDPOOL_DIRECT(X, name, Accumulator, is_packed)        \
  NDPOOL_DIRECT_FOR_FLOATS(X, name, Accumulator, is_packed)   \
  X(name##_int8, Direct<Accumulator, DType::int8, is_packed>) \
  X(name##_uint8, Direct<Accumulator, DType::uint8, is_packed>)

#define NDPOOL_DIRECT_KERNELS(X)                                            \
  NDPOOL_DIRECT(X, packed_max, Max<float>, true)                            \
  NDPOOL_DIRECT(X, packed_total, ShortTotal, true)                          \
  NDPOOL_DIRECT(X, spaced_max, Max<float>, false)                           \
  NDPOOL_DIRECT(X, spaced_total, ShortTotal, false)                         \
  NDPOOL_DIRECT(X, spaced_argmax, KeyedArgmax, false)                       \
  NDPOOL_DIRECT_FOR_FLOATS(X, spaced_route, Route, false)                   \
  NDPOOL_DIRECT_FOR_FLOATS(X, spaced_blend, Blend<float>, false)            \
  NDPOOL_DIRECT_FOR_FLOATS(X, spaced_power, Power, false)                   \
  NDPOOL_DIRECT(X, spaced_counted_max, ShortCounted<Max<float>>, false)     \
  NDPOOL_DIRECT(X, spaced_counted_total, ShortCounted<Total<float>>, false) \
  NDPOOL_DIRECT_FOR_FLOATS(X, spaced_counted_moments, ShortMoments, false)

// The accumulators that have passes, as KIND(X, name, type). The counted ones also have a fold.
#define NDPOOL_PLAIN_ACCUMULATORS(KIND, X) \
  KIND(X, max, Max<float>)                 \
  KIND(X, max_double, Max<double>)         \
  KIND(X, max_integer, Max<int64_t>)       \
  KIND(X, total, Total<float>)             \
  KIND(X, total_double, Total<double>)     \
  KIND(X, total_integer, Total<int64_t>)   \
  KIND(X, argmax, Argmax<float>)           \
  KIND(X, blend, Blend<float>)             \
  KIND(X, power, Power)                    \
  KIND(X, deviations, Deviations)

#define NDPOOL_COUNTED_ACCUMULATORS(KIND, X)              \
  KIND(X, counted_argmax_double, CountedArgmax<double>)   \
  KIND(X, counted_argmax_integer, CountedArgmax<int64_t>) \
  KIND(X, counted_total_double, CountedTotal)             \
  KIND(X, counted_total_integer, Counted<Total<int64_t>>) \
  KIND(X, counted_blend_double, Counted<Blend<double>>)   \
  KIND(X, counted_power, CountedPower)                    \
  KIND(X, counted_weighted, Weighted)                     \
  KIND(X, counted_moments, Moments)

#define NDPOOL_PASSES(X, name, Accumulator) \
  X(reduce_##name, Reduce<Accumulator>) X(scan_##name, Scan<Accumulator>)
#define NDPOOL_FOLD(X, name, Accumulator) X(fold_##name, Fold<Accumulator>)

#define NDPOOL_GENERAL_KERNELS(X)                                        \
  NDPOOL_PLAIN_ACCUMULATORS(NDPOOL_PASSES, X)                            \
  NDPOOL_COUNTED_ACCUMULATORS(NDPOOL_PASSES, X)                          \
  NDPOOL_COUNTED_ACCUMULATORS(NDPOOL_FOLD, X)                            \
  X(packed_reduce_max, Reduce<Max<float>, WalkArgs::Reduce::kLanes>)     \
  X(packed_reduce_total, Reduce<Total<float>, WalkArgs::Reduce::kLanes>) \
  X(gather, Gather<Total<double>>)                                       \
  X(gather_power, Gather<Power>)                                         \
  X(gather_deviations, Gather<Deviations>)                               \
  X(unpool, Unpool)

#define NDPOOL_KERNELS(X) NDPOOL_PATCH_KERNELS(X) NDPOOL_DIRECT_KERNELS(X) NDPOOL_GENERAL_KERNELS(X)
// NOLINTEND(bugprone-macro-parentheses)
