// Chooses the target's layer, and what to pad and crop around it, for the pooled axes alone.
#pragma once

#include "porting/targets.hpp"

namespace ndpool::porting {

struct Choice {
  NamedLayer layer;
  LayerRequest request;
  /// One of each for every axis of a sliding layer; none for an adaptive one.
  std::vector<Axis> axes{};
  std::vector<Fit> fits{};
  /// It relies on a length that is known.
  bool is_for_one_size = false;
};

/// `request` brings the layout. Where the target cannot follow, this adds the reason to `obstacles`
/// and goes on with the nearest pooling that it can do.
std::optional<Choice> choose_layer(const Source& source, const Target& target,
                                   const LayerRequest& request,
                                   std::vector<std::string>& obstacles);

}  // namespace ndpool::porting
