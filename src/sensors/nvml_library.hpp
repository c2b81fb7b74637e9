#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/host.hpp"
#include "core/probe.hpp"

namespace perwatt::nvml {

using Device = struct OpaqueDevice*;

constexpr const char* library_name = "libnvidia-ml.so.1";

constexpr int success = 0;
constexpr int no_permission = 4;
constexpr int insufficient_size = 7;
constexpr int function_not_found = 13;

constexpr int graphics_clock = 0;
constexpr int memory_clock = 2;
constexpr unsigned long long idle_reason = 0x1;

struct Gpu {
  std::string name;
  Device device = nullptr;
  std::string uuid;
  std::string model;
  /// The address is spelled as in sysfs, and is empty if NVML does not give it.
  std::string pci_address;
  /// It is cut into MIG slices.
  bool is_partitioned = false;
  /// CUDA_VISIBLE_DEVICES gives it to the job, or may.
  bool is_visible = true;
  /// It may do other jobs' work too.
  bool is_shared = false;
  /// CUDA may number the GPUs differently, so it is only possibly visible.
  bool is_doubtful = false;
  /// NVML's status, if it cannot be reached.
  int failure = success;
};

/// NVIDIA's management library, loaded and started.
class Library {
 public:
  [[nodiscard]] static Probe<std::shared_ptr<Library>> open(const Host& host);

  explicit Library(SharedLibrary library) : library_(std::move(library)) {}
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library() { call("nvmlShutdown"); }

  /// Returns NVML's status. Functions are looked up one by one, since each driver lacks some.
  template <class... Arguments>
  int call(const char* name, Arguments... arguments) const {
    auto* function = library_.function<int(Arguments...)>(name);
    return function == nullptr ? function_not_found : function(arguments...);
  }

  /// The value that a function returns through its last argument, if it succeeds.
  template <class Value, class... Arguments>
  [[nodiscard]] std::optional<Value> get(const char* name, Arguments... arguments) const {
    Value value{};
    return call(name, arguments..., &value) == success ? std::optional{value} : std::nullopt;
  }

  /// The bits that say what holds a GPU's clock down.
  [[nodiscard]] unsigned long long clock_reasons(Device device) const;

  [[nodiscard]] std::string error_text(int status) const;

  /// The GPUs that this process may open. A batch system hides the others.
  [[nodiscard]] std::vector<Gpu> gpus(const Job& job) const;

 private:
  SharedLibrary library_;
};

/// Whether `rank` has a GPU that the device cgroup of the job's first rank hides from NVML.
[[nodiscard]] bool has_hidden_gpus(const RankResources& rank, const Job& job);

}  // namespace perwatt::nvml
