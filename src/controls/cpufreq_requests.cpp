#include "controls/cpufreq_requests.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <limits>
#include <thread>

#include "controls/journal.hpp"
#include "controls/site_file.hpp"
#include "core/parse.hpp"
#include "core/registry.hpp"
#include "core/units.hpp"
#include "core/wait.hpp"

namespace perwatt::cpufreq {
namespace {

using Kilohertz = std::int64_t;

/// The kernel's own values for a request that nobody has made.
constexpr Kilohertz no_minimum = 0;
constexpr Kilohertz no_maximum = std::numeric_limits<std::int32_t>::max();

/// The values of a SavedState. A request is missing until it is known.
constexpr const char* min_shown = "min_khz";
constexpr const char* max_shown = "max_khz";
constexpr const char* min_request = "requested_min_khz";
constexpr const char* max_request = "requested_max_khz";
/// This key is present if the maximum shown was below the hardware's top clock.
constexpr const char* below_top = "is_below_top";

/// The kernel applies a request from a work queue, which usually takes some microseconds.
constexpr Seconds usual_delay{0.005};
constexpr Seconds longest_delay{0.5};
constexpr Seconds poll_period{0.0002};

Kilohertz in_kilohertz(double clock_mhz) { return std::llround(clock_mhz * 1000); }

std::string clock_text(Kilohertz clock) {
  return megahertz.format(static_cast<double>(clock) / 1000);
}

/// The limit files of one policy.
class Requests {
 public:
  Requests(const Host& host, const std::string& policy)
      : host_(host), folder_(policy_folder(host, policy)) {}

  [[nodiscard]] Kilohertz shown_min() const { return read_setting(folder_ / "scaling_min_freq"); }
  [[nodiscard]] Kilohertz shown_max() const { return read_setting(folder_ / "scaling_max_freq"); }
  [[nodiscard]] Kilohertz lowest() const { return read_setting(folder_ / "cpuinfo_min_freq"); }

  [[nodiscard]] std::optional<Kilohertz> read(const char* file) const {
    return read_integer(folder_ / file);
  }

  [[nodiscard]] bool has_driver(const char* name) const {
    return read_text(folder_ / "scaling_driver") == name;
  }

  void request_min(Kilohertz value) const { request("scaling_min_freq", value); }
  void request_max(Kilohertz value) const { request("scaling_max_freq", value); }

  /// Requests `max`, and returns once the files show the effect of all requests so far. A limit
  /// that does not move cannot be told from one that has not moved yet. So the maximum first drops
  /// to the lowest clock, and from there it must rise.
  void settle_at(Kilohertz max) const {
    const Kilohertz floor = lowest();
    try {
      request_max(floor);
      wait_until([&] { return shown_max() <= floor; }, longest_delay, poll_period);
    } catch (const WriteError& error) {
      // Before Linux 5.4 a maximum below the minimum was refused, but there was no delay either.
      if (error.error_number != EINVAL) throw;
    }
    request_max(max);
    if (max > floor) wait_until([&] { return shown_max() > floor; }, longest_delay, poll_period);
  }

 private:
  void request(const char* file, Kilohertz value) const {
    host_.write_setting(folder_ / file, std::to_string(value));
  }

