// A layer of one framework in the terms of another.
#pragma once

#include "porting/counterexample.hpp"

namespace ndpool::porting {

struct Translation {
  /// The target's version, if its dialect has versions.
  std::string version;
  /// Without steps if there is no equivalent.
  Replacement replacement{};
  /// Why there is none, a sentence each.
  std::vector<std::string> reasons{};
  std::optional<Counterexample> counterexample{};
};

Translation translate(const Source& source, const std::string& dialect, const std::string& version);

}  // namespace ndpool::porting
