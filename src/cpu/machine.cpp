#include "cpu/machine.hpp"

#include <string_view>
#include <utility>

#include "cpu/isa.hpp"

namespace ndpool::cpu {
namespace {

thread_local const Machine* scoped_machine = nullptr;

/// Vectors of 16 bytes have nearly the defaults.
Machine describe_machine(const Kernels& kernels) {
  Machine machine{&kernels};
  const std::string_view isa = kernels.isa;
  if (isa == "avx2") {
    machine.masked_cell_bytes = 4;
    // The second level keeps up with these vectors, so fewer and larger tiles are faster.
    machine.cache.buffers = 80 << 10;
    machine.cache.buffers_of_long_rows = 256 << 10;
    machine.cache.shared_rows = 128 << 10;
    machine.cycles.map_per_vector = 2;
    machine.cycles.fold.per_vector = 1.5;
    machine.cycles.fold.per_output = 12;
    machine.cycles.long_fold.per_load = 2;
    machine.cycles.transposed.per_vector = 2;
    machine.cycles.sweep.per_strided_step = 2;
    machine.cycles.permute = {2, 2, 1};
    machine.cycles.transposed.per_vector_of_long_rows = 3;
  } else if (isa == "avx512") {
    machine.masked_cell_bytes = 1;
    // These processors have a second level of 1 MiB or more.
    machine.cache.buffers = 96 << 10;
    machine.cache.buffers_of_long_rows = 256 << 10;
    machine.cycles.partial_store = 0;
    machine.cycles.unaligned_load = 1;  // Each one spans two cache lines.
    machine.cycles.idle_per_vector = 1;
    machine.cycles.permute = {3, 0.5, 0.5};
    machine.cycles.fold.per_vector = 1.5;
    machine.cycles.fold.per_output = 9;
    machine.cycles.long_fold.per_load = 1.2;
    machine.cycles.scan.per_input = 5;
    machine.cycles.short_scan = {.per_load = 1.3, .per_group = 6, .partial_factor = 1};
    machine.cycles.transposed.per_vector_of_long_rows = 4;
  } else if (isa != "neon") {
    machine.cycles.permute = {32, 16, 0.5};  // They move a lane at a time.
  }
  return machine;
}

}  // namespace

const Machine& current_machine() {
  static const Machine best = describe_machine(best_kernels());
  return scoped_machine != nullptr ? *scoped_machine : best;
}

ScopedMachine::ScopedMachine(const Machine& machine)
    : outer_(std::exchange(scoped_machine, &machine)) {}

ScopedMachine::~ScopedMachine() { scoped_machine = outer_; }

}  // namespace ndpool::cpu
