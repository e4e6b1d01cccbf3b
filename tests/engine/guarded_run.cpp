#include "engine/guarded_run.hpp"

namespace ndpool::test {
namespace {

using oracle::Expected;
using oracle::Values;

/// Runs the tasks last to first, and notes the most that it was given.
void run_reversed(void* most_tasks, int count, Executor::Task task, void* job) {
  int& most = *static_cast<int*>(most_tasks);
  most = std::max(most, count);
  for (int index = count - 1; index >= 0; --index) task(job, index);
}

}  // namespace

std::string GuardedRun::run(const Plan& plan) {
  // As floats, the workspace's poisons are NaN and nearly the largest number.
  std::string fault = run_once(plan, 1, std::byte{0xFF}, std::byte{0xA5});
  if (fault.empty()) fault = run_once(plan, 2, std::byte{0x7F}, std::byte{0xFF});
  if (fault.empty() && target_ == nullptr)
    fault = run_once(plan, 5, std::byte{0xFF}, std::byte{0x5A});
  return fault;
}

GuardedArray& GuardedRun::add_array(const Layout& layout) {
  Placement placement{!random_.one_in(3), random_.one_in(12) ? random_.pick({1, 3}) : 0};
  if (target_ != nullptr) placement.shift *= static_cast<int>(size_of(layout.dtype()));
  return arrays_.emplace_back(layout, placement, std::byte(random_.pick({0xFF, 0x7F, 0x80})));
}

Values GuardedRun::add_source(const void*& buffer, const Layout& layout, const Values& values) {
  GuardedArray& array = add_array(layout);
  oracle::write(values, array.view());
  array.memory().make_read_only();
  buffer = array.view().data;
  return oracle::read(array.view());
}

void* GuardedRun::add_result(const char* name, const Layout& layout, Expected expected) {
  results_.push_back({name, &add_array(layout), std::move(expected), {}});
  return results_.back().array->view().data;
}

std::string GuardedRun::run_once(const Plan& plan, int tasks, std::byte workspace_poison,
                                 std::byte poison) {
  const Placement placement{!random_.one_in(3), random_.pick({0, 0, 0, 1, 13})};
  GuardedBytes workspace(plan.workspace_size(tasks), placement, workspace_poison);
  for (Result& result : results_) result.array->memory().poison(poison);
  int most_tasks = 0;
  if (target_ == nullptr) {
    plan.run(buffers_, workspace.bytes(), {tasks, run_reversed, &most_tasks});
  } else {
    std::vector<Storage> storage;
    storage.reserve(arrays_.size());
    for (GuardedArray& array : arrays_)
      storage.push_back({array.view().data, array.memory().bytes()});
    target_->run(plan, buffers_, storage, workspace.bytes());
  }

  const std::string prefix = "on " + std::to_string(tasks) + " task(s), ";
  if (most_tasks > tasks) return prefix + std::to_string(most_tasks) + " were started";
  workspace.erase();
  if (!workspace.is_all_poison()) return prefix + "a byte beside the workspace was written";
  for (Result& result : results_) {
    const std::string fault = inspect(result, poison);
    if (!fault.empty()) return std::string(prefix).append(result.name).append(" ").append(fault);
  }
  return "";
}

std::string GuardedRun::inspect(Result& result, std::byte poison) {
  std::vector<std::byte> bits = result.array->take_elements(poison);
  if (!result.array->memory().is_all_poison())
    return "had a byte written between or beside its elements";
  if (bits == result.first_bits) return "";
  const Layout& layout = result.array->view().layout;
  const Layout packed(layout.dtype(), layout.shape());
  const Values actual = oracle::read({bits.data(), packed});
  std::string fault = oracle::difference(result.expected, actual);
  if (result.first_bits.empty()) {
    result.first_bits = std::move(bits);
  } else if (fault.empty()) {
    const Values first = oracle::read({result.first_bits.data(), packed});
    fault = oracle::difference(Expected::exactly(first), actual);
    fault = "differs from the run on one task " + (fault.empty() ? "in a zero or a NaN" : fault);
  }
  return fault;
}

}  // namespace ndpool::test
