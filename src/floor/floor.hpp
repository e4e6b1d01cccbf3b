// The memory floor that `ndpool bench` compares with: no pooling can be faster than its traffic.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace ndpool::memory_floor {

/// Reads each byte of `input` and writes each byte of `output` once, alternating as a pooling does.
/// What is written means nothing. The result is a checksum of all that was read.
std::uint64_t move_bytes(std::span<const std::byte> input, std::span<std::byte> output,
                         int threads);

}  // namespace ndpool::memory_floor
