// Runs a list of IR ops in two passes: the first checks and plans them all, the second computes.
#include <deque>
#include <map>

#include "dialects/burn_fields.hpp"
#include "dialects/burn_step.hpp"
#include "ndpool/burn_ir.hpp"

namespace ndpool::burn {
namespace {

/// Enough for any one network, while inputs of ever new shapes cannot use up memory.
constexpr std::size_t kMaxKeptPlans = 256;

ndpool::DType engine_type(std::string_view name, DType dtype) {
  switch (dtype) {
    case DType::F64: return ndpool::DType::float64;
    case DType::F32:
    case DType::Flex32: return ndpool::DType::float32;
    case DType::F16: return ndpool::DType::float16;
    case DType::BF16: return ndpool::DType::bfloat16;
    case DType::I64: return ndpool::DType::int64;
    case DType::I32: return ndpool::DType::int32;
    case DType::I16: return ndpool::DType::int16;
    case DType::I8: return ndpool::DType::int8;
    case DType::U64: return ndpool::DType::uint64;
    case DType::U32: return ndpool::DType::uint32;
    case DType::U16: return ndpool::DType::uint16;
    case DType::U8: return ndpool::DType::uint8;
  }
  fail<TypeError>(name, ".dtype is ", static_cast<int>(dtype), "; use a value of burn::DType");
}

/// Burn's IR allows any integer, but a plan's indices are signed, as -1 marks an empty window.
void check_index_type(std::string_view name, const TensorIr& tensor) {
  if (tensor.dtype == DType::I32 || tensor.dtype == DType::I64) return;
  fail<TypeError>(name, ".dtype is ", name_of(tensor.dtype), "; use I32 or I64");
}

/// All that a plan depends on. Which arrays are present tells the pass.
struct Problem {
  Spec spec;
  Layout x;
  Layout out;
  std::optional<Layout> grad;
  std::optional<Layout> indices;

  bool operator==(const Problem&) const = default;

  [[nodiscard]] Plan plan() const {
    if (grad && indices) return Plan::backward_from_indices(spec, *indices, *grad, out);
    if (grad) return Plan::backward(spec, x, *grad, out);
    return indices ? Plan::forward(spec, x, out, *indices) : Plan::forward(spec, x, out);
  }
};

/// Has an error say which op of the list it is about.
template <class Action>
void on_behalf_of(std::size_t position, const OperationIr& op, Action&& action) {
  const auto message = [&](const Error& error) {
    return concat("op ", position, " (", op_names("")[op.index()], "): ", error.what());
  };
  try {
    action();
  } catch (const TypeError& error) {
    throw TypeError(message(error));
  } catch (const Error& error) {
    throw Error(message(error));
  }
}

struct Job {
  Plan plan;
  Buffers buffers;
};

struct Bound {
  ConstView array;
  /// Empty if the array was lent rather than given.
  Tensor storage{};
};

using Tensors = std::map<TensorId, Tensor>;

}  // namespace

struct Runner::State {
  std::map<TensorId, Bound> bound;
  Tensors results;
  std::deque<std::pair<Problem, Plan>> plans;
  std::size_t plans_made = 0;
  std::vector<std::byte> workspace;

  Plan plan_for(const Problem& problem) {
    for (const auto& [known, plan] : plans) {
      if (known == problem) return plan;
    }
    plans.emplace_back(problem, problem.plan());
    ++plans_made;
    if (plans.size() > kMaxKeptPlans) plans.pop_front();
    return plans.back().second;
  }

  [[nodiscard]] ConstView find(std::string_view name, TensorId id, const Tensors& fresh) const {
    if (const auto found = bound.find(id); found != bound.end()) return found->second.array;
    for (const Tensors* tensors : {&fresh, &results}) {
      if (const auto found = tensors->find(id); found != tensors->end()) return found->second;
    }
    fail(name, " is tensor ", id.value,
         ", which is neither bound nor an earlier op's result; bind it");
  }