  const Host& host_;
  Path folder_;
};

std::optional<std::int64_t> intel_switch(const Host& host, const char* name) {
  return read_integer(host.path("/sys/devices/system/cpu/intel_pstate") / name);
}

/// intel_pstate rounds its percentages to whole steps of the clock.
constexpr int percent_tolerance = 5;

/// Whether one of intel_pstate's own switches accounts for a limit this low. Not every policy
/// states its base clock.
bool is_drivers_cap(const Host& host, const Requests& requests, Kilohertz limit) {
  const Kilohertz highest = requests.read("cpuinfo_max_freq").value_or(0);
  const auto percent = intel_switch(host, "max_perf_pct").value_or(100);
  if (percent < 100 && limit >= highest * (percent - percent_tolerance) / 100) return true;
  return intel_switch(host, "no_turbo") == 1 &&
         limit >= std::min(highest, requests.read("base_frequency").value_or(0));
}

/// Whether min_perf_pct accounts for a minimum this high. It shows only in the passive mode.
bool is_drivers_floor(const Host& host, const Requests& requests, Kilohertz limit) {
  const Kilohertz highest = requests.read("cpuinfo_max_freq").value_or(0);
  const auto percent = intel_switch(host, "min_perf_pct").value_or(0);
  return requests.has_driver("intel_cpufreq") &&
         limit <= highest * (percent + percent_tolerance) / 100;
}

/// Either both limits were set to the driver's cap, or only a minimum at or above it. No write can
/// tell which, and the two differ once the cap is lifted.
bool is_pinned_at_cap(const Host& host, const Requests& requests, Kilohertz min, Kilohertz max) {
  return min == max && is_drivers_cap(host, requests, max) &&
         !is_drivers_floor(host, requests, min);
}

/// Whether perwatt itself has made the policy's present requests.
bool is_set_by_perwatt(const Host& host, const Policy& policy) {
  return std::ranges::count(journaled_states(host, policy.name), "cpu-clock", &SavedState::kind) >
         0;
}

bool is_cooling_cpus(const Host& host) {
  return std::ranges::any_of(list_folder(host.path("/sys/class/thermal"), "cooling_device"),
                             [](const Path& device) {
                               const std::string type = read_text(device / "type").value_or("");
                               return (type == "Processor" || type.starts_with("cpufreq")) &&
                                      read_integer(device / "cur_state") > 0;
                             });
}

/// The highest limit that the policy shows when nothing holds it down.
Kilohertz top_of(const Policy& policy) {
  return in_kilohertz(policy.steps.empty() ? policy.hardware.highest : policy.steps[0]);
}

/// What is known, without a write, to hold a policy at the limit that it shows.
const char* known_limiter(const Policy& policy, Kilohertz shown_max, bool is_hot) {
  if (shown_max >= top_of(policy)) return nullptr;
  if (is_hot) return "Heat";
  const auto firmware = read_integer(policy.folder / "bios_limit");
  return firmware && *firmware <= shown_max ? "The firmware" : nullptr;
}

std::optional<Bounds> declared_limits(const Host& host) {
  const auto declared = read_site_file(host).declared;
  const auto found = declared.find("cpu-clock");
  return found == declared.end() ? std::nullopt : std::optional{found->second};
}

Unavailable hidden_by(const char* limiter, Kilohertz shown_max) {
  return {fmt::format("{} holds the CPUs at {}. That hides their own limits, which perwatt could "
                      "not put back.",
                      limiter, clock_text(shown_max)),
          fmt::format("Try again once it has passed. If it lasts, an administrator can declare the "
                      "limits in {}.",
                      site_file_path)};
}

bool is_pinned(const SavedState& saved) {
  return saved.values.at(min_shown) == saved.values.at(max_shown);
}

/// Whether the upper limit that the policy showed was neither its request nor the hardware's top.
bool was_held_down(const SavedState& saved) {
  return saved.values.at(max_request) > saved.values.at(max_shown) &&
         saved.values.contains(below_top);
}

/// A policy that is held down to its minimum shows that limit as the minimum, whatever was
/// requested.
bool is_min_hidden(const SavedState& saved) {
  return !saved.values.contains(min_request) && is_pinned(saved) && was_held_down(saved);
}

/// Fills in the upper request where the limit shown tells only that it is no lower.
void assume_max(const Host& host, const Requests& requests, SavedState& saved) {
  const Kilohertz shown = saved.values.at(max_shown);
  const auto declared = declared_limits(host);
  const Kilohertz declared_min = in_kilohertz(declared.value_or(Bounds{}).lowest.value_or(0));
  const Kilohertz declared_max = in_kilohertz(declared.value_or(Bounds{}).highest.value_or(0));
  if (is_pinned_at_cap(host, requests, saved.values.at(min_shown), shown) && declared_min < shown) {
    saved.values[max_request] = shown;  // The site's minimum is lower, so someone has pinned it.
    return;
  }
  saved.values[max_request] = no_maximum;
  const bool is_capped = is_drivers_cap(host, requests, shown);
  const bool is_held = is_capped || was_held_down(saved);
  if (declared_max > shown || (declared_max > 0 && is_held))
    saved.values[max_request] = std::max(declared_max, shown);
  if (is_pinned(saved) && (declared ? is_held : is_capped))
    saved.values.emplace(min_request, declared_min);
}

/// If the limit moves when the request is lifted, it was the request.
void probe_max(const Host& host, const Requests& requests, SavedState& saved) {
  const Kilohertz shown = saved.values.at(max_shown);
  requests.settle_at(no_maximum);
  if (requests.shown_max() == shown) {
    assume_max(host, requests, saved);
  } else {
    saved.values[max_request] = shown;
  }
  if (saved.values[max_request] != no_maximum) requests.settle_at(saved.values[max_request]);
}

void probe_min(const Requests& requests, SavedState& saved) {
  const Kilohertz shown = saved.values.at(min_shown);
  requests.request_min(no_minimum);
  requests.settle_at(saved.values.at(max_request));
  const bool has_moved = requests.shown_min() != shown;
  saved.values[min_request] = has_moved ? shown : no_minimum;
  if (!has_moved) return;
  requests.request_min(shown);
  wait_until([&] { return requests.shown_min() == shown; }, longest_delay, poll_period);
}

/// Finds both requests, except for a hidden minimum, which it leaves untouched.
void probe(const Host& host, const Requests& requests, SavedState& saved) {
  if (!saved.values.contains(max_request)) probe_max(host, requests, saved);
  if (!saved.values.contains(min_request) && !is_min_hidden(saved)) probe_min(requests, saved);
}

void write_back(const Requests& requests, const LimitFiles& files, const SavedState& saved) {
  const Kilohertz shown_min = saved.values.at(min_shown);
  const Kilohertz shown_max = saved.values.at(max_shown);
  const auto shows_as_found = [&] {
    return requests.shown_min() == shown_min && requests.shown_max() == shown_max;
  };
  try {
    files.write(saved.values.at(min_request), saved.values.at(max_request));
  } catch (const WriteError&) {
    // A file that refuses writes may never have changed. An early reading would prove nothing.
    std::this_thread::sleep_for(std::chrono::duration<double>{4 * usual_delay.value});
    if (!shows_as_found() || was_held_down(saved)) throw;
  }
  // The next perwatt must not take our values for the originals.
  if (wait_until(shows_as_found, usual_delay, poll_period)) return;
  if (requests.shown_min() == no_minimum || requests.shown_max() == no_maximum) {
    files.write(shown_min, shown_max);  // These files show the requests themselves.
  } else {
    requests.settle_at(saved.values.at(max_request));
  }
}

void restore_requests(const Host& host, const SavedState& journaled) {
  require_online(host, device_name(journaled));
  const Requests requests{host, journaled.device};
  SavedState saved = journaled;
  probe(host, requests, saved);  // The run may have died while it probed.
  if (is_min_hidden(saved)) {
    requests.settle_at(saved.values.at(max_request));
  } else {
    write_back(requests, limits_of(host, saved.device), saved);
  }
}

const Registration<Restorer> cpufreq_requests_restorer{{"cpu-clock", restore_requests}};

}  // namespace

std::optional<Unavailable> why_requests_are_hidden(const Host& host,
                                                   const std::vector<Policy>& policies) {
  const bool is_hot = is_cooling_cpus(host);
  for (const Policy& policy : policies) {
    const Requests requests{host, policy.name};
    const Kilohertz shown = requests.shown_max();
    const char* limiter = known_limiter(policy, shown, is_hot);
    if (is_pinned_at_cap(host, requests, requests.shown_min(), shown) &&
        !is_set_by_perwatt(host, policy))
      limiter = "With their minimum at least as high, no_turbo or max_perf_pct";
    if (limiter != nullptr && !declared_limits(host)) return hidden_by(limiter, shown);
  }
  return std::nullopt;
}

SavedState save_requests(const Host& host, const Policy& policy) {
  const Requests requests{host, policy.name};
  const Kilohertz min = requests.shown_min();
  const Kilohertz max = requests.shown_max();
  SavedState saved{"cpu-clock", policy.name, {{min_shown, min}, {max_shown, max}}};
  if (max < top_of(policy)) saved.values[below_top] = 1;
  // Where nothing is requested, amd-pstate may choose a minimum above the lowest clock.
  const bool has_own_default = requests.read("amd_pstate_lowest_nonlinear_freq").has_value();
  if (min <= requests.lowest() && !has_own_default) saved.values[min_request] = no_minimum;
  if (max >= in_kilohertz(policy.hardware.highest)) assume_max(host, requests, saved);
  return saved;
}

std::optional<std::string> notice_of_hidden_limit(const Host& host,
                                                  const std::vector<Policy>& policies) {
  for (const Policy& policy : policies) {
    // Switching boost off lowers the top of the range, but not that of a list of steps.
    const bool lacks_boost = policy.steps.empty() && is_boost_off(host, policy);
    const bool is_limited = lacks_boost || Requests{host, policy.name}.shown_max() < top_of(policy);
    if (!is_limited || declared_limits(host) || is_set_by_perwatt(host, policy)) continue;
    return fmt::format(
        "The CPUs are held below their top clock{}. If a higher limit of the site's is hidden "
        "beneath that, this run lifts it for good. An administrator can declare the limits in {}.",
        lacks_boost ? ", since boost is off" : " by a limit that will stay", site_file_path);
  }
  return std::nullopt;
}

void probe_requests(const Host& host, std::vector<SavedState>& states) {
  for (SavedState& saved : states) {
    if (saved.kind != "cpu-clock") continue;
    const Requests requests{host, saved.device};
    // A limit that has passed since it was saved was no request, and may have hidden the minimum.
    if (requests.shown_max() > saved.values.at(max_shown)) {
      saved.values[max_shown] = requests.shown_max();
      saved.values[min_shown] = requests.shown_min();
    }
    probe(host, requests, saved);
    if (!is_min_hidden(saved)) continue;
    throw Error(hidden_by("Heat or the firmware", saved.values.at(max_shown)).text() +
                " To find that out, perwatt has lifted any higher limit of the site's.");
  }
}

void renew_upper_request(const Host& host, const SavedState& saved) {
  const Kilohertz max = saved.values.at(max_request);
  if (max != no_maximum) Requests{host, saved.device}.request_max(max);
}

}  // namespace perwatt::cpufreq
