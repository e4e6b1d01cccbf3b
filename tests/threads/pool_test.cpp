// The library's own threads, which a build without OpenMP uses.
#include <gtest/gtest.h>

#include <thread>
#include <vector>

#include "platform/thread_pool.hpp"

namespace ndpool::test {
namespace {

/// Has a team of at most `size` add 1 to each cell. The cells are plain memory, so ThreadSanitizer
/// sees it if a run starts too early or ends too soon. Returns the size of the team.
int increment(std::vector<int>& cells, int size) {
  struct Work {
    std::vector<int>& cells;
    int size;
  } work{cells, 0};
  platform::run_on_pool(
      size,
      [](void* data, int number, int team) {
        Work& shared = *static_cast<Work*>(data);
        if (number == 0) shared.size = team;
        for (std::size_t i = number; i < shared.cells.size(); i += team) ++shared.cells[i];
      },
      &work);
  return work.size;
}

TEST(ThreadPool, RunsEachMemberOnceWhetherItsThreadsAreAwakeOrAsleep) {
  std::vector<int> cells(64);
  for (int round = 1; round <= 200; ++round) {
    const int size = 1 + round % 5;
    ASSERT_EQ(increment(cells, size), size);
    ASSERT_EQ(cells, std::vector<int>(64, round));
    if (round % 20 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

TEST(ThreadPool, ServesSeveralCallers) {
  std::vector<std::vector<int>> cells(4, std::vector<int>(64));
  {
    std::vector<std::jthread> callers;
    callers.reserve(cells.size());
    for (std::vector<int>& own : cells) {
      callers.emplace_back([&own] {
        for (int round = 0; round < 100; ++round) increment(own, 3);
      });
    }
  }
  for (const std::vector<int>& own : cells) EXPECT_EQ(own, std::vector<int>(64, 100));
}

TEST(ThreadPool, AMemberThatAsksForATeamWorksAlone) {
  std::vector<int> sizes(3);
  platform::run_on_pool(
      3,
      [](void* data, int number, int /*size*/) {
        std::vector<int> cells(8);
        (*static_cast<std::vector<int>*>(data))[number] = increment(cells, 2);
      },
      &sizes);
  EXPECT_EQ(sizes, std::vector<int>(3, 1));
}

}  // namespace
}  // namespace ndpool::test
