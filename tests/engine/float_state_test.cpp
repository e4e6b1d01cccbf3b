// Kernels use the processor's floating-point flags, which they share with the host.
#include <cfenv>
#include <cfloat>
#include <cmath>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

#include "engine/expect.hpp"

namespace ndpool::test {
namespace {

/// Large enough that threads share the one window of each channel.
class SharedWindow : public testing::TestWithParam<int64_t> {
 protected:
  static constexpr int64_t kLength = 200'000;

  [[nodiscard]] ConstView view() const { return {cells.data(), {kLength, channels}}; }
  static Spec global(Op op) { return {.op = op, .output_size = 1, .axes = {0}}; }

  int64_t channels = GetParam();
  std::vector<float> cells = std::vector<float>(kLength * channels, 1.0F);
};

TEST_P(SharedWindow, KeepsALoneNanInAnyPart) {
  for (int64_t at = 0; at < kLength; at += kLength / 7) {
    cells[at * channels] = NAN;
    for (const Op op : {Op::max, Op::min}) {
      const std::vector<double> result = cells_of(pool(view(), global(op)));
      EXPECT_TRUE(std::isnan(result[0])) << at;
      EXPECT_EQ(std::ranges::count(result, 1.0), channels - 1) << at;
    }
    cells[at * channels] = 1;
  }
}

TEST_P(SharedWindow, AveragesAPartWhoseSumOverflows) {
  constexpr int64_t kHuge = 1000;
  std::fill_n(cells.begin() + kLength / 3 * channels, kHuge * channels, FLT_MAX);
  const double exact = double{FLT_MAX} * kHuge / kLength;
  EXPECT_THAT(cells_of(pool(view(), global(Op::avg))),
              testing::Each(testing::DoubleNear(exact, exact * 1e-5)));
}

INSTANTIATE_TEST_SUITE_P(Engine, SharedWindow, testing::Values(1, 16));

/// A host that rounds upwards, has a flag raised and, on x86-64, flushes subnormals and traps.
class OddHost {
 public:
  OddHost() {
    std::fegetenv(&saved_);
    std::feclearexcept(FE_ALL_EXCEPT);
    std::fesetround(FE_UPWARD);
#if defined(__x86_64__)
    constexpr unsigned kFlushes = 0x8040;
    _mm_setcsr((_mm_getcsr() | kFlushes | _MM_EXCEPT_OVERFLOW) &
               ~(_MM_MASK_INVALID | _MM_MASK_DIV_ZERO));
#else
    std::feraiseexcept(FE_OVERFLOW);
#endif
    state_ = state();
  }
  OddHost(const OddHost&) = delete;
  OddHost& operator=(const OddHost&) = delete;
  ~OddHost() { std::fesetenv(&saved_); }

  [[nodiscard]] bool is_unchanged() const { return state() == state_; }

 private:
  static unsigned state() {
#if defined(__x86_64__)
    return _mm_getcsr() & ~_MM_EXCEPT_INEXACT;
#else
    return std::fegetround() | std::fetestexcept(FE_ALL_EXCEPT & ~FE_INEXACT);
#endif
  }

  std::fenv_t saved_{};
  unsigned state_ = 0;
};

TEST(FloatState, TheHostsModesNeitherChangeAResultNorAreChanged) {
  std::vector<float> cells(400);
  for (std::size_t i = 0; i < cells.size(); ++i)
    cells[i] = static_cast<float>(i * i % 97) * (i < 200 ? 0.1F : FLT_TRUE_MIN);
  cells[30] = NAN;
  const ConstView input(cells.data(), {1, 1, 20, 20});
  for (const Op op : kOps) {
    const Spec spec{.op = op, .kernel = 3, .stride = 1, .blend = 0.3};
    const std::vector<double> expected = cells_of(pool(input, spec));
    bool is_unchanged = false;
    const Tensor actual = [&] {
      const OddHost host;
      Tensor result = pool(input, spec);
      is_unchanged = host.is_unchanged();
      return result;
    }();
    EXPECT_TRUE(is_unchanged) << describe(spec);
    EXPECT_THAT(cells_of(actual), testing::Pointwise(testing::NanSensitiveDoubleEq(), expected))
        << describe(spec);
  }
}

}  // namespace
}  // namespace ndpool::test
