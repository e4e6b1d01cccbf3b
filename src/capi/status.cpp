#include "capi/status.hpp"

#include <array>
#include <cstdio>
#include <new>

#include "ndpool/runtime.hpp"

namespace ndpool::capi {
namespace {

/// Of a fixed size, so that it can still report that memory has run out.
thread_local std::array<char, 1024> last_error{};

ndpool_status record(ndpool_status status, const char* message) {
  std::snprintf(last_error.data(), last_error.size(), "%s", message);
  return status;
}

}  // namespace

ndpool_status status_of_current_exception() noexcept {
  constexpr const char* kOutOfMemory = "out of memory";
  try {
    throw;
  } catch (const VersionError& error) {
    return record(NDPOOL_ERROR_VERSION, error.what());
  } catch (const TypeError& error) {
    return record(NDPOOL_ERROR_TYPE, error.what());
  } catch (const DeviceError& error) {
    return record(NDPOOL_ERROR_DEVICE, error.what());
  } catch (const Error& error) {
    return record(NDPOOL_ERROR_ARGUMENT, error.what());
  } catch (const std::bad_alloc&) {
    return record(NDPOOL_ERROR_MEMORY, kOutOfMemory);
  } catch (const std::length_error&) {  // A container was asked for more than any memory holds.
    return record(NDPOOL_ERROR_MEMORY, kOutOfMemory);
  } catch (const std::exception& error) {
    return record(NDPOOL_ERROR_OTHER, error.what());
  } catch (...) {
    return record(NDPOOL_ERROR_OTHER, "an exception of unknown type was thrown");
  }
}

}  // namespace ndpool::capi

const char* ndpool_last_error() { return ndpool::capi::last_error.data(); }

const char* ndpool_version() { return NDPOOL_VERSION; }
