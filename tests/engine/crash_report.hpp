#pragma once

#if !defined(_WIN32)
#include <unistd.h>
#endif

#include <array>
#include <csignal>
#include <string>

namespace ndpool::test {

#if defined(_WIN32)
/// Windows reports a crash by other means than signals.
struct CrashReport {
  explicit CrashReport(const std::string& /*line*/) {}
};
#else
/// Names the problem that is running if a signal ends the program, as a guard page does.
class CrashReport {
 public:
  explicit CrashReport(const std::string& line) {
    text = "\nCrashed in " + line + "\n";
    struct sigaction action {};
    action.sa_handler = report;
    for (std::size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &action, &previous[i]);
  }
  CrashReport(const CrashReport&) = delete;
  CrashReport& operator=(const CrashReport&) = delete;
  ~CrashReport() { restore(); }

 private:
  static void restore() {
    for (std::size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &previous[i], nullptr);
  }

  // Returning repeats the fault for the previous handler, which may be a sanitizer's.
  static void report(int /*signal*/) {
    [[maybe_unused]] const auto written = ::write(STDERR_FILENO, text.data(), text.size());
    restore();
  }

  static constexpr std::array kSignals{SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
  static inline std::array<struct sigaction, kSignals.size()> previous;
  static inline std::string text;
};
#endif

}  // namespace ndpool::test
