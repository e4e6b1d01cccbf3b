#include "cpu/float_scope.hpp"

#include <cfloat>
#include <cmath>

namespace ndpool::cpu {

bool FloatScope::flags_work() {
  static const bool work = [] {
    const FloatScope scope;
    clear(kInvalid | kOverflow | kUnderflow);
    volatile float huge = FLT_MAX;
    volatile float tiny = FLT_MIN;
    huge = huge + huge;
    tiny = tiny * tiny;
#if defined(__x86_64__)
    volatile float nan = NAN;
    nan = _mm_cvtss_f32(_mm_max_ps(_mm_set1_ps(nan), _mm_set1_ps(huge)));
    if (!raised(kInvalid)) return false;
#endif
    return raised(kOverflow) && raised(kUnderflow);
  }();
  return work;
}

}  // namespace ndpool::cpu
