// Small arrays written out by hand, for the dialects' tests.
#pragma once

#include <limits>
#include <sstream>

#include "engine/expect.hpp"
#include "ndpool/ndpool.hpp"

namespace ndpool::test {

inline constexpr float kInf = std::numeric_limits<float>::infinity();

inline Tensor floats(const Shape& shape, const std::vector<float>& values) {
  return Tensor::copy_of({values.data(), shape});
}

/// One channel of one batch.
inline Tensor signal(const std::vector<float>& values) {
  return floats({1, 1, std::ssize(values)}, values);
}

/// For `EXPECT_THAT` on `cells_of`.
inline auto are(const std::vector<double>& expected) {
  return testing::Pointwise(testing::NanSensitiveDoubleNear(1e-5), expected);
}

template <class T>
std::string printed(const T& value) {
  std::ostringstream text;
  text << value;
  return text.str();
}

}  // namespace ndpool::test

/// `expression` throws an `ndpool::Error` whose message holds all the words that follow.
#define EXPECT_REFUSED(expression, ...) \
  EXPECT_TRUE(::ndpool::test::refuses([&] { static_cast<void>(expression); }, {__VA_ARGS__}))
