// What each native module implements. contender.cpp turns it into the C functions that
// bench/peers/native.py loads.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace bench {

enum class Reduction : std::int64_t { max = 0, avg = 1 };
enum class Pass : std::int64_t { forward = 0, with_indices = 1, backward = 2 };
enum class Type : std::int64_t { float32 = 0, bfloat16 = 1, uint8 = 2 };

/// 64-byte aligned, and followed by at least 64 spare bytes. Null if the pass has no such array.
struct Array {
  void* data;
  std::int64_t bytes;
};

/// One pooled axis. A kernel of 0 means adaptive windows that no sliding window reproduces.
struct Axis {
  std::int64_t input, output, kernel, stride, dilation, before;
  std::int64_t after;  ///< With whatever ceil mode adds, so that rounding down gives `output`.
};

/// Mirrored field by field in native.py.
struct Problem {
  Reduction reduction;
  Pass pass;
  Type type;
  std::int64_t adaptive, ceil_mode, count_include_pad;
  std::int64_t channels_last, threads, avx2_only;
  std::int64_t batch, channels, rank;
  std::array<Axis, 3> axes;
  /// A backward pass reads `pooled` (and `indices`, for max) and writes `full`.
  Array full, pooled, indices;

  /// One field of every pooled axis, after `head`.
  [[nodiscard]] std::vector<std::int64_t> each(std::int64_t Axis::*field,
                                               std::vector<std::int64_t> head = {}) const {
    for (std::int64_t i = 0; i < rank; ++i) head.push_back(axes[i].*field);
    return head;
  }
};

/// A problem with everything decided and allocated.
class Contender {
 public:
  virtual ~Contender() = default;
  virtual void run() = 0;
  [[nodiscard]] virtual std::string describe() const = 0;
  [[nodiscard]] virtual std::size_t workspace_bytes() const { return 0; }
};

/// A library may have several ways to run a problem, numbered from 0 to `kMaxForms` - 1.
inline constexpr int kMaxForms = 32;

/// Null if the library has no such form for this problem. `forward_input` is the input whose
/// indices a backward max was given, for libraries that save their own kind.
std::unique_ptr<Contender> make_contender(const Problem& problem, int form, void* forward_input);

std::string library_version();

}  // namespace bench
