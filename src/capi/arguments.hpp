// Checks the arguments of the C functions and turns them into C++ ones. Only a refusal allocates.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "core/fail.hpp"
#include "ndpool/ndpool.h"
#include "ndpool/plan.hpp"
#include "ndpool/stream.hpp"

namespace ndpool::capi {

template <class T>
T& required(std::string_view name, T* pointer) {
  if (pointer == nullptr) fail(name, " is NULL; it is required");
  return *pointer;
}

/// Where a new handle goes. It holds null until there is one.
template <class Handle>
Handle*& cleared(std::string_view name, Handle** handle) {
  return required(name, handle) = nullptr;
}

struct PlanOptions {
  Device device;
  MaskLayouts masks;
};

ndpool_layer read_layer(const ndpool_layer* given);
int read_threads(int64_t count);
Dims read_list(std::string_view name, int32_t axis_count, const int64_t* values);
Spec read_spec(const ndpool_spec* given);
RoiSpec read_roi_spec(const ndpool_roi_spec* given);
Layout read_layout(std::string_view name, const ndpool_layout* given);
std::optional<Layout> read_optional_layout(std::string_view name, const ndpool_layout* given);
Buffers read_buffers(const ndpool_buffers* given);

// Null gives the defaults.
Executor read_executor(const ndpool_executor* given);
PlanOptions read_plan_options(const ndpool_plan_options* given);
Masks read_masks(const ndpool_masks* given);
StreamOptions read_stream_options(const ndpool_stream_options* given);

/// `dense` must be dense. `bytes` may be null.
void write_layout(const Layout& dense, ndpool_layout* output, std::size_t* bytes);
/// Copies all of `whole` but its `struct_size`. Throws `VersionError` if `output` is the struct of
/// an earlier release, which lacks a field that `whole` sets.
void write_spec(ndpool_spec whole, ndpool_spec* output);

}  // namespace ndpool::capi
