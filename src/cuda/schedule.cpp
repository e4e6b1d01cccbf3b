// Writes each task as poolings, and each of those as launches.
#include "cuda/schedule.hpp"

#include <algorithm>

#include "core/dtype.hpp"
#include "cuda/kernels/accumulators.hpp"
#include "cuda/methods.hpp"
#include "cuda/op_params.hpp"
#include "cuda/slabs.hpp"
#include "ops/op_table.hpp"
#include "ops/spec_fields.hpp"

namespace ndpool::cuda {
namespace {

/// A problem that needs more workspace is run in slabs. Each still keeps a device busy for far
/// longer than its launches take.
constexpr int64_t kMostWorkspaceBytes = 256 << 20;

/// An array that a pooling reads or writes. For cells, the layout only gives the order.
struct Array {
  Address address{};
  Layout layout{};
};

[[noreturn]] void refuse_op(Op op) {
  fail("op is ", name_of(op), ", which has no CUDA kernels; pool on the CPU");
}

/// A field that is added to `Spec` is refused here until the kernels take it.
void check_spec(const Spec& spec) {
  if (!info_of(spec.op).runs_on_cuda) refuse_op(spec.op);
  for_each_field(kFieldsAfter<&Spec::pad_value>, [&](const auto& field) {
    if (!field.is_set_in(spec)) return;
    fail(field.name,
         " is set, but the CUDA kernels do not take it; leave it out, or pool on the CPU");
  });
}

Accumulator forward_accumulator(const Problem& problem) {
  const Op op = problem.spec.op;
  switch (op) {
    case Op::max:
    case Op::min: return kMax;
    case Op::avg: return problem.weights.rank() > 0 ? kWeighted : kTotal;
    case Op::sum: return kTotal;
    case Op::lp: return kPower;
    case Op::blend: return kBlend;
    case Op::var:
    case Op::std: return kMoments;
    case Op::quantile:
    case Op::median:
    case Op::mode:
    case Op::area: break;
  }
  refuse_op(op);
}

void check_layout(std::string_view name, const Layout& layout) {
  const DType dtype = layout.dtype();
  for (int axis = 0; axis < layout.rank() && layout.element_count() > 0; ++axis) {
    if (layout.shape()[axis] == 1 || layout.byte_strides()[axis] % bytes_of(dtype) == 0) continue;
    fail(name, " has byte strides ", layout.byte_strides(),
         "; on a GPU each must be a multiple of ", size_of(dtype), ", the size of an element");
  }
}

class Scheduler {
 public:
  Scheduler(const Problem& problem, std::optional<Method> wanted, Schedule& schedule)
      : problem_(problem),
        spec_(problem.spec),
        params_(op_params(problem)),
        wanted_(wanted),
        schedule_(schedule),
        input_{{Address::input}, problem.input},
        grad_output_{{Address::grad_output}, problem.grad_output},
        grad_input_{{Address::grad_input}, problem.grad_input} {}

  void forward() {
    add(pooling(forward_accumulator(problem_), input_, {{Address::output}, problem_.output}));
  }

  void forward_with_indices() {
    add(pooling(kArgmax, input_, {{Address::output}, problem_.output},
                {{Address::indices}, problem_.indices}));
    if (spec_.index_base != IndexBase::plane) add_rebase(problem_, schedule_);
  }

  void backward() {
    switch (spec_.op) {
      case Op::max:
      case Op::min:
      case Op::blend: return argmax_backward();
      case Op::avg:
      case Op::sum: return linear_backward();
      case Op::lp: return sum_shares(kPower, sizeof(Power::Cell));
      case Op::var:
      case Op::std: return sum_shares(kDeviations, sizeof(Deviations::Cell));
      case Op::quantile:
      case Op::median:
      case Op::mode:
      case Op::area: break;
    }
    refuse_op(spec_.op);
  }

  void route(const Array& indices) {
    Pooling routing = gradient(kRoute, grad_output_, indices);
    if (spec_.op != Op::blend) return add(routing);
    if (params_.counts_valid_cells)
      routing.addresses.shares = shares(kTotal, sizeof(double)).address;
    schedule_.steps.push_back(gather_step(routing));
  }

