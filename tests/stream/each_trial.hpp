#pragma once

#include "engine/crash_report.hpp"
#include "engine/expect.hpp"
#include "engine/generate.hpp"
#include "engine/settings.hpp"
#include "stream/trial.hpp"

namespace ndpool::test {

/// Calls `check(trial)` on problems of `family`, with indices and without.
template <class Check>
void for_each_trial(const Family& family, int count, Check check) {
  for (int number = 0; number < count && !testing::Test::HasFailure(); ++number) {
    Trial trial(
        generate(family, number % 4 == 3 ? Pass::indices : Pass::forward, 5 + seed(), number));
    if (!is_selected(trial.problem)) continue;
    const std::string line = describe(trial.problem);
    const CrashReport crash_report(line);
    SCOPED_TRACE(line);
    check(trial);
  }
}

inline constexpr Family kAnything{"anything", draw_anything, 0, 3, 20'000};
inline constexpr Family kPadModes{"pad_modes", draw_pad_modes, 0, 3, 20'000};

}  // namespace ndpool::test
