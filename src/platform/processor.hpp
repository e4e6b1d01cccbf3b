// What the processor and the system offer this process.
#pragma once

#include <string_view>

namespace ndpool::platform {

/// Whether instructions of this x86 feature can run. The names are those of -mFEATURE, and it
/// knows the ones in cmake/InstructionSets.cmake.
bool has_feature(std::string_view name);

/// How many threads can run at once. On Linux that follows the affinity mask.
int usable_processors();

}  // namespace ndpool::platform
