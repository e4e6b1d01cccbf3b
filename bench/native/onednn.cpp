// oneDNN 3, through prebuilt primitives.
#include <omp.h>

#include <oneapi/dnnl/dnnl.hpp>
#include <unordered_map>
#include <utility>

#include "contender.hpp"

namespace bench {
namespace {

using dnnl::memory;
using Tag = memory::format_tag;

/// The last two are for channels-first data, where they sometimes beat oneDNN's own handling.
enum class Form { direct = 0, reordered = 1, planes_as_batch = 2 };

memory::desc describe_array(const Problem& problem, std::int64_t Axis::*length, bool last) {
  using DataType = memory::data_type;
  constexpr std::array kTypes{DataType::f32, DataType::bf16, DataType::u8};
  constexpr std::array kFirst{Tag::ncw, Tag::nchw, Tag::ncdhw};
  constexpr std::array kLast{Tag::nwc, Tag::nhwc, Tag::ndhwc};
  return {problem.each(length, {problem.batch, problem.channels}),
          kTypes.at(static_cast<std::size_t>(problem.type)),
          (last ? kLast : kFirst).at(problem.rank - 1)};
}

dnnl::algorithm algorithm_of(const Problem& problem) {
  if (problem.reduction == Reduction::max) return dnnl::algorithm::pooling_max;
  return problem.count_include_pad ? dnnl::algorithm::pooling_avg_include_padding
                                   : dnnl::algorithm::pooling_avg_exclude_padding;
}

class OneDnn final : public Contender {
 public:
  OneDnn(const Problem& problem, bool reordered, std::string label, void* forward_input)
      : threads_(static_cast<int>(problem.threads)), label_(std::move(label)) {
    omp_set_num_threads(threads_);  // Primitives split their work when they are made.
    const auto given = [&](std::int64_t Axis::*length, void* data) {
      return memory(describe_array(problem, length, problem.channels_last), engine_, data);
    };
    const auto staged = [&](std::int64_t Axis::*length, const memory& array) {
      return reordered ? memory(describe_array(problem, length, true), engine_) : array;
    };
    const memory given_full = given(&Axis::input, problem.full.data);
    const memory given_pooled = given(&Axis::output, problem.pooled.data);
    const memory full = staged(&Axis::input, given_full);
    const memory pooled = staged(&Axis::output, given_pooled);

    const auto algorithm = algorithm_of(problem);
    const memory::dims stride = problem.each(&Axis::stride);
    const memory::dims kernel = problem.each(&Axis::kernel);
    const memory::dims before = problem.each(&Axis::before);
    const memory::dims after = problem.each(&Axis::after);
    memory::dims gaps = problem.each(&Axis::dilation);
    for (auto& gap : gaps) --gap;

    const auto kind = problem.pass == Pass::forward ? dnnl::prop_kind::forward_inference
                                                    : dnnl::prop_kind::forward_training;
    const dnnl::pooling_forward::primitive_desc forward(engine_, kind, algorithm, full.get_desc(),
                                                        pooled.get_desc(), stride, kernel, gaps,
                                                        before, after);
    const memory saved(forward.workspace_desc(), engine_);
    const auto add_forward = [&](const memory& input, const memory& output) {
      steps_.push_back(
          {dnnl::pooling_forward(forward),
           {{DNNL_ARG_SRC, input}, {DNNL_ARG_DST, output}, {DNNL_ARG_WORKSPACE, saved}}});
    };

    if (problem.pass != Pass::backward) {
      add_reorder(given_full, full);
      add_forward(full, pooled);
      add_reorder(pooled, given_pooled);
      label_ += forward.impl_info_str();
      return;
    }
    if (problem.reduction == Reduction::max) {  // Fill oneDNN's own record of the winners.
      const memory given_input = given(&Axis::input, forward_input);
      const memory input = staged(&Axis::input, given_input);
      add_reorder(given_input, input);
      add_forward(input, memory(pooled.get_desc(), engine_));
      run();
      steps_.clear();
    }
    const dnnl::pooling_backward::primitive_desc backward(engine_, algorithm, full.get_desc(),
                                                          pooled.get_desc(), stride, kernel, gaps,
                                                          before, after, forward);
    add_reorder(given_pooled, pooled);
    steps_.push_back(
        {dnnl::pooling_backward(backward),
         {{DNNL_ARG_DIFF_DST, pooled}, {DNNL_ARG_DIFF_SRC, full}, {DNNL_ARG_WORKSPACE, saved}}});
    add_reorder(full, given_full);
    label_ += backward.impl_info_str();
  }

  void run() override {
    if (omp_get_max_threads() != threads_) omp_set_num_threads(threads_);
    for (const Step& step : steps_) step.primitive.execute(stream_, step.arguments);
    stream_.wait();
  }

  [[nodiscard]] std::string describe() const override { return label_; }

 private:
  struct Step {
    dnnl::primitive primitive;
    std::unordered_map<int, memory> arguments;
  };

  void add_reorder(const memory& from, const memory& to) {
    if (from == to) return;
    steps_.push_back({dnnl::reorder(from, to), {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}}});
  }

  dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream_{engine_};
  std::vector<Step> steps_;
  int threads_;
  std::string label_;
};

std::unique_ptr<Contender> make_form(Problem problem, Form form, void* forward_input) {
  if (form == Form::direct) return std::make_unique<OneDnn>(problem, false, "", forward_input);
  if (problem.channels_last || problem.channels == 1) return nullptr;
  if (form == Form::reordered) {
    return std::make_unique<OneDnn>(problem, true, "reordered, ", forward_input);
  }
  // One channel fills one lane of a vector, which only pays where the alternatives fill few.
  if (form != Form::planes_as_batch || problem.channels > 4) return nullptr;
  problem.batch *= std::exchange(problem.channels, 1);
  problem.channels_last = 1;
  return std::make_unique<OneDnn>(problem, false, "planes as batch, ", forward_input);
}

}  // namespace

std::unique_ptr<Contender> make_contender(const Problem& problem, int form, void* forward_input) {
  if (problem.axes[0].kernel == 0) return nullptr;
  try {
    return make_form(problem, static_cast<Form>(form), forward_input);
  } catch (const dnnl::error& error) {
    if (error.status == dnnl_unimplemented) return nullptr;
    throw;
  }
}

std::string library_version() {
  const dnnl::version_t* version = dnnl::version();
  return std::to_string(version->major) + "." + std::to_string(version->minor) + "." +
         std::to_string(version->patch);
}

}  // namespace bench
