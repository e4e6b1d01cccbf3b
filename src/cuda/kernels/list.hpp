// Every kernel that is built: NDPOOL_KERNELS(X) expands to X(name, type) for each.
#pragma once

#include "cuda/kernels/direct.hpp"
#include "cuda/kernels/gather.hpp"
#include "cuda/kernels/reduce.hpp"
#include "cuda/kernels/scan.hpp"
#include "cuda/kernels/unpool.hpp"

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types.
#define NDPOOL_DIRECT_FOR_FLOATS(X, name, Rule, is_packed)   \
  X(name##_float32, Direct<Rule, DType::float32, is_packed>) \
  X(name##_float16, Direct<Rule, DType::float16, is_packed>) \
  X(name##_bfloat16, Direct<Rule, DType::bfloat16, is_packed>)

#define NDPOOL_DIRECT(X, name, Rule, is_packed)        \
  NDPOOL_DIRECT_FOR_FLOATS(X, name, Rule, is_packed)   \
  X(name##_int8, Direct<Rule, DType::int8, is_packed>) \
  X(name##_uint8, Direct<Rule, DType::uint8, is_packed>)

#define NDPOOL_PASSES(X, name, Rule) X(reduce_##name, Reduce<Rule>) X(scan_##name, Scan<Rule>)

#define NDPOOL_KERNELS(X)                                 \
  NDPOOL_DIRECT(X, packed_peak, Peak, true)               \
  NDPOOL_DIRECT(X, packed_total, Total<float>, true)      \
  NDPOOL_DIRECT(X, spread_peak, Peak, false)              \
  NDPOOL_DIRECT(X, spread_total, Total<float>, false)     \
  NDPOOL_DIRECT(X, spread_winner, Winner<int32_t>, false) \
  NDPOOL_DIRECT_FOR_FLOATS(X, spread_route, Route, false) \
  NDPOOL_DIRECT_FOR_FLOATS(X, spread_blend, Blend, false) \
  NDPOOL_DIRECT_FOR_FLOATS(X, spread_power, Power, false) \
  NDPOOL_PASSES(X, peak, Peak)                            \
  NDPOOL_PASSES(X, total, Total<double>)                  \
  NDPOOL_PASSES(X, winner, Winner<int64_t>)               \
  NDPOOL_PASSES(X, blend, Blend)                          \
  NDPOOL_PASSES(X, power, Power)                          \
  X(gather, Gather)                                       \
  X(unpool, Unpool)
// NOLINTEND(bugprone-macro-parentheses)
