#pragma once

#include <gtest/gtest.h>

#include <string_view>

#include "ndpool/ndpool.h"

namespace ndpool::test {

/// Whether a call failed with this status, and with a message that holds `words`.
inline testing::AssertionResult refused(ndpool_status status, std::string_view words,
                                        ndpool_status expected = NDPOOL_ERROR_ARGUMENT) {
  const std::string_view message = ndpool_last_error();
  if (status == expected && message.find(words) != std::string_view::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "status " << status << ": " << message;
}

}  // namespace ndpool::test
