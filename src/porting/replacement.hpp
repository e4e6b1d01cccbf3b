// Finds the steps with which a target computes what the source does.
#pragma once

#include "porting/targets.hpp"

namespace ndpool::porting {

/// The target's layer under its own name, or one of: transpose, unsqueeze, abs, pad, crop, scale
/// and squeeze. docs/networks/porting.md has their arguments.
struct Step {
  std::string name;
  Attributes arguments;
};

struct Replacement {
  std::vector<Step> steps;
  /// What a user must know besides, a sentence each.
  std::vector<std::string> notes;
};

struct Attempt {
  /// Exact if nothing is in the way. Otherwise the nearest that the target has, if there is one.
  std::optional<Replacement> replacement;
  /// What is in the way, a sentence each.
  std::vector<std::string> obstacles;
};

/// The source's own layer, if the target is its framework and computes the same with it.
std::optional<Replacement> same_layer(const Source& source, const Target& target,
                                      const std::vector<TDim>& shape);

/// The steps hold for `source.shape`, and their sizes are worked out for `shape`, which is that
/// shape or an instance of it.
Attempt find_replacement(const Source& source, const Target& target,
                         const std::vector<TDim>& shape);

}  // namespace ndpool::porting
