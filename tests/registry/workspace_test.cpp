#include "cpu/workspace.hpp"

#include <gtest/gtest.h>

#include "cpu/workers.hpp"

namespace ndpool::test {
namespace {

TEST(Workspace, BuffersAndTheirComponentsLieApart) {
  cpu::WorkspaceLayout layout(128);
  const cpu::Buffer first = layout.reserve(10, cpu::CellFormat{8, 3});
  const cpu::Buffer second = layout.reserve(1, 4);
  EXPECT_EQ(first.offset, 128);
  EXPECT_GE(first.component_stride, first.bytes + cpu::kWorkspaceAlignment);
  EXPECT_GE(second.offset, first.offset + 2 * first.component_stride + first.bytes);
  EXPECT_EQ(second.offset % cpu::kWorkspaceAlignment, 0);
  EXPECT_GE(layout.bytes(), second.offset + second.bytes);
}

TEST(Workspace, AnOverrunIsThrownAfterTheTasksAndNotThroughTheScheduler) {
  cpu::WorkspaceLayout layout;
  const cpu::Buffer buffer = layout.reserve(4, 4);
  std::vector<std::byte> memory(cpu::Workers::workspace_size(2, layout.bytes()));
  int finished = 0;
  const auto in_turn = [](void* done, int count, Executor::Task task, void* job) {
    for (int index = 0; index < count; ++index, ++*static_cast<int*>(done)) task(job, index);
  };
  const cpu::Workers workers({2, in_turn, &finished}, memory, layout.bytes());
  cpu::Extents whole = cpu::filled(1);
  whole[0] = 2;
  const auto overrun = [&](const cpu::Box& /*tile*/, cpu::Workspace workspace) {
    static_cast<void>(workspace.bytes(buffer, 17));
  };
  EXPECT_THROW(workers.for_each({whole, cpu::filled(1), 1 << 30}, overrun), cpu::WorkspaceOverrun);
  EXPECT_EQ(finished, 2);
}

}  // namespace
}  // namespace ndpool::test
