// A plan for a GPU is a list of launches, fixed but for the addresses of the arrays.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/arithmetic.hpp"
#include "cuda/kernels/patch/arguments.hpp"

namespace ndpool::cuda {

/// Enough to fill the largest GPU. No choice looks at the actual one, so all give the same bits.
inline constexpr int64_t kEnoughThreads = 1 << 18;
/// Cells in the workspace are aligned to this, so that whole warps touch whole cache lines.
inline constexpr int64_t kWorkspaceAlignment = 128;

/// An array of `Buffers`, or a part of the workspace.
struct Address {
  enum Base {
    none,
    input,
    output,
    indices,
    saved_indices,
    grad_output,
    grad_input,
    where,
    weights,
    workspace
  };

  Base base = none;
  int64_t offset = 0;
};

/// What a run turns into `Pointers`.
struct Addresses {
  Address source{};
  Address dest{};
  Address side{};
  Address owners{};
  Address shares{};
  Address input{};
  Address where{};
  Address weights{};
};

struct Launch {
  /// Its name in kernels/list.hpp.
  std::string kernel;
  std::variant<DirectArgs, WalkArgs, UnpoolArgs, PackedArgs, StagedArgs> args;
  int64_t blocks = 0;
  int64_t shared_bytes = 0;
  int threads = kBlockThreads;
};

struct Step {
  Addresses addresses;
  Launch launch;
  /// Takes its place if all the arrays are aligned for packets.
  std::optional<Launch> packed{};
};

/// Parts of the arrays, along an axis that is not pooled. All the steps run on each in turn.
struct Slabs {
  int64_t count = 1;
  int64_t length = 0;
  /// The last slab ends with the axis, and so may overlap the one before.
  int64_t last_start = 0;
  /// Of that axis, for each `Address::Base`.
  std::array<int64_t, Address::workspace + 1> byte_strides{};

  [[nodiscard]] int64_t offset(int64_t slab, Address::Base base) const {
    return std::min(slab * length, last_start) * byte_strides[base];
  }
};

struct Schedule {
  std::vector<Step> steps;
  Slabs slabs;
  int64_t workspace_bytes = 0;
  /// The start of the workspace that later steps must leave alone. Lowering it frees the rest.
  int64_t reserved_bytes = 0;

  /// The kernels of its launches, on aligned arrays.
  [[nodiscard]] std::string describe() const {
    std::string kernels;
    for (const Step& step : steps) {
      kernels += (kernels.empty() ? "" : ", ") + (step.packed ? *step.packed : step.launch).kernel;
    }
    if (slabs.count > 1) kernels += " in " + std::to_string(slabs.count) + " slabs";
    return kernels.empty() ? "nothing to compute" : kernels;
  }

  Address reserve(int64_t cells, int64_t cell_bytes) {
    const Address start{Address::workspace, round_up(reserved_bytes, kWorkspaceAlignment)};
    reserved_bytes = checked(start.offset + Int128{cells} * cell_bytes, "the workspace");
    workspace_bytes = std::max(workspace_bytes, reserved_bytes);
    return start;
  }
};

}  // namespace ndpool::cuda