  [[nodiscard]] ConstView input(std::string_view name, const TensorIr& tensor,
                                const Tensors& fresh) const {
    const ConstView array = find(name, tensor.id, fresh);
    if (array.layout.shape() != tensor.shape) {
      fail(name, ".shape is ", tensor.shape, " but tensor ", tensor.id.value, " has shape ",
           array.layout.shape(), "; they must agree");
    }
    if (array.layout.dtype() != engine_type(name, tensor.dtype)) {
      fail<TypeError>(name, ".dtype is ", name_of(tensor.dtype), " but tensor ", tensor.id.value,
                      " holds ", ndpool::name_of(array.layout.dtype()), "; they must agree");
    }
    return array;
  }

  /// A new tensor among `fresh`, in the memory order of `model`.
  View output(std::string_view name, const TensorIr& tensor, const Layout& model,
              Tensors& fresh) const {
    if (bound.contains(tensor.id) || fresh.contains(tensor.id)) {
      fail(name, " is tensor ", tensor.id.value,
           ", which is already bound or written in this list; give it an id of its own");
    }
    const Layout layout = Layout::like(model, engine_type(name, tensor.dtype), tensor.shape);
    return fresh.emplace(tensor.id, Tensor(layout)).first->second;
  }

  Job prepare(const Step& step, Tensors& fresh) {
    const ConstView x = input("x", step.x, fresh);
    Problem problem{step.spec, x.layout, {}, {}, {}};
    Buffers buffers{.input = x.data};
    if (step.grad) {
      const ConstView grad = input("grad", *step.grad, fresh);
      problem.grad = grad.layout;
      buffers.grad_output = grad.data;
    }
    if (step.indices) {
      check_index_type("indices", *step.indices);
      const ConstView indices = input("indices", *step.indices, fresh);
      problem.indices = indices.layout;
      buffers.saved_indices = indices.data;
    }
    const View out = output("out", step.out, x.layout, fresh);
    problem.out = out.layout;
    (step.grad ? buffers.grad_input : buffers.output) = out.data;
    if (step.out_indices) {
      check_index_type("out_indices", *step.out_indices);
      const View indices = output("out_indices", *step.out_indices, x.layout, fresh);
      problem.indices = indices.layout;
      buffers.indices = indices.data;
    }
    return {plan_for(problem), buffers};
  }
};

Runner::Runner() : state_(std::make_unique<State>()) {}
Runner::Runner(Runner&& other) noexcept = default;
Runner& Runner::operator=(Runner&& other) noexcept = default;
Runner::~Runner() = default;

void Runner::bind(TensorId id, const ConstView& array) {
  state_->bound.insert_or_assign(id, Bound{array});
  state_->results.erase(id);
}

void Runner::bind(TensorId id, Tensor tensor) {
  bind(id, ConstView(tensor));
  state_->bound.at(id).storage = std::move(tensor);
}

void Runner::release(TensorId id) {
  state_->bound.erase(id);
  state_->results.erase(id);
}

void Runner::run(std::span<const OperationIr> ops, const Executor& executor) {
  Tensors fresh;
  std::vector<Job> jobs;
  for (std::size_t i = 0; i < ops.size(); ++i) {
    on_behalf_of(i, ops[i], [&] { jobs.push_back(state_->prepare(checked_step(ops[i]), fresh)); });
  }
  std::vector<std::byte>& workspace = state_->workspace;
  for (std::size_t i = 0; i < ops.size(); ++i) {
    workspace.resize(std::max(workspace.size(), jobs[i].plan.workspace_size(executor.threads)));
    on_behalf_of(i, ops[i], [&] { jobs[i].plan.run(jobs[i].buffers, workspace, executor); });
  }
  // Nothing allocates from here on. The ids that merging leaves behind are those of old results.
  state_->results.merge(fresh);
  for (auto& [id, tensor] : fresh) state_->results.at(id) = std::move(tensor);
}

const Tensor& Runner::result(TensorId id) const {
  const auto found = state_->results.find(id);
  if (found == state_->results.end()) {
    fail("tensor ", id.value, " is no op's result; run the op that writes it first");
  }
  return found->second;
}

std::size_t detail::plans_made(const Runner& runner) { return runner.state_->plans_made; }

}  // namespace ndpool::burn
