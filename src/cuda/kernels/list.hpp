// Every kernel that is built: NDPOOL_KERNELS(X) expands to X(name, type) for each. Launch selection
// needs only the names; kernels.hpp has the types.
#pragma once

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types.
#define NDPOOL_PACKED(X, rule, stencil, type) \
  X(packed_##rule##_##stencil##_##type, Packed<Stencil::stencil, PatchRule::rule, DType::type>)
#define NDPOOL_STAGED(X, rule, stencil, type) \
  X(staged_##rule##_##stencil##_##type, Staged<Stencil::stencil, PatchRule::rule, DType::type>)

#define NDPOOL_FOR_FLOATS(KIND, X, rule, stencil) \
  KIND(X, rule, stencil, float32) KIND(X, rule, stencil, float16) KIND(X, rule, stencil, bfloat16)

#define NDPOOL_PATCHES(X, rule, stencil)             \
  NDPOOL_FOR_FLOATS(NDPOOL_PACKED, X, rule, stencil) \
  NDPOOL_FOR_FLOATS(NDPOOL_STAGED, X, rule, stencil)

// The kernels for uint8 serve int8 too. Packed sums of bytes are left to the direct kernel, whose
// threads have 16 lanes rather than 4.
#define NDPOOL_VALUE_PATCHES(X, stencil) \
  NDPOOL_PATCHES(X, peak, stencil)       \
  NDPOOL_PATCHES(X, total, stencil)      \
  NDPOOL_PACKED(X, peak, stencil, uint8) \
  NDPOOL_STAGED(X, peak, stencil, uint8) \
  NDPOOL_STAGED(X, total, stencil, uint8)

#define NDPOOL_FIXED_PATCHES(X, stencil) \
  NDPOOL_VALUE_PATCHES(X, stencil)       \
  NDPOOL_PATCHES(X, winner, stencil) NDPOOL_PATCHES(X, route, stencil)

#define NDPOOL_PATCH_KERNELS(X)                  \
  NDPOOL_FIXED_PATCHES(X, k2s2)                  \
  NDPOOL_FIXED_PATCHES(X, k3s2)                  \
  NDPOOL_FIXED_PATCHES(X, k3s1)                  \
  NDPOOL_FIXED_PATCHES(X, k5s1)                  \
  NDPOOL_PATCHES(X, total_gradient, k2s2)        \
  NDPOOL_PATCHES(X, total_gradient, k3s2)        \
  NDPOOL_PATCHES(X, total_gradient, k3s1)        \
  NDPOOL_PATCHES(X, peak, k3s1_3d)               \
  NDPOOL_PATCHES(X, total, k3s1_3d)              \
  NDPOOL_PATCHES(X, route, k3s1_3d)              \
  NDPOOL_VALUE_PATCHES(X, wide)                  \
  NDPOOL_FOR_FLOATS(NDPOOL_STAGED, X, peak, any) \
  NDPOOL_FOR_FLOATS(NDPOOL_STAGED, X, total, any)

#define NDPOOL_DIRECT_FOR_FLOATS(X, name, Rule, is_packed)   \
  X(name##_float32, Direct<Rule, DType::float32, is_packed>) \
  X(name##_float16, Direct<Rule, DType::float16, is_packed>) \
  X(name##_bfloat16, Direct<Rule, DType::bfloat16, is_packed>)

#define NDPOOL_DIRECT(X, name, Rule, is_packed)        \
  NDPOOL_DIRECT_FOR_FLOATS(X, name, Rule, is_packed)   \
  X(name##_int8, Direct<Rule, DType::int8, is_packed>) \
  X(name##_uint8, Direct<Rule, DType::uint8, is_packed>)

#define NDPOOL_DIRECT_KERNELS(X)                                 \
  NDPOOL_DIRECT(X, packed_peak, Peak<float>, true)               \
  NDPOOL_DIRECT(X, packed_total, ShortTotal, true)               \
  NDPOOL_DIRECT(X, spread_peak, Peak<float>, false)              \
  NDPOOL_DIRECT(X, spread_total, ShortTotal, false)              \
  NDPOOL_DIRECT(X, spread_winner, KeyedWinner, false)            \
  NDPOOL_DIRECT_FOR_FLOATS(X, spread_route, Route, false)        \
  NDPOOL_DIRECT_FOR_FLOATS(X, spread_blend, Blend<float>, false) \
  NDPOOL_DIRECT_FOR_FLOATS(X, spread_power, Power, false)

#define NDPOOL_PASSES(X, name, Rule) X(reduce_##name, Reduce<Rule>) X(scan_##name, Scan<Rule>)

#define NDPOOL_PASSES_FOR_ALL(X, name, Rule)    \
  NDPOOL_PASSES(X, name, Rule<float>)           \
  NDPOOL_PASSES(X, name##_double, Rule<double>) \
  NDPOOL_PASSES(X, name##_integer, Rule<int64_t>)

#define NDPOOL_KERNELS(X)                                                \
  NDPOOL_PATCH_KERNELS(X)                                                \
  NDPOOL_DIRECT_KERNELS(X)                                               \
  NDPOOL_PASSES_FOR_ALL(X, peak, Peak)                                   \
  NDPOOL_PASSES_FOR_ALL(X, total, Total)                                 \
  NDPOOL_PASSES_FOR_ALL(X, winner, Winner)                               \
  NDPOOL_PASSES(X, blend, Blend<float>)                                  \
  NDPOOL_PASSES(X, blend_double, Blend<double>)                          \
  NDPOOL_PASSES(X, power, Power)                                         \
  X(packed_reduce_peak, Reduce<Peak<float>, WalkArgs::Reduce::kLanes>)   \
  X(packed_reduce_total, Reduce<Total<float>, WalkArgs::Reduce::kLanes>) \
  X(gather, Gather)                                                      \
  X(unpool, Unpool)
// NOLINTEND(bugprone-macro-parentheses)
