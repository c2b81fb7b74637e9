#pragma once

#include <string>

namespace perwatt {

/// A library loaded at run time. It is never unloaded, because vendor libraries start threads.
class SharedLibrary {
 public:
  /// `name` is a path, or a file name for the loader to search for.
  explicit SharedLibrary(const std::string& name);

  explicit operator bool() const { return handle_ != nullptr; }
  /// The loader's message, if the library did not load.
  [[nodiscard]] const std::string& error() const { return error_; }

  /// Returns null if the library lacks the function.
  template <class Signature>
  [[nodiscard]] Signature* function(const char* name) const {
    return reinterpret_cast<Signature*>(symbol(name));
  }

 private:
  [[nodiscard]] void* symbol(const char* name) const;

  void* handle_;
  std::string error_;
};

}  // namespace perwatt
