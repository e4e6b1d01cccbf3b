// Checks the arrays of a run, and queues a schedule's launches.
#include "cuda/job.hpp"

#include "cuda/driver.hpp"
#include "cuda/schedule.hpp"

namespace ndpool::cuda {
namespace {

/// In the order of `Address::Base`.
using Bases = std::array<const void*, Address::workspace + 1>;

bool is_aligned(const void* data, std::size_t bytes) {
  return reinterpret_cast<std::uintptr_t>(data) % bytes == 0;
}

class DeviceJob final : public Job {
 public:
  DeviceJob(const Problem& problem, Schedule schedule, int device)
      : schedule_(std::move(schedule)), context_(Context::of(device)) {
    const auto uses = [&](Address::Base base, std::string_view name, const Layout& layout) {
      if (layout.rank() > 0 && layout.element_count() > 0 && !schedule_.steps.empty()) {
        arrays_.push_back({base, name, size_of(layout.dtype())});
      }
    };
    const bool writes_indices = problem.task == Task::forward_with_indices;
    uses(Address::input, "input", problem.input);
    uses(Address::output, "output", problem.output);
    uses(writes_indices ? Address::indices : Address::saved_indices, "indices", problem.indices);
    uses(Address::grad_output, "grad_output", problem.grad_output);
    uses(Address::grad_input, "grad_input", problem.grad_input);
    uses(Address::where, "where", problem.where);
    uses(Address::weights, "weights", problem.weights);

    // The driver may load a kernel only when it is asked for, which a run must not wait on.
    const Context::Scope scope(context_);
    for (const Step& step : schedule_.steps) {
      functions_.push_back({context_.function(step.launch),
                            step.packed ? context_.function(*step.packed) : nullptr});
    }
  }

  void run(const Buffers& buffers, std::span<std::byte> workspace, void* stream) const override {
    if (std::ssize(workspace) < workspace_bytes()) {
      fail("workspace has ", workspace.size(), " bytes; this plan needs ", workspace_bytes());
    }
    const Context::Scope scope(context_);
    std::byte* aligned = nullptr;
    if (workspace_bytes() > 0) {
      context_.check_memory("workspace", workspace.data(), stream);
      aligned = workspace.data() +
                -reinterpret_cast<std::uintptr_t>(workspace.data()) % kWorkspaceAlignment;
    }
    const Bases bases{nullptr,
                      buffers.input,
                      buffers.output,
                      buffers.indices,
                      buffers.saved_indices,
                      buffers.grad_output,
                      buffers.grad_input,
                      buffers.where,
                      buffers.weights,
                      aligned};
    for (const auto& [base, name, element_bytes] : arrays_) {
      if (!is_aligned(bases[base], element_bytes)) {
        fail(name, " is at ", bases[base], "; on a GPU its address must be a multiple of ",
             element_bytes, ", the size of an element");
      }
      context_.check_memory(name, bases[base], stream);
    }

    for (int64_t slab = 0; slab < schedule_.slabs.count; ++slab) queue(bases, slab, stream);
  }

  [[nodiscard]] int64_t workspace_bytes() const override {
    return schedule_.workspace_bytes == 0 ? 0 : schedule_.workspace_bytes + kWorkspaceAlignment - 1;
  }

  [[nodiscard]] std::string describe() const override {
    return concat(schedule_.describe(), " [cuda:", context_.device(), ']');
  }

 private:
  struct Array {
    Address::Base base;
    std::string_view name;
    std::size_t element_bytes;
  };
  struct Functions {
    CUfunc_st* general;
    CUfunc_st* packed;
  };

  void queue(const Bases& bases, int64_t slab, void* stream) const {
    const auto resolve = [&](const Address& address) {
      const void* base = bases[address.base];
      // An empty array may be null. Kernels never read it, but they do add offsets to its address.
      if (base == nullptr && address.base != Address::none && !arrays_.empty())
        base = bases[arrays_.front().base];
      return static_cast<std::byte*>(const_cast<void*>(base)) + address.offset +
             schedule_.slabs.offset(slab, address.base);
    };
    for (std::size_t i = 0; i < functions_.size(); ++i) {
      const auto& [addresses, launch, packed] = schedule_.steps[i];
      const Pointers pointers{resolve(addresses.source), resolve(addresses.dest),
                              resolve(addresses.side),   resolve(addresses.owners),
                              resolve(addresses.shares), resolve(addresses.input),
                              resolve(addresses.where),  resolve(addresses.weights)};
      if (packed && is_aligned(pointers.source, kPacketBytes) &&
          is_aligned(pointers.dest, kPacketBytes) && is_aligned(pointers.side, kPacketBytes)) {
        context_.launch(functions_[i].packed, *packed, pointers, stream);
      } else {
        context_.launch(functions_[i].general, launch, pointers, stream);
      }
    }
  }

  Schedule schedule_;
  const Context& context_;
  std::vector<Array> arrays_;
  std::vector<Functions> functions_;
};

}  // namespace

std::unique_ptr<const Job> make_job(const Problem& problem, int device) {
  return make_job(problem, schedule_of(problem), device);
}

std::unique_ptr<const Job> make_job(const Problem& problem, Schedule schedule, int device) {
  return std::make_unique<DeviceJob>(problem, std::move(schedule), device);
}

bool is_built() { return true; }

}  // namespace ndpool::cuda
