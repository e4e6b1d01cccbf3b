// Seeded random problems against the oracle. Four environment variables steer them:
//
//   NDPOOL_TEST_SEED     another set of problems (default 1)
//   NDPOOL_TEST_SCALE    a multiplier for their number, such as 0.1 or 20 (default 1)
//   NDPOOL_TEST_PROBLEM  only the problem of this number, in each test that the filter selects
//   NDPOOL_TEST_WORDS    only the problems with these words and without those, as in "where -max"
//
// A failure prints the settings and the filter that repeat it.
#include <gtest/gtest.h>

#include "engine/check.hpp"
#include "engine/generate.hpp"
#include "engine/settings.hpp"
#include "oracle/windows.hpp"

namespace ndpool::test {
namespace {

constexpr int kMostFailures = 3;

double share_of(Pass pass) {
  switch (pass) {
    case Pass::forward: return 1;
    case Pass::indices:
    case Pass::backward: return 0.4;
    case Pass::backward_from_indices: return 0.12;
    case Pass::unpool:
    case Pass::unpool_backward: break;
  }
  return 0.06;
}

using Selection = std::tuple<std::size_t, Pass>;

std::string title_of(const Selection& selection) {
  const auto& [family, pass] = selection;
  return std::string(families()[family].name).append("_").append(name_of(pass));
}

class RandomProblems : public testing::TestWithParam<Selection> {};

TEST_P(RandomProblems, MatchTheOracle) {
  const Family& family = families()[std::get<0>(GetParam())];
  const Pass pass = std::get<1>(GetParam());
  const int only = std::stoi(setting("NDPOOL_TEST_PROBLEM", "-1"));
  const int end = only >= 0 ? only + 1 : scaled(family.count * share_of(pass));
  int failures = 0;
  for (int number = std::max(only, 0); number < end && failures < kMostFailures; ++number) {
    const Problem problem = generate(family, pass, seed(), number);
    if (!is_selected(problem)) continue;
    std::ostringstream label;
    label << "NDPOOL_TEST_SEED=" << seed() << " NDPOOL_TEST_PROBLEM=" << number
          << " GTEST_FILTER='*/" << title_of(GetParam()) << "': ";
    const std::string fault = fault_in(problem, label.str());
    if (fault.empty()) continue;
    ADD_FAILURE() << fault;
    ++failures;
  }
}

INSTANTIATE_TEST_SUITE_P(Engine, RandomProblems,
                         testing::Combine(testing::Range<std::size_t>(0, families().size()),
                                          testing::ValuesIn(kPasses)),
                         [](const auto& test) { return title_of(test.param); });

TEST(RandomSpecs, AreSizedOrRefusedAsByTheOracle) {
  Random random(seed());
  const int count = scaled(10'000);
  for (int number = 0; number < count; ++number) {
    Sketch sketch = draw_anything(random, number, DType::float32);
    if (random.one_in(3)) choose_pad_modes(random, sketch.spec, sketch.shape.size());
    std::optional<Shape> actual;
    std::string refusal;
    try {
      actual = sketch.spec.output_shape(sketch.shape);
    } catch (const Error& error) {
      refusal = error.what();
    }
    ASSERT_EQ(actual, oracle::output_shape(sketch.spec, sketch.shape))
        << sketch.shape << ' ' << describe(sketch.spec) << ' ' << refusal;
  }
}

}  // namespace
}  // namespace ndpool::test
