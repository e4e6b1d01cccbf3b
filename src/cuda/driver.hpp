// A device, through NVIDIA's driver. The driver is opened when the first CUDA plan is made, so the
// library links to nothing of CUDA's and loads on any machine.
#pragma once

#include <string_view>

#include "cuda/driver_api.hpp"
#include "cuda/launch.hpp"

namespace ndpool::cuda {

/// The device's primary context, which the CUDA runtime and so every framework use too, with the
/// kernels loaded. Failures throw `DeviceError`.
class Context {
 public:
  /// Makes the context the thread's current one for a while. The methods below need that.
  class Scope {
   public:
    explicit Scope(const Context& context);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    int (*pop_)(CUctx_st**);
  };

  /// It lasts as long as the process.
  static const Context& of(int device);

  [[nodiscard]] int device() const { return device_; }
  [[nodiscard]] CUfunc_st* function(const Launch& launch) const;
  /// Throws `Error` unless kernels on this device can reach `data`.
  void check_memory(std::string_view name, const void* data, void* stream) const;
  void launch(CUfunc_st* function, const Launch& launch, Pointers pointers, void* stream) const;

 private:
  explicit Context(int device);

  int device_;
  CUctx_st* context_ = nullptr;
  CUmod_st* module_ = nullptr;
};

}  // namespace ndpool::cuda
