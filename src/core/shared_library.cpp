#include "core/shared_library.hpp"

#include <dlfcn.h>

namespace perwatt {

SharedLibrary::SharedLibrary(const std::string& name)
    : handle_(::dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)),
      error_(handle_ == nullptr ? ::dlerror() : "") {}

void* SharedLibrary::symbol(const char* name) const {
  return handle_ == nullptr ? nullptr : ::dlsym(handle_, name);
}

}  // namespace perwatt