 private:
  /// Finds the indices again, and sends each window's gradient to its own.
  void argmax_backward() {
    const bool is_small = problem_.input.element_count() <= INT32_MAX;
    const DType index_type = is_small ? DType::int32 : DType::int64;
    const Array indices = temporary(index_type, bytes_of(index_type));
    Pooling search = pooling(kArgmax, input_, {}, indices);
    search.params.dest = params_.input.type;
    search.params.varying = Varying::nowhere;
    add(search);
    route(indices);
  }

  void linear_backward() {
    // No window of a sum is filled while it holds a valid cell, unless it needs more than one.
    const bool needs_counts =
        params_.counts_valid_cells && (info_of(spec_.op).divides || params_.least_count > 1);
    add(gradient(kTotal, needs_counts ? shares(forward_accumulator(problem_), sizeof(double))
                                      : grad_output_));
  }

  /// For the ops whose shares are cells of `sum`.
  void sum_shares(const Accumulator& sum, int64_t share_bytes) {
    Pooling summing = gradient(sum, shares(forward_accumulator(problem_), share_bytes));
    summing.params.reads_cells = true;
    add(summing);
  }

  /// Pools the input again, and keeps what each window passes on to the gradients of its cells.
  Array shares(const Accumulator& accumulator, int64_t share_bytes) {
    const Array kept = temporary(DType::float64, share_bytes);
    Pooling sharing = pooling(accumulator, input_, kept, grad_output_);
    sharing.params.ending = Ending::share;
    add(sharing);
    return kept;
  }

  /// An array in the workspace with an entry for each window.
  Array temporary(DType dtype, int64_t cell_bytes) {
    const Layout layout = Layout::like(problem_.grad_input, dtype, problem_.grad_output.shape());
    return {schedule_.reserve(layout.element_count(), cell_bytes), layout};
  }

  [[nodiscard]] Pooling pooling(const Accumulator& accumulator, const Array& source,
                                const Array& dest, const Array& side = {},
                                const Layout* model = nullptr) const {
    const geometry::Geometry& geometry = problem_.geometry;
    std::array<Offsets, kMaxRank> strides{};
    const auto fill = [&](int64_t Offsets::*array, const Dims& values) {
      for (int axis = 0; axis < values.size(); ++axis) strides[axis].*array = values[axis];
    };
    fill(&Offsets::source, element_strides(source.layout));
    fill(&Offsets::dest, element_strides(dest.layout));
    fill(&Offsets::side, element_strides(side.layout));
    if (accumulator == kArgmax || accumulator == kRoute)
      fill(&Offsets::index, index_pitches(geometry));

    Addresses addresses{source.address, dest.address, side.address};
    // The indices of a max or a min have already passed over the cells that are skipped.
    const bool reads_input = accumulator != kRoute || spec_.op == Op::blend;
    const auto add_input = [&](int64_t Offsets::*array, Address::Base base, const Layout& layout) {
      if (!reads_input || layout.rank() == 0) return Address{};
      fill(array, element_strides(layout));
      return Address{base};
    };
    addresses.input = add_input(&Offsets::input, Address::input, problem_.input);
    addresses.where = add_input(&Offsets::where, Address::where, problem_.where);
    addresses.weights = add_input(&Offsets::weights, Address::weights, problem_.weights);

    Pooling made{accumulator, params_, addresses,
                 canonical_axes(geometry, model != nullptr ? *model : source.layout, strides)};
    made.params.counts_valid_cells = params_.counts_valid_cells && reads_input;
    made.params.source = source.layout.dtype();
    made.params.dest = element_type(dest.layout.dtype());
    made.params.side = side.layout.dtype();
    if (info_of(spec_.op).divides) set_divisor(made);
    return made;
  }

