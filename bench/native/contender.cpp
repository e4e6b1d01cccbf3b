// The C functions of a module. No exception crosses them: a failure leaves a message instead.
#include "contender.hpp"

#include <exception>

#define BENCH_API extern "C" __attribute__((visibility("default")))

namespace {

std::string last_error;
std::string last_text;

template <class Body>
void guarded(const Body& body) {
  last_error.clear();
  try {
    body();
  } catch (const std::exception& error) {
    last_error = error.what();
  }
}

}  // namespace

/// Empty if the last call succeeded.
BENCH_API const char* bench_error() { return last_error.c_str(); }

BENCH_API int bench_max_forms() { return bench::kMaxForms; }

BENCH_API const char* bench_version() {
  guarded([] { last_text = bench::library_version(); });
  return last_text.c_str();
}

BENCH_API bench::Contender* bench_create(const bench::Problem* problem, int form,
                                         void* forward_input) {
  bench::Contender* made = nullptr;
  guarded([&] { made = bench::make_contender(*problem, form, forward_input).release(); });
  return made;
}

/// False if a call failed.
BENCH_API bool bench_repeat(bench::Contender* contender, std::int64_t calls) {
  guarded([&] {
    for (std::int64_t i = 0; i < calls; ++i) contender->run();
  });
  return last_error.empty();
}

BENCH_API const char* bench_describe(const bench::Contender* contender) {
  guarded([&] { last_text = contender->describe(); });
  return last_text.c_str();
}

BENCH_API std::size_t bench_workspace_bytes(const bench::Contender* contender) {
  return contender->workspace_bytes();
}

BENCH_API void bench_destroy(bench::Contender* contender) { delete contender; }
