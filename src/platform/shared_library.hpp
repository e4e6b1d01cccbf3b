// Functions that are found at run time. Windows finds none: neither the CUDA back end nor an
// adopted OpenMP runtime is offered there.
#pragma once

#include <string>

namespace ndpool::platform {

/// A library stays loaded for as long as the process lasts.
class SharedLibrary {
 public:
  /// If it cannot be loaded, `failure` says why and nothing is found in it.
  explicit SharedLibrary(const char* file);
  /// The program, and every library whose symbols are global.
  static SharedLibrary whole_process() { return SharedLibrary(nullptr); }

  /// Empty if the library is loaded.
  [[nodiscard]] const std::string& failure() const { return failure_; }

  /// Sets `function`, and returns whether it was there.
  template <class Function>
  bool find(Function*& function, const char* symbol) const {
    function = reinterpret_cast<Function*>(address_of(symbol));
    return function != nullptr;
  }

 private:
  [[nodiscard]] void* address_of(const char* symbol) const;

  void* handle_ = nullptr;
  std::string failure_;
};

}  // namespace ndpool::platform
