// Checks of the library's own assumptions. Debug and sanitizer builds define NDPOOL_CHECKS. Other
// builds compile no check, so that nothing in them can end the host's process.
#pragma once

#if defined(NDPOOL_CHECKS)
#include <cassert>
#define NDPOOL_ASSERT(condition) assert(condition)
#else
#define NDPOOL_ASSERT(condition) static_cast<void>(false && (condition))
#endif
