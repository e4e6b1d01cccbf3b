// Segments, boxes and samples: sound ones against the oracle, and any bits at all.
#include <cmath>
#include <cstring>

#include "engine/check.hpp"
#include "engine/given_problems.hpp"
#include "fuzz/targets.hpp"

namespace ndpool::test {
namespace {

/// Mostly near the array, and otherwise of any magnitude or any bits.
template <class T>
T any_bound(Random& random, int64_t length) {
  if (!random.one_in(8)) return static_cast<T>(random.between(-1, length + 1));
  if (random.one_in(2)) return static_cast<T>(any_size(random) * random.pick({1, -1}));
  const std::uint64_t bits = random.bits();
  T bound;
  std::memcpy(&bound, &bits, sizeof bound);
  return bound;
}

/// A run on ones either fills its result with numbers from 0 to `most`, or writes nothing.
void check_all_or_nothing(const Plan& plan, Buffers buffers, const Layout& written, double most) {
  constexpr float kUnwritten = -1;
  std::vector<float> result(written.element_count(), kUnwritten);
  (buffers.grad_output != nullptr ? buffers.grad_input : buffers.output) = result.data();
  std::vector<std::byte> workspace(plan.workspace_size(1));
  const bool is_refused =
      refusal_of([&] { plan.run(buffers, workspace, {.threads = 1}); }).has_value();
  for (const float cell : result)
    require(is_refused ? cell == kUnwritten : cell >= 0 && cell <= most,
            "all or nothing is written", plan.describe());
}

Layout ones(const Shape& shape) {
  Dims strides;
  while (strides.size() < shape.size()) strides.push_back(0);
  return {DType::float32, shape, strides};
}

constexpr float kOne = 1;
constexpr double kRounding = 1.001;

void check_any_segments(Random& random) {
  const int64_t length = random.between(0, 3000);
  const int64_t count = random.between(0, 6);
  std::vector<int64_t> bounds(2 * count + 1);
  for (int64_t& bound : bounds) bound = any_bound<int64_t>(random, length);
  const DType type = random.pick({DType::int64, DType::int64, DType::uint64});
  const SegmentLayouts segments = random.one_in(2)
                                      ? SegmentLayouts{{type, {count + 1}}}
                                      : SegmentLayouts{{type, {count}}, Layout(type, {count})};
  const Spec spec{.op = random.pick({Op::max, Op::avg, Op::median}),
                  .output_size = 1,
                  .axes = {0},
                  .fill_value = 0};
  const Layout input = ones({length, 2});
  const Layout output(DType::float32, {count, 2});
  Buffers buffers{.input = &kOne, .starts = bounds.data(), .ends = bounds.data() + count};
  check_all_or_nothing(Plan::segments(spec, input, segments, output), buffers, output, kRounding);
  const Layout gradient(DType::float32, input.shape());
  buffers.grad_output = &kOne;
  check_all_or_nothing(
      Plan::segments_backward(spec, input, segments, ones(output.shape()), gradient), buffers,
      gradient, static_cast<double>(count) * kRounding);
}

void check_any_boxes(Random& random) {
  const Layout input = ones({2, random.pick({1, 5}), random.between(0, 300), random.between(0, 9)});
  RoiSpec spec{static_cast<RoiMethod>(random.between(0, 2)),
               {random.between(1, random.pick({7, 3000})), random.between(1, 3)},
               random.one_in(4) ? any_bound<double>(random, 2) : 1};
  if (spec.method != RoiMethod::max) {
    spec.sampling_ratio = random.pick<int64_t>({-1, 0, 2, 9, any_bound<int64_t>(random, 9)});
    spec.aligned = random.one_in(2);
  }
  std::array<float, 5> box{};
  for (std::size_t i = 0; i < box.size(); ++i) box[i] = any_bound<float>(random, i == 0 ? 0 : 300);
  const Layout boxes(DType::float32, {1, 5});
  Layout output;
  if (refusal_of(
          [&] { output = Layout(DType::float32, spec.output_layout(input, boxes).shape()); }))
    return;
  Buffers buffers{.input = &kOne, .boxes = box.data()};
  check_all_or_nothing(Plan::rois(spec, input, boxes, output), buffers, output, kRounding);
  if (spec.method == RoiMethod::bilinear_max) return;
  const Layout gradient(DType::float32, input.shape());
  buffers.grad_output = &kOne;
  check_all_or_nothing(Plan::rois_backward(spec, input, boxes, ones(output.shape()), gradient),
                       buffers, gradient, static_cast<double>(output.element_count()) * kRounding);
}

void check_any_samples(Random& random) {
  const int64_t length = random.between(1, 3000);
  const Layout output(DType::float32, {1, 1, random.between(1, length)});
  const double sample = random.one_in(2) ? random.fraction() : any_bound<double>(random, 1);
  const Layout samples(random.among(kFloatTypes), {1, 1, 1});
  check_all_or_nothing(Plan::fractional_max(1, ones({1, 1, length}), samples, output),
                       {.input = &kOne, .samples = &sample}, output, 1);
}

void require_no(const std::string& fault) { require(fault.empty(), "the result is right", fault); }

}  // namespace

void fuzz_bounds(Bytes bytes) {
  Random random(bytes);
  switch (random.between(0, 7)) {
    case 0: return check_any_segments(random);
    case 1:
    case 2: return check_any_boxes(random);
    case 3: return check_any_samples(random);
    case 4: return require_no(fault_in_random_rois(random));
    case 5: return require_no(fault_in_random_fractional_max(random));
    default:
      if (const auto problem = draw_segment_problem(
              random.pick({Pass::forward, Pass::indices, Pass::backward}), random))
        require_no(fault_in(*problem));
  }
}

}  // namespace ndpool::test
