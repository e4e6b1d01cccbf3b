// Each target takes any bytes, and ends the program if the library misbehaves on them.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "engine/random.hpp"

namespace ndpool::test {

using Bytes = std::span<const std::uint8_t>;

// The bytes are a JSON file.
void fuzz_burn_config(Bytes bytes);
void fuzz_burn_ir(Bytes bytes);
// The bytes are the script of a `Random`.
void fuzz_dialects(Bytes bytes);
void fuzz_pooling(Bytes bytes);
void fuzz_bounds(Bytes bytes);

inline std::string_view as_text(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline void require(bool holds, std::string_view claim, std::string_view subject = "") {
  if (holds) return;
  std::fprintf(stderr, "Untrue: %s\n%s\n", std::string(claim).c_str(),
               std::string(subject).c_str());
  std::abort();
}

/// Returns the message if `action` throws `Error`, which must be one line of plain text. Any other
/// exception ends the program.
template <class Action>
std::optional<std::string> refusal_of(Action action) {
  try {
    action();
    return std::nullopt;
  } catch (const Error& error) {
    const std::string_view message = error.what();
    const auto is_control = [](unsigned char c) { return c < 0x20 || c == 0x7F; };
    require(!message.empty() && message.size() < 2000 &&
                std::none_of(message.begin(), message.end(), is_control),
            "a refusal is one short line of plain text", message);
    return std::string(message);
  }
}

inline constexpr int64_t kLimit = int64_t{1} << 60;

/// From 1 to 2^60: small, or near a power of two, or of any magnitude.
inline int64_t any_size(Random& random) {
  if (random.one_in(2)) return random.between(1, random.pick({3, 3, 9, 70}));
  const int64_t power = int64_t{1} << random.between(2, 60);
  if (random.one_in(4)) return random.between(power / 2, power);
  return std::min(power + random.between(-2, 2), kLimit);
}

}  // namespace ndpool::test
