#include "floor/floor.hpp"

#include <algorithm>
#include <atomic>

#include "cpu/threads.hpp"
#include "floor/traffic.hpp"

namespace ndpool::memory_floor {
namespace {

/// Its whole cache lines. `visit` gets the bytes before them, then those after.
template <class Byte, class Visit>
traffic::Stream whole_lines(std::span<Byte> bytes, Visit visit) {
  constexpr std::size_t kLine = traffic::kLine;
  const std::size_t head =
      std::min(-reinterpret_cast<std::uintptr_t>(bytes.data()) % kLine, bytes.size());
  const std::size_t lines = (bytes.size() - head) / kLine;
  visit(bytes.first(head));
  visit(bytes.subspan(head + lines * kLine));
  return {.data = reinterpret_cast<char*>(const_cast<std::byte*>(bytes.data() + head)),
          .lines = static_cast<std::int64_t>(lines),
          .written = !std::is_const_v<Byte>};
}

struct FloorJob {
  traffic::Stream input;
  traffic::Stream output;
  int threads;
  std::atomic<std::uint64_t> checksum;

  static void run(void* job, int thread) {
    auto& [input, output, threads, checksum] = *static_cast<FloorJob*>(job);
    auto share = traffic::Share::of({input, output}, thread, threads, true);
    traffic::Traversals<true>::widest(false)(share);
    checksum += share.checksum;
  }
};

}  // namespace

std::uint64_t move_bytes(std::span<const std::byte> input, std::span<std::byte> output,
                         int threads) {
  std::uint64_t sum = 0;
  const auto read = [&](std::span<const std::byte> end) {
    for (const std::byte byte : end) sum += static_cast<std::uint64_t>(byte);
  };
  const auto write = [](std::span<std::byte> end) {
    std::fill(end.begin(), end.end(), std::byte{});
  };
  FloorJob job{whole_lines(input, read), whole_lines(output, write),
               std::clamp(threads, 1, cpu::kMaxThreads), 0};
  if (job.threads == 1) {
    FloorJob::run(&job, 0);
  } else {
    cpu::default_parallel_for(job.threads, FloorJob::run, &job);
  }
  return sum + job.checksum;
}

}  // namespace ndpool::memory_floor
