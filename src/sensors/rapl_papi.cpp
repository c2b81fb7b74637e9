#include <fmt/format.h>

#include <cmath>
#include <vector>

#include "core/registry.hpp"
#include "sensors/sensor.hpp"

namespace perwatt {
namespace {

constexpr int papi_ok = 0;
constexpr int max_packages = 64;

/// PAPI insists on its own version number, so each in turn is offered.
bool start_library(const SharedLibrary& papi) {
  auto* initialize = papi.function<int(int)>("PAPI_library_init");
  for (int major = 9; major >= 5 && initialize != nullptr; --major) {
    for (int minor = 7; minor >= 0; --minor) {
      const int version = major << 24 | minor << 16;
      if (initialize(version) == version) return true;
    }
  }
  return false;
}

SharedLibrary load(const Host& host) {
  for (const char* suffix : {".7.2", ".7.1", ".7.0", ".6.0", ".5.7"}) {
    if (auto papi = host.open_vendor_library(std::string{"libpapi.so"} + suffix)) return papi;
  }
  return host.open_vendor_library("libpapi.so");
}

// Only PAPI's rapl component is used. Its powercap one reads the same files as we do, and loses
// wraps.
std::vector<SensorInfo> add_events(const ProbeContext& context, const SharedLibrary& papi,
                                   int event_set) {
  auto* add_event = papi.function<int(int, const char*)>("PAPI_add_named_event");
  std::vector<SensorInfo> added;
  for (int package = 0; package < max_packages; ++package) {
    const auto add = [&](const char* event, const char* suffix, Part part) {
      const auto name = fmt::format("rapl:::{}_ENERGY:PACKAGE{}", event, package);
      if (add_event(event_set, name.c_str()) != papi_ok) return false;
      added.push_back(
          context.on_package(fmt::format("papi/package-{}{}", package, suffix), part, package));
      return true;
    };
    if (!add("PACKAGE", "", Part::package)) break;
    add("DRAM", "/dram", Part::dram);
  }
  return added;
}

/// Older versions count from PAPI_start modulo the register's range, which they do not tell. It is
/// a power of two of joules, and the last reading before a wrap lies just below it.
class Unwrapper {
 public:
  Joules operator()(Joules reading) {
    if (reading < last_) wrapped_ += Joules{std::exp2(std::ceil(std::log2(last_.value)))};
    last_ = reading;
    return wrapped_ + reading;
  }

 private:
  Joules last_;
  Joules wrapped_;
};

void probe_papi(const ProbeContext& context) {
  const SharedLibrary papi = load(context.host);
  if (!papi) {
    return context.add_absence("papi", "PAPI is not installed.",
                               "It helps only where a site has given it a right that "
                               "perwatt lacks; then load its module.");
  }
  int event_set = -1;
  const bool has_set = start_library(papi) &&
                       papi.function<int(int*)>("PAPI_create_eventset")(&event_set) == papi_ok;
  const auto events = has_set ? add_events(context, papi, event_set) : std::vector<SensorInfo>{};
  if (events.empty() || papi.function<int(int)>("PAPI_start")(event_set) != papi_ok) {
    return context.add_absence("papi", "PAPI offers no RAPL events here.",
                               "papi_component_avail says why its rapl component is off.");
  }
  auto* read_all = papi.function<int(int, long long*)>("PAPI_read");
  for (std::size_t i = 0; i < events.size(); ++i) {
    const auto read = [read_all, event_set, i, count = events.size(),
                       unwrap = Unwrapper{}]() mutable {
      std::vector<long long> nanojoules(count);
      if (read_all(event_set, nanojoules.data()) != papi_ok) return Reading{};
      return Reading{.counter = unwrap(Joules{static_cast<double>(nanojoules[i]) * 1e-9})};
    };
    context.found.sensors.push_back({events[i], read});
  }
}

const Registration<SensorSource> rapl_papi_source{
    {.name = "papi", .rank = 13, .is_cpu_fallback = true, .probe = probe_papi}};

}  // namespace
}  // namespace perwatt
