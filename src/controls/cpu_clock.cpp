#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>

#include "controls/cpufreq_policy.hpp"
#include "controls/knob.hpp"
#include "core/parse.hpp"
#include "core/registry.hpp"
#include "core/text.hpp"
#include "perwatt/errors.hpp"

namespace perwatt {
namespace {

using cpufreq::Kilohertz;
using cpufreq::Limits;
using cpufreq::Policy;

constexpr Seconds settling_time{0.1};
/// Drivers round a limit to their own steps.
constexpr double rounding_tolerance = 0.01;

Kilohertz to_kilohertz(double megahertz) { return std::llround(megahertz * 1000); }
double to_megahertz(Kilohertz clock) { return static_cast<double>(clock) / 1000; }

std::string clock_text(Kilohertz clock) {
  return clock >= 1'000'000 ? fmt::format("{}GHz", static_cast<double>(clock) / 1e6)
                            : fmt::format("{}MHz", to_megahertz(clock));
}

std::string format_clock(double megahertz) { return clock_text(to_kilohertz(megahertz)); }

double parse_clock(std::string_view text) {
  const auto clock = parse_frequency(text);
  if (!clock || clock->value <= 0 || clock->value > 1e12) {
    throw InputError(fmt::format(
        "'{}' is not a value for cpu-clock. Give a number with its unit, as in 2.1GHz or 800MHz.",
        text));
  }
  return clock->value / 1e6;
}

/// The nearest clock that a policy has. The small cores of a mixed processor stop short.
Kilohertz nearest(const Policy& policy, Kilohertz clock) {
  if (policy.steps.empty()) return std::clamp(clock, policy.hardware.min, policy.hardware.max);
  return std::ranges::min(policy.steps, {}, [&](Kilohertz step) { return std::abs(step - clock); });
}

/// In a list of steps, the top one stands for the whole boost range: on Intel it is 1 MHz above
/// the next, and on AMD it lies below the hardware's maximum.
bool allows_boost(const Policy& policy, Kilohertz clock) {
  const auto& steps = policy.steps;
  return steps.size() > 1 && clock == steps[0] &&
         (steps[0] - steps[1] == 1000 || steps[0] < policy.hardware.max);
}

/// Pins the clock by setting each policy's lower and upper limit to it. That works with every
/// driver and governor, and leaves the governor and its preferences alone.
class CpuClock final : public Control {
 public:
  CpuClock(const Host& host, std::vector<Policy> policies)
      : host_(host),
        policies_(std::move(policies)),
        fastest_(std::ranges::max(policies_, {}, [](const Policy& p) { return p.hardware.max; })) {}

  [[nodiscard]] std::string describe() const override {
    return fmt::format("{} on CPUs {} ({})", range_text(),
                       cpus_where([](const Policy&) { return true; }), fastest_.driver);
  }

  [[nodiscard]] std::vector<double> sample_values() const override {
    constexpr Kilohertz round = 100'000;
    constexpr Kilohertz intervals = 5;
    const Kilohertz top = fastest_.hardware.max / round;
    const Kilohertz bottom = (fastest_.hardware.min + round - 1) / round;
    std::vector<double> values;
    for (Kilohertz i = 0; i <= intervals; ++i) {
      const Kilohertz clock = (top - (top - bottom) * i / intervals) * round;
      values.push_back(to_megahertz(nearest(fastest_, clock)));
    }
    values.erase(std::unique(values.begin(), values.end()), values.end());
    return values;
  }

  [[nodiscard]] double current_value() const override {
    return to_megahertz(limits_of(fastest_).max);
  }

  [[nodiscard]] std::vector<std::string> check(double value) const override {
    const Kilohertz clock = to_kilohertz(value);
    const auto lacks_it = [&](const Policy& policy) { return nearest(policy, clock) != clock; };
    if (std::ranges::all_of(policies_, lacks_it)) {
      throw InputError(fmt::format("cpu-clock cannot be {}: these CPUs take {}.", clock_text(clock),
                                   range_text()));
    }
    std::vector<std::string> notes;
    if (const auto others = cpus_where(lacks_it); !others.empty()) {
      notes.push_back(fmt::format("CPUs {} cannot run at {}, and get the nearest clock they have.",
                                  others, clock_text(clock)));
    }
    if (allows_boost(fastest_, clock)) {
      notes.push_back(fmt::format("{} is the top step of {}, at which the CPUs may boost higher.",
                                  clock_text(clock), fastest_.driver));
    }
    return notes;
  }

  [[nodiscard]] std::vector<SavedState> save() const override {
    std::vector<SavedState> saved;
    for (const Policy& policy : policies_) {
      const Limits limits = limits_of(policy);
      saved.push_back({.knob = "cpu-clock",
                       .device = policy.folder.filename(),
                       .values = {{"min_khz", limits.min}, {"max_khz", limits.max}}});
    }
    return saved;
  }

  void apply(double value) override {
    for (const Policy& policy : policies_) {
      cpufreq::write_limits(host_, policy.folder, pinned(policy, value));
    }
    const Seconds deadline = now() + settling_time;
    for (const Policy& policy : policies_) {
      cpufreq::await_limits(policy.folder, pinned(policy, value), deadline);
    }
  }