  [[nodiscard]] Pooling gradient(const Accumulator& accumulator, const Array& source,
                                 const Array& side = {}) const {
    Pooling made = pooling(accumulator, source, grad_input_, side, &grad_input_.layout);
    made.is_gradient = true;
    for (Axis& axis : made.axes) axis.windows = axis.windows.transposed();
    if (made.params.varying != Varying::nowhere) made.params.varying = Varying::on_read;
    return made;
  }

  void set_divisor(Pooling& pooling) const {
    const Divisor kind = problem_.geometry.divisor;
    OpParams& params = pooling.params;
    params.divisor_kind = kind;
    params.is_average = true;
    if (params.counts_valid_cells) return;
    if (kind == Divisor::constant) params.divisor = spec_.divisor_value;
    for (const Axis& axis : pooling.axes) {
      if (!axis.divisors.has_uniform_divisor({0, axis.divisors.outputs()}, kind)) {
        params.divisor = 1;
        params.varying = Varying::on_write;
        return;
      }
      params.divisor *= axis.divisors.divisor(0, kind);
    }
  }

  void add(const Pooling& pooling) { add_pooling(pooling, wanted_, schedule_); }

  const Problem& problem_;
  const Spec& spec_;
  OpParams params_;
  std::optional<Method> wanted_;
  Schedule& schedule_;
  Array input_;
  Array grad_output_;
  Array grad_input_;
};

Schedule schedule_by(const Problem& problem, std::optional<Method> wanted) {
  check_spec(problem.spec);
  check_layout("input", problem.input);
  check_layout("grad_output", problem.grad_output);
  check_layout("output", problem.output);
  check_layout("indices", problem.indices);
  check_layout("grad_input", problem.grad_input);
  check_layout("weights", problem.weights);

  Schedule schedule;
  if (problem.output.element_count() == 0 || problem.grad_input.element_count() == 0)
    return schedule;
  Scheduler scheduler(problem, wanted, schedule);
  switch (problem.task) {
    case Task::forward: scheduler.forward(); break;
    case Task::forward_with_indices: scheduler.forward_with_indices(); break;
    case Task::backward: scheduler.backward(); break;
    case Task::backward_from_indices:
      scheduler.route({{Address::saved_indices}, problem.indices});
      break;
    case Task::unpool:
    case Task::unpool_backward: add_unpooling(problem, schedule); break;
  }
  for (const Step& step : schedule.steps) {
    if (step.launch.blocks <= INT32_MAX) continue;
    fail("the arrays need ", step.launch.blocks,
         " blocks of threads, but CUDA allows 2^31 - 1; pool them in parts");
  }
  return schedule;
}

/// `whole`, or if that needs more workspace than `most_bytes`, the same method in slabs.
Schedule bounded(const Problem& problem, std::optional<Method> wanted, Schedule whole,
                 int64_t most_bytes) {
  const bool unpools = problem.task == Task::unpool || problem.task == Task::unpool_backward;
  if (unpools || whole.workspace_bytes <= most_bytes) return whole;
  const auto cut = cut_into_slabs(problem, ceil_div(whole.workspace_bytes, most_bytes));
  if (!cut) return whole;
  Schedule schedule = schedule_by(cut->slab, wanted);
  schedule.slabs = cut->slabs;
  return schedule;
}

Schedule bounded_schedule(const Problem& problem, std::optional<Method> wanted) {
  return bounded(problem, wanted, schedule_by(problem, wanted), kMostWorkspaceBytes);
}

}  // namespace

Schedule schedule_of(const Problem& problem) { return bounded_schedule(problem, std::nullopt); }

std::vector<Schedule> all_schedules_of(const Problem& problem) {
  std::vector<Schedule> schedules{schedule_of(problem)};
  const auto add = [&](Schedule other) {
    if (std::ranges::count(schedules, other.describe(), &Schedule::describe) == 0)
      schedules.push_back(std::move(other));
  };
  for (const Method method : kMethods) add(bounded_schedule(problem, method));
  // The chosen method again, with about half its workspace.
  const Schedule whole = schedule_by(problem, std::nullopt);
  add(bounded(problem, std::nullopt, whole, whole.workspace_bytes / 2 + 1));
  return schedules;
}

}  // namespace ndpool::cuda
