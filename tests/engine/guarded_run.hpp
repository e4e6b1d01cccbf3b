// The arrays of one run of any plan, between guard pages, and what those that are written must
// hold.
#pragma once

#include <deque>

#include "engine/check.hpp"
#include "engine/guarded.hpp"

namespace ndpool::test {

class GuardedRun {
 public:
  /// Returns the first fault, or nothing: see `fault_in`.
  std::string run(const Plan& plan);

 protected:
  /// Without a target it runs on the CPU.
  explicit GuardedRun(std::uint64_t seed, const Target* target = nullptr)
      : target_(target), random_(seed) {}

  /// Returns what the array holds, which rounding and zero strides make differ from `values`.
  oracle::Values add_source(const void*& buffer, const Layout& layout,
                            const oracle::Values& values);
  void* add_result(const char* name, const Layout& layout, oracle::Expected expected);

  const Target* target_;
  Random random_;
  Buffers buffers_;

 private:
  struct Result {
    std::string name;
    GuardedArray* array;
    oracle::Expected expected;
    std::vector<std::byte> first_bits;
  };

  GuardedArray& add_array(const Layout& layout);
  std::string run_once(const Plan& plan, int tasks, std::byte workspace_poison, std::byte poison);
  static std::string inspect(Result& result, std::byte poison);

  std::deque<GuardedArray> arrays_;
  std::vector<Result> results_;
};

}  // namespace ndpool::test
