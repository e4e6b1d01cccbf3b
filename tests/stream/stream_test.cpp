#include <numeric>

#include "ndpool/tract_pulse.hpp"
#include "stream/each_trial.hpp"
#include "stream/stream_trial.hpp"

namespace ndpool::test {
namespace {

using testing::ElementsAre;
using Mode = Padding::Mode;

/// Long windows on a long last axis, so that the history wraps and the running fold is used.
Sketch draw_signal(Random& random, int /*number*/, DType /*dtype*/) {
  const int64_t kernel = random.pick<int64_t>({2, 3, 9, 17, 40, 130});
  const int64_t stride = random.pick<int64_t>({1, 1, 1, 2, 3, kernel, kernel + 5});
  const int64_t dilation = random.pick({1, 1, 1, 2, 7});
  const int64_t height = random.pick({1, 1, 1, 2});
  const auto side = [&] { return random.between(0, kernel); };
  Sketch sketch{{.kernel = {height, kernel}, .stride = {1, stride}, .dilation = {1, dilation}},
                {1, random.pick({1, 1, 2, 3, 19}), height, random.between(1, 1500)},
                random.pick({Order::channels_first, Order::channels_last})};
  sketch.spec.padding = random.pick<Padding>(
      {0, Mode::causal, Mode::same_upper, Padding::sides({0, side()}, {0, side()})});
  sketch.spec.rounding = random.pick({Rounding::floor, Rounding::ceil, Rounding::ceil_keep});
  sketch.spec.allow_empty_windows = random.one_in(2);
  return sketch;
}

constexpr Family kSignals{"signals", draw_signal, 0, 5, 60'000};

void check_stream(Trial& trial, int axis, int& unknown_lengths) {
  StreamTrial streamed(trial, axis);
  EXPECT_EQ(streamed.fault(), "") << "axis " << axis;
  if (!streamed.knows_length()) ++unknown_lengths;
}

TEST(Stream, AnyChunksOfAnyAxisGiveTheWholeResult) {
  int unknown_lengths = 0;
  for_each_trial(kAnything, 1200, [&](Trial& trial) {
    const auto axis = static_cast<int>(trial.random.between(0, trial.problem.full.rank() - 1));
    check_stream(trial, axis, unknown_lengths);
  });
  EXPECT_GT(unknown_lengths, 400);
}

TEST(Stream, LongWindowsInAnyChunksGiveTheWholeResult) {
  int unknown_lengths = 0;
  for_each_trial(kSignals, 400, [&](Trial& trial) { check_stream(trial, 3, unknown_lengths); });
  EXPECT_GT(unknown_lengths, 200);
}

TEST(Stream, PadModesOnAnyAxisGiveTheWholeResult) {
  int unknown_lengths = 0;
  for_each_trial(kPadModes, 600, [&](Trial& trial) {
    const auto axis = static_cast<int>(trial.random.between(1, trial.problem.full.rank() - 1));
    check_stream(trial, axis, unknown_lengths);
  });
  EXPECT_GT(unknown_lengths, 200);
}

/// Windows so long that the stream's memory grows with its frames.
Sketch draw_long_window(Random& random, int /*number*/, DType /*dtype*/) {
  const int64_t span = random.pick<int64_t>({1'000'000'000, int64_t{1} << 50});
  Spec spec = random.pick<Spec>({{.kernel = {span}, .padding = Mode::causal},
                                 {.kernel = {span}, .padding = Mode::same_upper},
                                 {.kernel = {span}, .padding = Padding::sides(span - 100, 0)},
                                 {.kernel = {span / 3}, .padding = Mode::causal, .dilation = 3},
                                 {.kernel = {2}, .padding = Mode::causal, .dilation = span}});
  spec.stride = random.pick({1, 1, 3});
  return {spec, {1, random.pick({1, 3}), random.between(1, 300)}, random.among(kOrders)};
}

TEST(Stream, WindowsLongerThanMemoryGiveTheWholeResult) {
  int unknown_lengths = 0;
  for_each_trial({"long_windows", draw_long_window, 0, 5, 60'000}, 100,
                 [&](Trial& trial) { check_stream(trial, 2, unknown_lengths); });
  EXPECT_GT(unknown_lengths, 50);
}

TEST(Stream, GrowsUntilALongWindowFits) {
  constexpr int64_t kSpan = (1 << 20) + 5;  // Just too long to be allocated ahead.
  std::vector<double> ramp(kSpan + 2);
  std::iota(ramp.begin(), ramp.end(), 0);
  for (const Spec& spec : {Spec{.op = Op::min, .kernel = {2}, .stride = 1, .dilation = kSpan - 1},
                           Spec{.op = Op::min, .kernel = {kSpan}, .stride = 1}}) {
    Stream stream(spec, Layout(DType::float64, {0}), 0);
    std::array<double, 3> least{};
    int64_t at = 0;
    for (const int64_t end : {int64_t{10}, int64_t{1000}, kSpan / 3, kSpan - 1, kSpan + 2}) {
      EXPECT_EQ(stream.push({&ramp[at], {end - at}}, {least.data(), {3}}), end > kSpan ? 3 : 0);
      at = end;
    }
    EXPECT_THAT(least, ElementsAre(0, 1, 2));
  }
}

/// A stream of single floats.
class Signal {
 public:
  explicit Signal(const Spec& spec, const StreamOptions& options = {})
      : stream(spec, Layout(DType::float32, {0}), 0, options) {}

  std::vector<float> push(const std::vector<float>& samples) {
    const auto frames = static_cast<int64_t>(samples.size());
    std::vector<float> outputs(stream.outputs_for(frames));
    stream.push({samples.data(), {frames}}, view(outputs));
    return outputs;
  }

  std::vector<float> flush() {
    std::vector<float> outputs(stream.outputs_left());
    stream.flush(view(outputs));
    return outputs;
  }

  Stream stream;

 private:
  static View view(std::vector<float>& cells) {
    return {cells.data(), {static_cast<int64_t>(cells.size())}};
  }
};

TEST(Stream, GivesEachOutputAsSoonAsItsWindowIsComplete) {
  Signal mean({.op = Op::avg,
               .kernel = {3},
               .stride = 2,
               .padding = 1,
               .rounding = Rounding::ceil,
               .divisor = Divisor::input});
  EXPECT_EQ(mean.stream.latency(), 1);
  EXPECT_THAT(mean.push({2}), ElementsAre());
  EXPECT_THAT(mean.push({4}), ElementsAre(3));
  EXPECT_THAT(mean.push({}), ElementsAre());
  EXPECT_THAT(mean.push({6, 8}), ElementsAre(6));
  EXPECT_THAT(mean.flush(), ElementsAre(8));
  EXPECT_THAT(mean.flush(), ElementsAre());
  EXPECT_TRUE(refuses([&] { mean.push({1}); }, {"flushed", "reset"}));
}

TEST(Stream, WaitsForTheFramesThatItsPaddingCopies) {
  Spec spec{.op = Op::sum, .kernel = {3}, .stride = 1, .padding = Mode::causal};
  spec.pad_mode = PadMode::reflect;
  Signal reflected(spec);
  EXPECT_THAT(reflected.push({1, 10}), ElementsAre());
  EXPECT_THAT(reflected.push({100}), ElementsAre(111, 21, 111));
  spec.pad_mode = PadMode::symmetric;
  Signal mirrored(spec);
  EXPECT_THAT(mirrored.push({1}), ElementsAre());
  EXPECT_THAT(mirrored.push({10}), ElementsAre(12, 12));
  spec.pad_mode = PadMode::edge;
  EXPECT_THAT(Signal(spec).push({1}), ElementsAre(3));
}

TEST(Stream, RefusesToWrapItsOwnAxis) {
  const Spec spec{.kernel = {3, 3}, .padding = 1, .pad_mode = {PadMode::wrap, PadMode::edge}};
  const Layout chunk(DType::float32, {4, 4});
  EXPECT_TRUE(refuses([&] { Stream(spec, chunk, 0); }, {"pad_mode", "wrap"}));
  EXPECT_TRUE(refuses([&] { Stream(spec, chunk, 0, {.length = 4}); }, {"pad_mode", "wrap"}));
  EXPECT_NO_THROW(Stream(spec, chunk, 1));
}

TEST(Stream, RefusesMasksThatItWasNotToldOfAndCarriesOn) {
  Signal mean({.op = Op::avg, .kernel = {2}}, {.masks = {.weights = DType::float32}});
  const std::array samples{1.0F, 3.0F};
  const std::array flags{true, true};
  const ConstView chunk(samples.data(), {2});
  const ConstView bools(flags.data(), {2});
  float result = -1;
  const auto push = [&](const Masks& masks) {
    return mean.stream.push(chunk, {&result, {1}}, {}, masks);
  };
  EXPECT_TRUE(refuses([&] { push({}); }, {"weights"}));
  EXPECT_TRUE(refuses([&] { push({.where = bools, .weights = chunk}); }, {"where"}));
  EXPECT_TRUE(refuses<TypeError>([&] { push({.weights = bools}); }, {"weights", "bool"}));
  EXPECT_TRUE(refuses(
      [&] {
        push({.weights = ConstView(samples.data(), {2, 1})});
      },
      {"weights", "(2, 1)"}));
  EXPECT_TRUE(
      refuses([&] { push({.weights = ConstView(&result, {1})}); }, {"weights", "overlaps"}));
  EXPECT_EQ(result, -1);
  EXPECT_EQ(push({.weights = chunk}), 1);
  EXPECT_EQ(result, 2.5);
}

TEST(Stream, TakesAnEmptyAxisThatItKeepsAsItIs) {
  Signal kept({.output_size = {PerAxis::kNone}}, {.length = 0});
  EXPECT_THAT(kept.flush(), ElementsAre());
}

TEST(Stream, TooShortForAWindowGivesNothing) {
  Signal peak({.kernel = {3}});
  EXPECT_THAT(peak.push({1, 2}), ElementsAre());
  EXPECT_THAT(peak.flush(), ElementsAre());
}

TEST(Stream, ForgetsAHugeSampleOnceItLeavesTheWindow) {
  Signal mean({.op = Op::avg, .kernel = {100}, .stride = 1});
  mean.push({1e30F, INFINITY, NAN});
  for (int i = 0; i < 99; ++i) mean.push({0.25F});
  for (int i = 0; i < 300; ++i) ASSERT_THAT(mean.push({0.25F}), ElementsAre(0.25F));
}

TEST(Stream, HasNoSpreadOnceAHugeSampleLeavesTheWindow) {
  Signal deviation({.op = Op::std, .kernel = {100}, .stride = 1, .ddof = 1});
  deviation.push({1e30F, INFINITY, NAN});
  for (int i = 0; i < 99; ++i) deviation.push({0.1F});
  for (int i = 0; i < 300; ++i) ASSERT_THAT(deviation.push({0.1F}), ElementsAre(0));
}

// A broadcast chunk with a long stride takes a stream past 2^32 frames in no time.
TEST(Stream, CountsIndicesBeyond32Bits) {
  constexpr int64_t kStride = int64_t{1} << 33;
  const Spec spec{.kernel = {2}, .stride = kStride};
  const std::array<float, 2> samples{0, 1};
  const ConstView zeros(samples.data(), {kStride}, {0});
  Tensor value(DType::float32, {1});
  Tensor index(DType::int64, {1});
  Stream stream(spec, zeros.layout, 0, {.index_type = DType::int64});
  stream.push(zeros, value, index);
  stream.push({samples.data(), {2}}, value, index);
  EXPECT_EQ(index.values<int64_t>()[0], kStride + 1);

  Stream narrow(spec, zeros.layout, 0, {.index_type = DType::int32});
  EXPECT_TRUE(refuses([&] { narrow.push(zeros, value, index); }, {"int32", "use int64"}));
}

TEST(Stream, RefusesWhatNeedsTheLength) {
  const auto needs_length = [](const Spec& spec, const char* reason) {
    return refuses(
        [&] {
          Stream(spec, Layout(DType::float32, {4, 4}), 1, {.index_type = DType::int64});
        },
        {"length is not given", reason});
  };
  EXPECT_TRUE(needs_length({.output_size = {3}}, "adaptive"));
  EXPECT_TRUE(needs_length({.kernel = {3}, .stride = 2, .padding = Mode::same_upper}, "'same'"));
  EXPECT_TRUE(needs_length({.kernel = {2, 2}}, "row-major indices"));
  EXPECT_TRUE(needs_length({.kernel = {2}, .index_base = IndexBase::tensor}, "whole tensor"));
}

TEST(Stream, HoldsToAGivenLength) {
  Signal halves({.op = Op::avg, .output_size = {2}}, {.length = 3});
  EXPECT_THAT(halves.push({1, 3}), ElementsAre(2));
  EXPECT_TRUE(refuses([&] { halves.flush(); }, {"length is 3", "only 2"}));
  EXPECT_TRUE(refuses([&] { halves.push({5, 7}); }, {"length is 3"}));
  EXPECT_THAT(halves.push({5}), ElementsAre(4));
}

TEST(Stream, RefusesBadArraysAndCarriesOn) {
  Signal sum({.op = Op::sum, .kernel = {2}});
  sum.push({1});
  Tensor floats(DType::float32, {3});
  Tensor one(DType::float32, {1});
  Tensor doubles(DType::float64, {3});
  Tensor plane(DType::float32, {3, 2});
  EXPECT_TRUE(refuses<TypeError>([&] { sum.stream.push(doubles, floats); }, {"chunk", "float64"}));
  EXPECT_TRUE(refuses([&] { sum.stream.push(plane, floats); }, {"chunk has shape (3, 2)"}));
  EXPECT_TRUE(refuses([&] { sum.stream.push(floats, one); }, {"room for 1", "gives 2"}));
  EXPECT_TRUE(refuses([&] { sum.stream.push(floats, floats); }, {"output overlaps chunk"}));
  EXPECT_TRUE(refuses([&] { sum.stream.push(one, floats, doubles); }, {"no index_type"}));
  EXPECT_THAT(sum.push({2}), ElementsAre(3));

  EXPECT_TRUE(refuses([&] { Stream({.kernel = {2}}, one.layout(), 1); }, {"axis is 1"}));
  EXPECT_TRUE(refuses([&] { Signal({.kernel = {2}, .padding = 2}); }, {"no input cell"}));
}

TEST(Pulse, StreamsAPaddedAverageInCeilModeInPulsesOfAnyLength) {
  tract::PoolSpec spec(tract::DataFormat::HWC, {3}, tract::PaddingSpec::Explicit({1}, {1}, true));
  spec.strides = {2};
  const tract::SumPool op{spec, false, true};
  tract::PulsedPool pulsed(op, {DType::float32, {"S", 2}}, 0);
  Tensor input = random_tensor(DType::float32, {12, 2}, Data::ties);
  Tensor output(DType::float32, {7, 2});
  int64_t done = 0;
  for (int64_t at = 0; at < 12; at += 3) {
    done += pulsed.push(slice(View(input), 0, at, 3), slice(View(output), 0, done, 7 - done));
  }
  EXPECT_EQ(done + pulsed.flush(slice(View(output), 0, done, 7 - done)), 7);
  const Tensor whole = op.eval(input)[0];
  EXPECT_THAT(cells_of(output), testing::Pointwise(testing::DoubleNear(1e-6), cells_of(whole)));
}

TEST(Pulse, ReportsHowFarTheOutputLags) {
  for (std::size_t kernel = 1; kernel < 7; ++kernel) {
    for (std::size_t stride = 1; stride < 5; ++stride) {
      for (std::size_t before = 0; before < kernel; ++before) {
        tract::PoolSpec spec(tract::DataFormat::CHW, {kernel},
                             tract::PaddingSpec::Explicit({before}, {0}, false));
        spec.strides = {stride};
        const tract::PulsedPool pulsed(tract::MaxPool{spec}, {DType::float32, {1, "S"}}, 1);
        for (const std::size_t lag : {0, 1, 5}) {
          const auto frames = static_cast<int64_t>(20 * stride - lag);
          EXPECT_EQ(pulsed.delay(lag), 20 - pulsed.outputs_for(frames));
        }
      }
    }
  }
}

TEST(Pulse, RefusesASecondSymbol) {
  const tract::MaxPool op{{tract::DataFormat::CHW, {3}}};
  EXPECT_TRUE(refuses(
      [&] {
        tract::PulsedPool(op, {DType::float32, {"C", "S"}}, 1);
      },
      {"axis 0 is C"}));
}

}  // namespace
}  // namespace ndpool::test
