// The engine tests' problems, put to the C interface.
#pragma once

#include <memory>
#include <vector>

#include "engine/generate.hpp"
#include "engine/guarded.hpp"
#include "engine/mask_arrays.hpp"
#include "engine/problem.hpp"
#include "ndpool/ndpool.h"

namespace ndpool::test {

using PlanHandle = std::unique_ptr<ndpool_plan, decltype(&ndpool_plan_destroy)>;
using StreamHandle = std::unique_ptr<ndpool_stream, decltype(&ndpool_stream_destroy)>;

/// All zeros but for its size.
template <class Struct>
Struct blank() {
  Struct result{};
  result.struct_size = sizeof result;
  return result;
}

/// In the simplest `order` that describes it.
ndpool_layout to_c(const Layout& layout);
ndpool_spec to_c(const Spec& spec, int rank);

/// As `generate`, but only what C can express. It leaves an axis as it is with a kernel of 1, which
/// does not fit an axis of length 0.
Problem generate_for_c(const Family& family, Pass pass, std::uint64_t seed, int number);

/// Holds a problem's arguments, so that making its plan calls nothing but the library.
class CProblem {
 public:
  explicit CProblem(const Problem& problem);
  /// The problem's masks are added to `given`.
  ndpool_status plan(ndpool_plan** result, const ndpool_plan_options* given = nullptr) const;
  /// Throws if the library refuses.
  [[nodiscard]] PlanHandle plan() const;

 private:
  Pass pass_;
  ndpool_spec spec_;
  ndpool_layout full_, pooled_, indices_, grad_input_;
  std::optional<ndpool_layout> where_, weights_;
};

/// A problem's arrays, with the same contents each time.
class Arrays {
 public:
  explicit Arrays(const Problem& problem);
  [[nodiscard]] Buffers buffers() const;
  [[nodiscard]] ndpool_buffers c_buffers() const;
  /// Every byte of every array.
  std::vector<std::byte> bytes();

 private:
  bool unpools_;
  GuardedArray full_, pooled_, indices_, grad_input_;
  MaskArrays masks_;
};

/// Runs the tasks backwards on the calling thread, and adds their number to `tasks`.
ndpool_executor counting_executor(int threads, int* tasks);

}  // namespace ndpool::test
