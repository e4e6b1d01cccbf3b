// Problems that the random families would rarely or never draw.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "engine/families.hpp"
#include "oracle/values.hpp"

namespace ndpool::test {

/// Takes the result of each check, which is empty if it passed.
using Report = std::function<void(const std::string& fault)>;

struct Group {
  const char* name;
  void (*run)(const Report& report);
};

std::span<const Group> fixed_groups();
std::span<const Group> keyword_groups();

std::span<const Family> patch_families();

}  // namespace ndpool::test
