// Times every method that can run a layer on the GPU, beside a copy of as many bytes.
//
// Each line of the standard input is a layer, and gives a line of JSON. See `Layer` for its fields.
#include <algorithm>
#include <cmath>
#include <functional>
#include <iostream>
#include <random>
#include <sstream>

#include "cuda/device.hpp"
#include "cuda/schedule.hpp"
#include "oracle/elements.hpp"

namespace ndpool::bench {
namespace {

using test::call_driver;
using test::DeviceBytes;

/// For example: stem cl float16 max backward 0 1  8 64 2  112 0 3 2 1 1  112 0 3 2 1 1
/// The line of a forward average may end with one of the words in `vary`.
struct Layer {
  explicit Layer(const std::string& line) {
    std::istringstream words(line);
    std::string type, op;
    bool is_ceil = false;
    bool counts_padding = false;
    int rank = 0;
    shape = {0, 0};
    words >> name >> order >> type >> op >> direction >> is_ceil >> counts_padding >> shape[0] >>
        shape[1] >> rank;
    // Each axis has its length, its adaptive size or 0, and its kernel, stride, dilation and
    // padding.
    std::array<Dims, 5> fields;
    for (int axis = 0; axis < rank; ++axis) {
      const auto read_into = [&](Dims& values) {
        values.push_back(0);
        words >> values[values.size() - 1];
      };
      read_into(shape);
      std::ranges::for_each(fields, read_into);
    }
    if (!words || rank == 0) fail("the layer '", line, "' lacks a field");
    const auto& [sizes, kernel, stride, dilation, padding] = fields;
    spec = sizes[0] > 0 ? Spec{.output_size = sizes}
                        : Spec{.kernel = kernel,
                               .stride = stride,
                               .padding = Padding::sides(padding, padding),
                               .dilation = dilation,
                               .rounding = is_ceil ? Rounding::ceil : Rounding::floor};
    spec.op = op == "max" ? Op::max : Op::avg;
    if (!counts_padding) spec.divisor = Divisor::input;
    for (const DType each : test::kTypes) dtype = name_of(each) == type ? each : dtype;
    if (std::string variant; words >> variant) vary(variant);
  }

  void vary(const std::string& variant) {
    if (variant == "missing") {
      spec.missing = 1;  // One cell in 250.
      spec.fill_value = 0;
    } else if (variant == "std") {
      spec.op = Op::std;
    } else if (variant == "reflect") {
      spec.pad_mode = PadMode::reflect;
    } else {
      fail("the layer ", name, " ends with '", variant, "'; use missing, std or reflect");
    }
  }

  [[nodiscard]] Layout layout(DType type, const Shape& lengths) const {
    return order == "cl" ? Layout::channels_last(type, lengths) : Layout(type, lengths);
  }

