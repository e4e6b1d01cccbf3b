#include "platform/shared_library.hpp"

#if !defined(_WIN32)
#include <dlfcn.h>
#endif

namespace ndpool::platform {

#if defined(_WIN32)
SharedLibrary::SharedLibrary(const char* /*file*/) : failure_("it is not offered on Windows") {}

void* SharedLibrary::address_of(const char* /*symbol*/) const { return handle_; }
#else
SharedLibrary::SharedLibrary(const char* file) : handle_(dlopen(file, RTLD_NOW | RTLD_LOCAL)) {
  if (handle_ == nullptr) failure_ = dlerror();
}

void* SharedLibrary::address_of(const char* symbol) const {
  return handle_ != nullptr ? dlsym(handle_, symbol) : nullptr;
}
#endif

}  // namespace ndpool::platform
