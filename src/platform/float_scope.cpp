#include "platform/float_scope.hpp"

#include <limits>

namespace ndpool {

bool FloatScope::flags_work() {
  static const bool work = [] {
    const FloatScope scope;
    clear(kInvalid | kOverflow | kUnderflow);
    volatile float huge = std::numeric_limits<float>::max();
    volatile float tiny = std::numeric_limits<float>::min();
    huge = huge + huge;
    tiny = tiny * tiny;
#if defined(__x86_64__)
    volatile float nan = std::numeric_limits<float>::quiet_NaN();
    nan = _mm_cvtss_f32(_mm_max_ps(_mm_set1_ps(nan), _mm_set1_ps(huge)));
    if (!raised(kInvalid)) return false;
#endif
    return raised(kOverflow) && raised(kUnderflow);
  }();
  return work;
}

}  // namespace ndpool
