// ndpool with its planner told to favour one algorithm. Form i favours algorithm i.
#include <utility>

#include "cpu/passes/registry.hpp"
#include "plan.hpp"

namespace bench {

std::unique_ptr<Contender> make_contender(const Problem& problem, int form,
                                          void* /*forward_input*/) {
  using namespace ndpool::cpu;
  if (form >= std::ssize(all_algorithms())) return nullptr;
  static std::array<Machine, kMaxForms> machines;  // They must outlive their plans.
  Machine& machine = machines.at(form);
  machine = current_machine();
  machine.favoured = static_cast<Algorithm>(form);
  const std::string usual = plan_of(problem).describe();

  const ScopedMachine scope(machine);
  auto contender = std::make_unique<Ndpool>(problem);
  const std::string plan = contender->describe();
  const bool is_taken = plan.find(info_of(static_cast<Algorithm>(form)).name) != std::string::npos;
  return is_taken && plan != usual ? std::move(contender) : nullptr;
}

std::string library_version() { return ndpool::build_info().version; }

}  // namespace bench