  std::string name, order, direction;
  DType dtype = DType::float32;
  Shape shape;
  Spec spec;
};

std::size_t bytes_in(const Layout& layout) {
  return layout.rank() == 0 ? 0 : layout.element_count() * size_of(layout.dtype());
}

/// Repeats a prime number of random values, so that no two planes are alike.
void fill(const DeviceBytes& array, DType dtype) {
  std::mt19937 random(1);
  std::vector<std::byte> values(10'007 * size_of(dtype));
  for (std::size_t at = 0; at < values.size(); at += size_of(dtype)) {
    oracle::store(
        dtype,
        std::uniform_int_distribution(1, 250)(random) / (oracle::is_float(dtype) ? 64.0 : 2.0),
        &values[at]);
  }
  const std::size_t size = array.bytes().size();
  array.write(0, values.data(), std::min(values.size(), size));
  for (std::size_t done = values.size(); done < size; done *= 2) {
    call_driver("cuMemcpyDtoD_v2", array.data() + done, array.data(), std::min(done, size - done));
  }
}

/// The median of five rounds, each of as many queued calls as fill about 2 ms.
double seconds_of(const std::function<void()>& call) {
  static const auto events = [] {
    std::array<void*, 2> made{};
    for (void*& event : made) call_driver("cuEventCreate", &event, 0U);
    return made;
  }();
  const auto round_of = [&](int calls) {
    call();  // The device is then busy while the first timed call is made.
    call_driver("cuEventRecord", events[0], nullptr);
    for (int i = 0; i < calls; ++i) call();
    call_driver("cuEventRecord", events[1], nullptr);
    test::synchronise();
    float milliseconds = 0;
    call_driver("cuEventElapsedTime", &milliseconds, events[0], events[1]);
    return milliseconds / 1000.0 / calls;
  };
  const double once = round_of(1);
  if (once > 2e-3) return once;
  std::array<double, 5> rounds{};
  for (double& round : rounds) round = round_of(std::clamp(static_cast<int>(2e-3 / once), 1, 10));
  std::ranges::sort(rounds);
  return rounds[2];
}

/// The values at both ends of an array and in its middle.
std::vector<double> sample_of(const DeviceBytes& array, DType dtype) {
  const std::size_t size = size_of(dtype);
  const std::size_t count = array.bytes().size() / size;
  std::vector<std::byte> bytes(std::min<std::size_t>(count, 4096) * size);
  std::vector<double> values;
  for (std::size_t part = 0; part <= 2; ++part) {
    array.read((count - bytes.size() / size) * part / 2 * size, bytes.data(), bytes.size());
    for (std::size_t at = 0; at < bytes.size(); at += size) {
      values.push_back(static_cast<double>(oracle::load(dtype, &bytes[at])));
    }
  }
  return values;
}

void time_layer(const Layer& layer) {
  const Layout full = layer.layout(layer.dtype, layer.shape);
  const Layout pooled = layer.layout(layer.dtype, layer.spec.output_shape(layer.shape));
  const bool is_backward = layer.direction == "backward";
  const bool has_indices =
      layer.direction == "indices" || (is_backward && layer.spec.op == Op::max);
  cuda::Problem problem{
      .task = has_indices ? cuda::Task::forward_with_indices : cuda::Task::forward,
      .spec = layer.spec,
      .geometry = geometry::resolve(layer.spec, layer.shape),
      .input = full,
      .output = pooled,
      .indices = has_indices ? layer.layout(DType::int64, pooled.shape()) : Layout{}};
  const DeviceBytes cells(bytes_in(full)), windows(bytes_in(pooled)),
      indices(bytes_in(problem.indices));
  const Buffers buffers{cells.data(),   windows.data(), indices.data(),
                        indices.data(), windows.data(), cells.data()};
  fill(cells, layer.dtype);
  if (is_backward) {
    const auto forward = cuda::make_job(problem, 0);
    forward->run(buffers, DeviceBytes(forward->workspace_bytes()).bytes(), nullptr);
    problem.task = has_indices ? cuda::Task::backward_from_indices : cuda::Task::backward;
    std::swap(problem.input, problem.grad_input);
    std::swap(problem.output, problem.grad_output);
  }

  const std::size_t bytes = bytes_in(full) + bytes_in(pooled) + bytes_in(problem.indices);
  const DeviceBytes from(bytes / 2), to(bytes / 2);
  fill(from, DType::uint8);
  const double copy = seconds_of(
      [&] { call_driver("cuMemcpyDtoDAsync_v2", to.data(), from.data(), bytes / 2, nullptr); });

  const DeviceBytes& result = is_backward ? cells : windows;
  const double tolerance = size_of(layer.dtype) == 2 ? 1e-2 : 1e-5;
  std::vector<double> expected;
  std::ostringstream times;
  for (const cuda::Schedule& schedule : cuda::all_schedules_of(problem)) {
    const auto job = cuda::make_job(problem, schedule, 0);
    const DeviceBytes workspace(job->workspace_bytes());
    call_driver("cuMemsetD8_v2", result.data(), std::uint8_t{0xFF}, result.bytes().size());
    const double seconds = seconds_of([&] { job->run(buffers, workspace.bytes(), nullptr); });
    times << (expected.empty() ? "\"" : ", \"") << schedule.describe() << "\": " << seconds;
    const std::vector<double> values = sample_of(result, layer.dtype);
    if (expected.empty()) expected = values;
    const auto is_close = [&](double a, double b) {
      return std::abs(a - b) <= tolerance * std::abs(b) + 1e-7;
    };
    if (!std::ranges::equal(values, expected, is_close)) {
      fail(layer.name, ", ", layer.order, ": ", schedule.describe(),
           " differs from the chosen method");
    }
  }
  std::cout << R"({"name": ")" << layer.name << R"(", "layout": ")" << layer.order
            << R"(", "copy": )" << copy << R"(, "methods": {)" << times.str() << "}}\n"
            << std::flush;
}

}  // namespace
}  // namespace ndpool::bench

int main() {
  int status = EXIT_SUCCESS;
  for (std::string line; std::getline(std::cin, line);) {
    try {
      ndpool::bench::time_layer(ndpool::bench::Layer(line));
    } catch (const std::exception& error) {
      std::cerr << error.what() << '\n';
      status = EXIT_FAILURE;
    }
  }
  return status;
}
