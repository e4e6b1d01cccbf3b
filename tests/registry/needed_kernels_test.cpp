// A build of some ops and types has only the kernels that cpu/needed_kernels.hpp lists. Each random
// problem here is planned as if its own op and type were the only ones. The rules only grow with
// the choice, so that covers every choice.
#include "cpu/needed_kernels.hpp"

#include <gtest/gtest.h>

#include <set>

#include "cpu/isa.hpp"
#include "cpu/machine.hpp"
#include "engine/generate.hpp"
#include "engine/given_problems.hpp"
#include "engine/settings.hpp"

namespace ndpool::test {
namespace {

class ChosenKernels : public testing::Test {
 protected:
  static void run(const Problem& problem) {
    const bool unpools = problem.pass == Pass::unpool || problem.pass == Pass::unpool_backward;
    const Op op = unpools ? Op::max : problem.spec.op;
    choice = {{op}, {problem.full.dtype()}};
    if (op == Op::blend) choice.ops = {Op::blend, Op::max, Op::avg};  // As CMake widens it.
    cpu::Machine machine = cpu::current_machine();
    const cpu::Kernels kernels = watched(cpu::best_kernels());
    machine.kernels = &kernels;
    const cpu::ScopedMachine scope(machine);
    lacking.clear();
    std::ignore = problem.plan();
    EXPECT_EQ(lacking, std::set<std::string>{}) << describe(problem);
  }

  static inline BuildChoice choice;
  static inline std::set<std::string> lacking;

  /// The same kernels, with lookups that note what `choice` lacks.
  static cpu::Kernels watched(cpu::Kernels kernels) {
    kernels.accumulator = [](cpu::Accumulator accumulator) {
      require(needs(choice, accumulator), "accumulator ", static_cast<int>(accumulator));
      return cpu::best_kernels().accumulator(accumulator);
    };
    kernels.extreme = [](DType dtype, bool is_min) {
      require(cpu::needs_extreme(choice, dtype), "the extreme of ", name_of(dtype));
      return cpu::best_kernels().extreme(dtype, is_min);
    };
    kernels.fused_sum = [](DType dtype) {
      require(cpu::needs_fused_sum(choice, dtype), "the fused sum of ", name_of(dtype));
      return cpu::best_kernels().fused_sum(dtype);
    };
    kernels.argmax = [](bool is_min) {
      require(cpu::needs_argmax(choice, is_min), "argmax");
      return cpu::best_kernels().argmax(is_min);
    };
    kernels.map = [](cpu::MapKind kind, DType dtype) {
      require(needs(choice, kind, dtype), "map ", static_cast<int>(kind), " of ", name_of(dtype));
      return cpu::best_kernels().map(kind, dtype);
    };
    if (!choice.selects()) kernels.select = nullptr;
    return kernels;
  }

 private:
  template <class... Name>
  static void require(bool is_built, const Name&... name) {
    if (!is_built) lacking.insert(concat(name...));
  }
};

TEST_F(ChosenKernels, ServeEveryWindow) {
  for (const Family& family : families()) {
    for (const Pass pass : kPasses) {
      for (int number = 0; number < scaled(family.count) && !HasFailure(); ++number)
        run(generate(family, pass, seed(), number));
    }
  }
}

TEST_F(ChosenKernels, ServeSegments) {
  Random random(seed());
  for (int number = 0; number < scaled(2000) && !HasFailure(); ++number) {
    const Pass pass = random.pick({Pass::forward, Pass::indices, Pass::backward});
    if (const auto problem = draw_segment_problem(pass, random)) run(*problem);
  }
}

}  // namespace
}  // namespace ndpool::test
