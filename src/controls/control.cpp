#include "controls/control.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "controls/helper_client.hpp"
#include "controls/journal.hpp"
#include "controls/site_file.hpp"
#include "core/registry.hpp"
#include "core/text.hpp"

namespace perwatt {
namespace {

/// Drivers round a limit to their own steps.
constexpr double rounding_tolerance = 0.01;
constexpr double metering_tolerance = 0.05;
constexpr std::size_t longest_list = 8;

std::optional<Unavailable> why_beyond_job(const std::vector<DeviceControl>& devices) {
  CpuSet foreign;
  for (const DeviceControl& device : devices) {
    if (device.is_shared) {
      return Unavailable{fmt::format("It would also affect whoever else uses {}.", device.label),
                         "If the node is yours alone, pass --whole-node."};
    }
    foreign.insert(device.foreign_cpus.begin(), device.foreign_cpus.end());
  }
  if (foreign.empty()) return std::nullopt;
  return Unavailable{fmt::format("It would also affect CPUs {}, which are not the job's.",
                                 format_cpu_set(foreign)),
                     "Add those to the job or, if the node is yours alone, pass --whole-node."};
}

/// Refuses a knob on a shared node where nothing says which devices are the job's.
std::optional<Unavailable> why_owner_is_unknown(const Knob& knob, const Job& job) {
  const bool is_of_gpu = knob.device == KnobDevice::gpu;
  if (is_of_gpu ? !job.may_share_gpus : !job.is_unconfined) return std::nullopt;
  return Unavailable{
      fmt::format("The job has a part of the node, and nothing says which {} are its own.",
                  is_of_gpu ? "GPUs" : "CPUs"),
      "Ask for the node with --exclusive or, if it is yours alone, pass --whole-node."};
}

/// The most that any one source has metered for this package, with its dies added up.
Joules energy_of(const std::string& package, const Measurement& run) {
  std::map<Path, Joules> by_source;
  Joules most{0};
  for (const SensorResult& sensor : run.sensors) {
    const std::string name = Path{sensor.name}.filename();
    if (package.empty() || (name != package && !name.starts_with(package + "-die-"))) continue;
    Joules& sum = by_source[sensor.source / Path{sensor.name}.parent_path()];
    sum += sensor.energy.value_or(Joules{0});
    most = std::max(most, sum);
  }
  return most;
}

bool takes(const DeviceControl& device, double value) {
  return std::abs(Control::nearest(device, value) - value) < 1e-6;
}

}  // namespace

Probe<Control> Control::open(const std::string& name, const Host& host) {
  auto direct = open_directly(name, host);
  auto* why = std::get_if<Unavailable>(&direct);
  if (why == nullptr || (!is_for_want_of_root(*why) && why->grants.empty())) return direct;
  HelperClient* helper = HelperClient::for_host(host);
  if (helper == nullptr) {
    why->remedy += "\n" + sudoers_advice();
    return direct;
  }
  auto found = helper->find(name, host.job());
  if (const auto* refusal = std::get_if<Unavailable>(&found)) return *refusal;
  Control control{*find_knob(name), std::get<std::vector<DeviceControl>>(std::move(found))};
  control.needs_helper_ = true;
  return control;
}

Probe<Control> Control::open_directly(const std::string& name, const Host& host) {
  std::vector<DeviceControl> devices;
  for (const KnobDriver& driver : Registration<KnobDriver>::all()) {
    if (driver.name != name) continue;
    auto found = driver.find(host);
    if (const auto* why = std::get_if<Unavailable>(&found)) return *why;
    std::ranges::move(std::get<std::vector<DeviceControl>>(found), std::back_inserter(devices));
  }
  const Knob& knob = *find_knob(name);
  if (devices.empty()) return knob.why_absent(host);
  if (auto why = why_beyond_job(devices)) return *why;
  if (auto why = why_owner_is_unknown(knob, host.job())) return *why;
  if (host.is_read_only()) {
    return Unavailable{"PERWATT_READ_ONLY forbids every change to the hardware.",
                       "Unset it, if this machine is yours to change."};
  }
  if (const auto folder = journal_folder(host); std::holds_alternative<Unavailable>(folder)) {
    return std::get<Unavailable>(folder);
  }
  return Control{knob, std::move(devices)};
}

const DeviceControl& Control::widest() const {
  return *std::ranges::max_element(
      devices_, {}, [](const DeviceControl& device) { return device.range.highest; });
}

std::string Control::span_text(Span span) const {
  const auto format = knob_.unit->format;
  return (span.lowest == span.highest ? "" : format(span.lowest) + " to ") + format(span.highest);
}

std::string Control::choices(double near) const {
  const auto& steps = widest().steps;
  if (steps.empty()) return span_text(widest().range);
  std::vector<std::string> texts(steps.size());
  std::ranges::transform(steps, texts.begin(), knob_.unit->format);
  if (steps.size() <= longest_list) return join(texts, ", ");
  return fmt::format("{} in {} steps, such as {}", span_text({steps.back(), steps.front()}),
                     steps.size(), knob_.unit->format(nearest(widest(), near)));
}

std::string Control::devices_where(const std::function<bool(const DeviceControl&)>& test) const {
  CpuSet cpus;
  std::vector<std::string> labels;
  for (const DeviceControl& device : devices_) {
    if (!test(device)) continue;
    cpus.insert(device.cpus.begin(), device.cpus.end());
    if (device.cpus.empty()) labels.push_back(device.label);
  }
  if (!cpus.empty()) labels.push_back("CPUs " + format_cpu_set(cpus));
  return join(labels, ", ");
}

std::string Control::describe() const {
  return fmt::format("{} on {} ({}{})",
                     choices((widest().range.lowest + widest().range.highest) / 2),
                     devices_where([](const DeviceControl&) { return true; }), widest().driver,
                     needs_helper_ ? ", through the helper" : "");
}

bool Control::restrict_to(const std::function<Span(const DeviceControl&)>& allowed) {
  for (DeviceControl& device : devices_) {
    const Span span = allowed(device);
    const auto is_outside = [&](double step) { return step < span.lowest || step > span.highest; };
    if (std::erase_if(device.steps, is_outside) > 0 && device.steps.empty()) return false;
    device.range = {std::max(device.range.lowest, span.lowest),
                    std::min(device.range.highest, span.highest)};
    if (device.range.lowest > device.range.highest) return false;
    if (device.highest_with_boost > span.highest) device.highest_with_boost = span.highest;
  }
  return true;
}

double Control::nearest(const DeviceControl& device, double value) {
  if (device.steps.empty())
    return std::clamp(value, std::min(device.range.lowest, device.range.highest),
                      device.range.highest);
  return std::ranges::min(device.steps, {}, [&](double step) { return std::abs(step - value); });
}

std::string Control::fingerprint() const {
  return widest().driver + ", " + span_text(widest().range);
}

// A cap's range may start at 0 W and end far above what the site allows, so its values go from the
// present cap down to a third of that.
std::vector<double> Control::sample_values(int count) const {
  const int intervals = count - 1;
  const DeviceControl& device = widest();
  if (!device.steps.empty() && std::ssize(device.steps) <= count) return device.steps;
  const double round = knob_.unit->round;
  const bool is_cap = knob_.effect == Effect::power_cap;
  const double top = std::floor(
      (is_cap ? std::min(current_value(), device.range.highest) : device.range.highest) / round);
  const double bottom =
      std::ceil(std::max(device.range.lowest, is_cap ? top * round / 3 : 0) / round);
  std::vector<double> values;
  for (int i = 0; i <= intervals; ++i) {
    values.push_back(nearest(device, std::round(top - (top - bottom) * i / intervals) * round));
  }
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

double Control::current_value() const {
  return widest().read_back().value_or(widest().range).highest;
}

void Control::allow_with_boost(double value) {
  for (DeviceControl& device : devices_) {
    device.range.highest =
        std::max(device.range.highest, std::min(value, device.highest_with_boost.value_or(0)));
  }
}

std::vector<std::string> Control::check(double value) const {
  const std::string text = knob_.unit->format(value);
  const auto lacks_it = [&](const DeviceControl& device) { return !takes(device, value); };
  if (knob_.takes_only_explicit_values ? std::ranges::any_of(devices_, lacks_it)
                                       : std::ranges::all_of(devices_, lacks_it)) {
    const auto bounds = fmt::format(
        " The helper keeps to the bounds in {}, or else to the limit that "
        "it finds.",
        site_file_path);
    throw InputError(fmt::format("{} cannot be {} on {}. It takes {}.{}", knob_.name, text,
                                 devices_where(lacks_it), choices(value),
                                 needs_helper_ ? bounds : ""));
  }
  std::vector<std::string> notes;
  if (const auto others = devices_where(lacks_it); !others.empty()) {
    notes.push_back(fmt::format("{} cannot be {} on {}, which get the nearest value they have.",
                                knob_.name, text, others));
  }
  if (widest().boost_step == value) {
    notes.push_back(fmt::format("{} is the top step of {}, at which the CPUs may boost higher.",
                                text, widest().driver));
  }
  return notes;
}

std::optional<std::string> Control::mismatch(double value) const {
  std::optional<Span> example;
  const auto differing = devices_where([&](const DeviceControl& device) {
    const double wanted = nearest(device, value);
    const Span found = device.read_back().value_or(Span{wanted, wanted});
    const double error =
        std::max(std::abs(found.lowest - wanted), std::abs(found.highest - wanted));
    if (error <= rounding_tolerance * std::abs(wanted)) return false;
    if (!example) example = found;
    return true;
  });
  if (!example) return std::nullopt;
  return fmt::format("{} read {} on {}, not {}", knob_.name, span_text(*example), differing,
                     knob_.unit->format(value));
}

// A cap limits a moving average, so a device may exceed it by the energy of one averaging window.
std::optional<std::string> Control::cap_violation(double value, const Measurement& run) const {
  for (const DeviceControl& device : devices_) {
    const Joules drawn = energy_of(device.capped_sensor, run);
    const double allowed = nearest(device, value) * (run.time + device.averaging_time).value;
    if (drawn.value <= allowed * (1 + metering_tolerance)) continue;
    return fmt::format("{} was set to {}, but {} drew {:.0f} W, so the cap did not hold.",
                       knob_.name, knob_.unit->format(value), device.capped_sensor,
                       drawn.value / run.time.value);
  }
  return std::nullopt;
}

bool Control::pins_clock_at(double value) const {
  return knob_.unit == &megahertz &&
         std::ranges::all_of(devices_, [&](const DeviceControl& device) {
           return takes(device, value) && device.boost_step != value;
         });
}

}  // namespace perwatt
