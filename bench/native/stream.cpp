// Times streams against one plan over the whole signal, on one thread, and checks their results.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <random>
#include <stdexcept>
#include <vector>

#include "ndpool/ndpool.hpp"

namespace {

using namespace ndpool;
using std::int64_t;

constexpr int64_t kSamples = 1 << 24;
constexpr int64_t kChunk = 4096;
constexpr int kRounds = 7;

template <class Work>
double seconds(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

Spec window(Op op, int64_t kernel, int64_t stride = 1) {
  return {.op = op, .kernel = kernel, .stride = stride, .axes = {0}};
}

const char* label(Op op) { return op == Op::max ? "max" : "avg"; }

void check_close(const float* actual, const float* expected, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    if (!(std::abs(actual[i] - expected[i]) <= 1e-5F)) throw std::runtime_error("a wrong output");
  }
}

/// One signal, pooled whole and as a stream.
class Race {
 public:
  Race(const Spec& spec, const float* signal, int64_t frames, int64_t channels)
      : signal_(signal),
        frames_(frames),
        channels_(channels),
        input_(DType::float32, {frames, channels}),
        whole_(spec.output_layout(input_)),
        streamed_(DType::float32, {2 * frames, channels}),
        plan_(Plan::forward(spec, input_, whole_.layout())),
        workspace_(plan_.workspace_size(1)),
        stream_(spec, input_, 0) {}

  void offline() {
    plan_.run({.input = signal_, .output = whole_.data()}, workspace_, {.threads = 1});
  }

  void stream(int64_t chunk) {
    const Layout in(DType::float32, {chunk, channels_});
    const Layout out = stream_.output_layout(stream_.max_outputs(chunk));
    float* next = streamed_.values<float>().data();
    stream_.reset();
    for (int64_t at = 0; at < frames_; at += chunk) {
      next += channels_ * stream_.push({signal_ + at * channels_, in}, {next, out});
    }
  }

  void check() const {
    check_close(streamed_.values<float>().data(), whole_.values<float>().data(),
                whole_.layout().element_count());
  }

 private:
  const float* signal_;
  int64_t frames_;
  int64_t channels_;
  Layout input_;
  Tensor whole_;
  Tensor streamed_;
  Plan plan_;
  std::vector<std::byte> workspace_;
  Stream stream_;
};

void time_chunks(const float* signal) {
  struct Row {
    int64_t kernel, stride, channels;
  };
  std::puts("| Window | Stride | Channels | Op | Offline, ns a sample | Stream | Share of speed |");
  std::puts("|---|---|---|---|---|---|---|");
  for (const auto [kernel, stride, channels] :
       {Row{2, 2, 1}, Row{3, 2, 1}, Row{10, 1, 1}, Row{100, 1, 1}, Row{400, 160, 2},
        Row{1000, 1, 1}, Row{100, 1, 16}, Row{10'000, 1, 1}}) {
    for (const Op op : {Op::max, Op::avg}) {
      Race race(window(op, kernel, stride), signal, kSamples / channels, channels);
      std::vector<double> offline;
      std::vector<double> streamed;
      for (int round = 0; round < kRounds; ++round) {
        offline.push_back(seconds([&] { race.offline(); }) * 1e9 / kSamples);
        streamed.push_back(seconds([&] { race.stream(kChunk); }) * 1e9 / kSamples);
      }
      race.check();
      std::printf("| %ld | %ld | %ld | %s | %.2f | %.2f | %.0f%% |\n", kernel, stride, channels,
                  label(op), median(offline), median(streamed),
                  100 * median(offline) / median(streamed));
    }
  }
}

void time_single_samples(const float* signal) {
  constexpr int64_t kPushes = 500'000;
  std::puts("\n| Op | Window of 10, ns a push | 100 | 1,000 | 10,000 |\n|---|---|---|---|---|");
  for (const Op op : {Op::max, Op::avg}) {
    std::printf("| %s |", label(op));
    for (const int64_t kernel : {10, 100, 1000, 10'000}) {
      Race race(window(op, kernel), signal, kPushes, 1);
      std::vector<double> times(kRounds);
      for (double& time : times) time = seconds([&] { race.stream(1); }) * 1e9 / kPushes;
      race.offline();
      race.check();
      std::printf(" %.0f |", median(times));
    }
    std::puts("");
  }
}

/// The same chunk again and again must give the same averages.
void measure_drift(const float* signal) {
  const ConstView chunk(signal, {kChunk});
  Stream stream(window(Op::avg, 1000), chunk.layout, 0);
  Tensor early(stream.output_layout(kChunk));
  Tensor late = early;
  stream.push(chunk, early);
  stream.push(chunk, early);
  for (int64_t done = 0; done < 1'000'000'000; done += kChunk) stream.push(chunk, late);
  float drift = 0;
  for (int64_t i = 0; i < kChunk; ++i) {
    drift = std::max(drift, std::abs(late.values<float>()[i] - early.values<float>()[i]));
  }
  std::printf("\nDrift of an average after 10^9 samples: %g\n", drift);
}

}  // namespace

int main() try {
  Tensor signal(DType::float32, {kSamples});
  std::mt19937 random(1);
  for (float& sample : signal.values<float>()) sample = std::generate_canonical<float, 24>(random);
  time_chunks(signal.values<float>().data());
  time_single_samples(signal.values<float>().data());
  measure_drift(signal.values<float>().data());
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
