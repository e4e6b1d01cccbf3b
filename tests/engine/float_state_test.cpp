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

// After a tile with a NaN, a thread takes the fallback for its next tile too. Which tile that is
// depends on the number of threads, so both ways must agree even on the sign of a zero.
TEST(FloatState, ANanElsewhereChangesNoBitOfAPlane) {
  constexpr int64_t kPlanes = 96;
  constexpr int64_t kSide = 56;
  Random random(1);
  std::vector<float> zeros(kPlanes * kSide * kSide);
  for (float& cell : zeros) cell = random.pick({0.0F, -0.0F});
  std::vector<float> holed = zeros;
  holed[kSide + 2] = NAN;
  for (const Op op : {Op::max, Op::min}) {
    for (const auto& [kernel, stride] : {std::pair{2, 2}, {3, 2}, {3, 1}, {5, 1}, {9, 1}, {7, 2}}) {
      const Spec spec{
          .op = op, .kernel = {kernel, kernel}, .stride = stride, .padding = kernel / 2};
      const auto signs_after_first_plane = [&](const std::vector<float>& cells) {
        const std::vector<double> result =
            cells_of(pool(ConstView(cells.data(), {kPlanes, kSide, kSide}), spec));
        std::vector<bool> signs;
        for (auto i = std::ssize(result) / kPlanes; i < std::ssize(result); ++i)
          signs.push_back(std::signbit(result[i]));
        return signs;
      };
      EXPECT_TRUE(signs_after_first_plane(holed) == signs_after_first_plane(zeros))
          << describe(spec);
    }
  }
}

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
  ~OddHost() {
    std::fesetenv(&saved_);
#if defined(__x86_64__)
    _mm_setcsr(_MM_MASK_MASK);  // MinGW's fesetenv leaves some of the modes of this register.
#endif
  }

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
