// The processor's floating-point flags notice rare events for free. A fast path ignores NaN or
// overflow; if a flag shows that it met one, its tile is computed again by an exact fallback.
#pragma once

#if defined(__x86_64__)
#include <xmmintrin.h>
#else
#include <cfenv>
#endif

namespace ndpool {

/// While it lives, this thread rounds to nearest, keeps subnormals and traps nothing, whatever the
/// host has set. Afterwards the host's modes and flags are back, except perhaps "inexact".
class FloatScope {
 public:
  FloatScope(const FloatScope&) = delete;
  FloatScope& operator=(const FloatScope&) = delete;

  /// Some emulators, Valgrind among them, never raise the flags.
  static bool flags_work();

#if defined(__x86_64__)
  static constexpr unsigned kInvalid = _MM_EXCEPT_INVALID;
  static constexpr unsigned kOverflow = _MM_EXCEPT_OVERFLOW;
  static constexpr unsigned kUnderflow = _MM_EXCEPT_UNDERFLOW;

  // Writing the register is slow, so it is written only when it must change. A stale "invalid"
  // would pass for a NaN in an earlier tile.
  FloatScope() : saved_(_mm_getcsr()) {
    if ((saved_ & (~_MM_EXCEPT_MASK | kInvalid)) != _MM_MASK_MASK) _mm_setcsr(_MM_MASK_MASK);
  }
  ~FloatScope() {
    if (((_mm_getcsr() ^ saved_) & ~_MM_EXCEPT_INEXACT) != 0) _mm_setcsr(saved_);
  }

  static bool raised(unsigned flags) { return (_mm_getcsr() & flags) != 0; }
  static void clear(unsigned flags) {
    if (raised(flags)) _mm_setcsr(_mm_getcsr() & ~flags);
  }

 private:
  unsigned saved_;
#else
  static constexpr unsigned kInvalid = FE_INVALID;
  static constexpr unsigned kOverflow = FE_OVERFLOW;
  static constexpr unsigned kUnderflow = FE_UNDERFLOW;

  FloatScope() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~FloatScope() { std::fesetenv(&saved_); }

  static bool raised(unsigned flags) { return std::fetestexcept(static_cast<int>(flags)) != 0; }
  static void clear(unsigned flags) { std::feclearexcept(static_cast<int>(flags)); }

 private:
  std::fenv_t saved_{};
#endif
};

}  // namespace ndpool
