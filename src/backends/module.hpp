#pragma once

#include <string>

/// The one symbol that a module exports: `extern "C" Module* PERWATT_MODULE_ENTRY()`. Its number
/// rises with any change to an interface that crosses it, so that a stale module is refused.
#define PERWATT_MODULE_ENTRY perwatt_module_3

/// Defines that entry. The object is never destroyed, since the runtime beneath it may go first.
#define PERWATT_MODULE(...)                                                                     \
  extern "C" __attribute__((visibility("default"))) ::perwatt::Module* PERWATT_MODULE_ENTRY() { \
    static auto* const instance = new __VA_ARGS__;                                              \
    return instance;                                                                            \
  }

namespace perwatt {

/// Code that needs a compiler or a runtime of its own, and is loaded on demand. Other compilers
/// build it, so it uses the standard library alone, and throws std::runtime_error.
class Module {
 public:
  virtual ~Module() = default;
};

struct Device {
  std::string name;
  bool is_gpu = false;
  /// CUDA and HIP fill in the device's number in this process and its PCI address.
  int index = 0;
  int bus = 0;
};

struct DeviceRequest {
  /// Ranks on one node take its GPUs in turn.
  int rank_on_node = 0;
  /// A back end that runs on the CPU uses this many threads; 0 leaves it to the runtime.
  int threads = 0;
};

class DeviceModule : public Module {
 public:
  /// Selects the device for the calling thread. Throws if there is none.
  virtual Device open(const DeviceRequest& request) = 0;
};

}  // namespace perwatt
