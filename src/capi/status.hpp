// The boundary at which exceptions become status codes.
#pragma once

#include "ndpool/error.hpp"
#include "ndpool/ndpool.h"

namespace ndpool::capi {

/// A struct from a later release uses what this one lacks.
class VersionError : public Error {
 public:
  using Error::Error;
};

/// Records the message of the exception being handled, without allocating, and gives its code.
ndpool_status status_of_current_exception() noexcept;

template <class Body>
ndpool_status guarded(Body body) noexcept {
  try {
    body();
    return NDPOOL_OK;
  } catch (...) {
    return status_of_current_exception();
  }
}

}  // namespace ndpool::capi
