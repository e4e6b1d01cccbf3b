// Chooses the target's layer, and what to pad and crop around it, for the pooled axes alone.
#pragma once

#include "porting/targets.hpp"

namespace ndpool::porting {

struct Choice {
  NamedLayer layer;
  Wish wish;
  /// One of each for every axis of a sliding layer; none for an adaptive one.
  std::vector<Axis> axes{};
  std::vector<Fit> fits{};
  /// It relies on a length that is known.
  bool is_for_one_size = false;
};

/// `wish` brings the layout. Where the target cannot follow, this adds the reason to `obstacles`
/// and goes on with the nearest pooling that it can do.
std::optional<Choice> choose_layer(const Source& source, const Target& target, const Wish& wish,
                                   std::vector<std::string>& obstacles);

}  // namespace ndpool::porting
