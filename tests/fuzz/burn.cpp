// Burn's JSON. What is read can be written and read again, and can be run or is refused.
#include <cstring>
#include <sstream>

#include "fuzz/targets.hpp"
#include "ndpool/burn_ir.hpp"

namespace ndpool::test {
namespace {

using burn::OperationIr;
using burn::Release;
using burn::TensorIr;

constexpr std::array kReleases{Release::v0_16, Release::v0_18, Release::v0_19, Release::v0_20,
                               Release::v0_21};

bool is_small(const Shape& shape) {
  double cells = 1;
  for (const int64_t length : shape) cells *= std::max<double>(length, 1);
  return cells <= 4096;
}

Tensor zeros(DType dtype, const Shape& shape) {
  Tensor tensor(dtype, shape);
  std::memset(tensor.data(), 0, tensor.layout().element_count() * size_of(dtype));
  return tensor;
}

void run_layer(const Spec& spec) {
  Shape shape{1, 2};
  while (shape.size() < spec.min_rank) shape.push_back(5);
  Shape pooled;
  if (refusal_of([&] { pooled = spec.output_shape(shape); }) || !is_small(pooled)) return;
  require(pool(zeros(DType::float32, shape), spec).shape() == pooled, "the shape is as announced");
}

template <class Config>
void check_config(std::string_view text, std::optional<Release> release) {
  std::optional<Config> config;
  if (refusal_of([&] { config = Config::load_binary(text, release); })) return;
  const std::string saved = config->to_json();
  const Config again = Config::load_binary(saved, release);
  require(again == *config && again.to_json() == saved, "a config survives saving", saved);
  require(!debug_string(again).empty(), "a config can be printed");

  Spec spec;
  if (!refusal_of([&] { spec = config->init().spec(); })) run_layer(spec);
}

template <class T>
std::optional<T> check_round_trip(std::string_view text) {
  T value;
  if (refusal_of([&] { value = burn::from_json<T>(text); })) return std::nullopt;
  for (const Release release : kReleases) {
    std::string saved;
    if (const auto refusal = refusal_of([&] { saved = burn::to_json(value, release); })) {
      require(release < Release::v0_20, "only ceil_mode keeps an op from a release", *refusal);
      continue;
    }
    require(burn::from_json<T>(saved) == value, "an op survives saving", saved);
  }
  return value;
}

/// The types that ndpool lacks become int32, which the runner must then refuse.
DType type_to_bind(burn::DType dtype) {
  constexpr std::array kBound{DType::float64,  DType::float32, DType::float32, DType::float16,
                              DType::bfloat16, DType::int64,   DType::int32,   DType::int16,
                              DType::int8,     DType::int32,   DType::int32,   DType::uint16,
                              DType::uint8};
  return kBound.at(static_cast<std::size_t>(dtype));
}

void run_ops(const std::vector<OperationIr>& ops) {
  std::vector<TensorIr> inputs;
  std::vector<TensorIr> outputs;
  for (const OperationIr& any : ops) {
    require(!debug_string(any).empty(), "an op can be printed");
    if (refusal_of([&] { to_spec(any); })) return;
    std::visit(
        [&](const auto& op) {
          inputs.push_back(op.x);
          if constexpr (requires { op.grad; }) inputs.push_back(op.grad);
          if constexpr (requires { op.indices; }) inputs.push_back(op.indices);
          outputs.push_back(op.out);
        },
        any);
  }
  const auto is_large = [](const TensorIr& tensor) { return !is_small(tensor.shape); };
  if (std::any_of(inputs.begin(), inputs.end(), is_large)) return;
  if (std::any_of(outputs.begin(), outputs.end(), is_large)) return;

  burn::Runner runner;
  for (const TensorIr& input : inputs) {
    runner.bind(input.id, zeros(type_to_bind(input.dtype), input.shape));
  }
  for (const TensorIr& output : outputs) runner.release(output.id);
  if (refusal_of([&] { runner.run(ops); })) return;
  for (const TensorIr& output : outputs) {
    require(runner.result(output.id).shape() == output.shape, "a result has the op's shape");
  }
}

}  // namespace

void fuzz_burn_config(Bytes bytes) {
  // Files do not name their type, so each is tried. The length picks the release that is named.
  const std::string_view text = as_text(bytes);
  const std::size_t choice = bytes.size() % (2 * kReleases.size());
  const auto release = choice % 2 == 0 ? std::nullopt : std::optional(kReleases[choice / 2]);
  check_config<burn::MaxPool1dConfig>(text, release);
  check_config<burn::MaxPool2dConfig>(text, release);
  check_config<burn::AvgPool1dConfig>(text, release);
  check_config<burn::AvgPool2dConfig>(text, release);
  check_config<burn::AdaptiveAvgPool1dConfig>(text, release);
  check_config<burn::AdaptiveAvgPool2dConfig>(text, release);
  check_config<burn::AdaptiveAvgPool3dConfig>(text, release);
}

void fuzz_burn_ir(Bytes bytes) {
  const std::string_view text = as_text(bytes);
  if (const auto op = check_round_trip<OperationIr>(text)) return run_ops({*op});
  if (const auto ops = check_round_trip<std::vector<OperationIr>>(text)) return run_ops(*ops);
  if (const auto op = check_round_trip<burn::AvgPool2dOpIr>(text)) return run_ops({*op});
  if (const auto op = check_round_trip<burn::MaxPool1dWithIndicesOpIr>(text)) return run_ops({*op});
  check_round_trip<TensorIr>(text);
}

}  // namespace ndpool::test
