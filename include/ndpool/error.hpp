#pragma once

#include <stdexcept>

#include "ndpool/export.h"

namespace ndpool {

/// A refused argument. The message names it, its value and the fix. Nothing has been written.
class NDPOOL_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An element type that the operation does not take.
class NDPOOL_API TypeError : public Error {
 public:
  using Error::Error;
};

}  // namespace ndpool
