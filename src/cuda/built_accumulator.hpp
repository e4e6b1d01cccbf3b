// Which of the accumulators in kernels/list.hpp computes a pooling in the general kernels.
#pragma once

#include "cuda/pooling.hpp"

namespace ndpool::cuda {

struct BuiltAccumulator {
  std::string name;
  int64_t cell_bytes;
  bool is_counted;
  /// Whether `reduce` can read its elements in packets.
  bool reads_packets;
};

/// For a pooling of the input, not for a gradient. There is one for every op, type and keyword.
BuiltAccumulator counted_accumulator(const Pooling& pooling);

/// The plain accumulator, whose cells are smaller, if one can do the pooling. Else the counted one.
BuiltAccumulator pass_accumulator(const Pooling& pooling);

}  // namespace ndpool::cuda