  [[nodiscard]] std::optional<std::string> mismatch(double value) const override {
    std::optional<Limits> example;
    const auto differing = cpus_where([&](const Policy& policy) {
      const Kilohertz wanted = pinned(policy, value).max;
      const Limits found = cpufreq::read_limits(policy.folder).value_or(Limits{wanted, wanted});
      const Kilohertz error = std::max(std::abs(found.min - wanted), std::abs(found.max - wanted));
      if (to_megahertz(error) <= rounding_tolerance * to_megahertz(wanted)) return false;
      if (!example) example = found;
      return true;
    });
    if (!example) return std::nullopt;
    const std::string lowest =
        example->min == example->max ? "" : clock_text(example->min) + " to ";
    return fmt::format("cpu-clock read {}{} on CPUs {}, not {}", lowest, clock_text(example->max),
                       differing, format_clock(value));
  }

 private:
  static Limits pinned(const Policy& policy, double value) {
    const Kilohertz clock = nearest(policy, to_kilohertz(value));
    return {clock, clock};
  }

  static Limits limits_of(const Policy& policy) {
    const auto limits = cpufreq::read_limits(policy.folder);
    if (!limits) throw Error(fmt::format("Cannot read the limits in {}.", policy.folder.string()));
    return *limits;
  }

  template <class Test>
  [[nodiscard]] std::string cpus_where(Test test) const {
    CpuSet cpus;
    for (const Policy& policy : policies_) {
      if (test(policy)) cpus.insert(policy.cpus.begin(), policy.cpus.end());
    }
    return format_cpu_set(cpus);
  }

  [[nodiscard]] std::string range_text() const {
    if (fastest_.steps.empty()) {
      return clock_text(fastest_.hardware.min) + " to " + clock_text(fastest_.hardware.max);
    }
    std::vector<std::string> steps(fastest_.steps.size());
    std::ranges::transform(fastest_.steps, steps.begin(), clock_text);
    return join(steps, ", ");
  }

  const Host& host_;
  std::vector<Policy> policies_;
  Policy fastest_;
};

Unavailable why_no_policy(const Host& host) {
  if (host.is_virtual_machine()) {
    return {"This virtual machine has no control over its CPU clock (cpufreq).",
            "There is no remedy from inside it: use a bare-metal node."};
  }
  return {"No cpufreq driver controls the clock of these CPUs.",
          "Give power management to the operating system in the firmware set-up (often called OS "
          "control or OS DBPM), and reboot."};
}

std::optional<Unavailable> why_unwritable(const Policy& policy) {
  for (const char* file : {"scaling_min_freq", "scaling_max_freq"}) {
    if (::eaccess((policy.folder / file).c_str(), W_OK) == 0) continue;
    if (errno == EROFS) {
      return Unavailable{"/sys is mounted read-only, as in most containers.",
                         "Run perwatt outside the container."};
    }
    return Unavailable{
        "Permission denied: only root may set the CPU clock.",
        "Run perwatt with sudo. Or an administrator can allow it until the next boot with: sudo "
        "chown $USER /sys/devices/system/cpu/cpufreq/policy*/scaling_m??_freq"};
  }
  return std::nullopt;
}

Probe<std::unique_ptr<Control>> open_clock(const Host& host, Reach reach) {
  const CpuSet ours = reach == Reach::whole_node ? host.online_cpus() : host.job_cpus();
  std::vector<Policy> policies = cpufreq::online_policies(host);
  std::erase_if(policies, [&](const Policy& p) { return intersection(p.cpus, ours).empty(); });
  if (policies.empty()) return why_no_policy(host);
  CpuSet neighbours;
  for (const Policy& policy : policies) {
    if (const auto why = why_unwritable(policy)) return *why;
    neighbours.merge(difference(policy.clock_domain, ours));
  }
  if (!neighbours.empty()) {
    return Unavailable{fmt::format("This job's CPUs share their clock with CPUs {}, which are not "
                                   "the job's.",
                                   format_cpu_set(neighbours)),
                       "Add those to the job or, if the node is yours alone, pass --whole-node."};
  }
  return std::make_unique<CpuClock>(host, std::move(policies));
}

void restore_clock(const Host& host, const SavedState& saved) {
  if (!saved.device.starts_with("policy") || !parse_integer(saved.device.substr(6)) ||
      !saved.values.contains("min_khz") || !saved.values.contains("max_khz")) {
    throw Error(fmt::format("The entry for '{}' is damaged.", saved.device));
  }
  const Path folder = cpufreq::policy_folder(host, saved.device);
  const Limits found{saved.values.at("min_khz"), saved.values.at("max_khz")};
  try {
    cpufreq::write_limits(host, folder, found);
  } catch (const Error&) {
    // A file that refuses writes may never have changed.
    if (!cpufreq::await_limits(folder, found, now() + Seconds{0.005})) throw;
  }
  // The next perwatt must not read our values as the originals. A thermal limit may keep the old
  // ones from showing, and the request is in place all the same.
  cpufreq::await_limits(folder, found, now() + Seconds{0.02});
}

const Registration<Knob> registration{{.name = "cpu-clock",
                                       .parse = parse_clock,
                                       .format = format_clock,
                                       .open = open_clock,
                                       .restore = restore_clock}};

}  // namespace
}  // namespace perwatt
