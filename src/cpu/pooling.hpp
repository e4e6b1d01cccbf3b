#pragma once

#include <vector>

#include "cpu/float_scope.hpp"
#include "cpu/route.hpp"

namespace ndpool::cpu {

inline constexpr Block kNoIndices{};

/// One pooling, exact for every input: a quick route, and a careful one where that can fail.
/// Jobs are built from these.
class Pooling {
 public:
  Pooling(const Kernels& kernels, const Axes& axes, const Recipes& recipes,
          const BlockStrides& strides) {
    for (const Recipe& recipe : recipes) {
      routes_.emplace_back(kernels, axes, recipe, strides);
      if (recipe.is_fused_or_skipped && !routes_.back().is_fused()) routes_.pop_back();
    }
  }

  /// See `Route::run`. It must be called within a `FloatScope`.
  void run(const Block& src, const Block& dst, Scratch scratch,
           const Block& indices = kNoIndices) const {
    for (const Route& route : routes_) {
      FloatScope::clear(route.failure_flags());
      route.run(src, dst, indices, scratch);
      if (!FloatScope::raised(route.failure_flags())) return;
    }
  }

  [[nodiscard]] const std::vector<Route>& routes() const { return routes_; }
  [[nodiscard]] const Extents& tile() const { return routes_.front().tile(); }
  [[nodiscard]] int64_t scratch_bytes() const {
    return std::max(routes_.front().scratch_bytes(), routes_.back().scratch_bytes());
  }
  [[nodiscard]] std::string describe() const { return routes_.front().describe(); }

 private:
  std::vector<Route> routes_;
};

}  // namespace ndpool::cpu
