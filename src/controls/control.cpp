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

std::optional<Unavailable> why_beyond_job(const std::vector<DeviceControl>& dials) {
  CpuSet foreign;
  for (const DeviceControl& dial : dials) {
    if (dial.is_shared) {
      return Unavailable{fmt::format("It would also affect whoever else uses {}.", dial.label),
                         "If the node is yours alone, pass --whole-node."};
    }
    foreign.insert(dial.foreign_cpus.begin(), dial.foreign_cpus.end());
  }
  if (foreign.empty()) return std::nullopt;
  return Unavailable{fmt::format("It would also affect CPUs {}, which are not the job's.",
                                 format_cpu_set(foreign)),
                     "Add those to the job or, if the node is yours alone, pass --whole-node."};
}

/// Where the batch system does not say which devices are the job's, none is known to be.
std::optional<Unavailable> why_owner_is_unknown(const std::string& knob, const Job& job) {
  const bool is_of_gpu = knob.starts_with("gpu-");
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
    most = std::max(most, by_source[sensor.source / Path{sensor.name}.parent_path()] +=
                          sensor.energy.value_or(Joules{0}));
  }
  return most;
}

bool takes(const DeviceControl& dial, double value) {
  return std::abs(Control::nearest(dial, value) - value) < 1e-6;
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
  Control control{*Registration<Knob>::find(name),
                  std::get<std::vector<DeviceControl>>(std::move(found))};
  control.needs_helper_ = true;
  return control;
}

Probe<Control> Control::open_directly(const std::string& name, const Host& host) {
  std::vector<DeviceControl> dials;
  for (const Knob& knob : Registration<Knob>::all()) {
    if (knob.name != name) continue;
    auto found = knob.find(host);
    if (const auto* why = std::get_if<Unavailable>(&found)) return *why;
    std::ranges::move(std::get<std::vector<DeviceControl>>(found), std::back_inserter(dials));
  }
  const Knob& knob = *Registration<Knob>::find(name);
  if (dials.empty()) return knob.why_absent(host);
  if (auto why = why_beyond_job(dials)) return *why;
  if (auto why = why_owner_is_unknown(name, host.job())) return *why;
  if (host.is_read_only()) {
    return Unavailable{"PERWATT_READ_ONLY forbids every change to the hardware.",
                       "Unset it, if this machine is yours to change."};
  }
  if (const auto folder = journal_folder(host); std::holds_alternative<Unavailable>(folder)) {
    return std::get<Unavailable>(folder);
  }
  return Control{knob, std::move(dials)};
}

const DeviceControl& Control::widest() const {
  return *std::ranges::max_element(dials_, {},
                                   [](const DeviceControl& dial) { return dial.range.highest; });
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
  for (const DeviceControl& dial : dials_) {
    if (!test(dial)) continue;
    cpus.insert(dial.cpus.begin(), dial.cpus.end());
    if (dial.cpus.empty()) labels.push_back(dial.label);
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
  for (DeviceControl& dial : dials_) {
    const Span span = allowed(dial);
    const auto is_outside = [&](double step) { return step < span.lowest || step > span.highest; };
    if (std::erase_if(dial.steps, is_outside) > 0 && dial.steps.empty()) return false;
    dial.range = {std::max(dial.range.lowest, span.lowest),
                  std::min(dial.range.highest, span.highest)};
    if (dial.range.lowest > dial.range.highest) return false;
    if (dial.highest_with_boost > span.highest) dial.highest_with_boost = span.highest;
  }
  return true;
}

double Control::nearest(const DeviceControl& dial, double value) {
  if (dial.steps.empty())
    return std::clamp(value, std::min(dial.range.lowest, dial.range.highest), dial.range.highest);
  return std::ranges::min(dial.steps, {}, [&](double step) { return std::abs(step - value); });
}

std::string Control::fingerprint() const {
  return widest().driver + ", " + span_text(widest().range);
}

// A cap's range may start at nothing, and end far above what the site allows.
std::vector<double> Control::sample_values(int count) const {
  const int intervals = count - 1;
  const DeviceControl& dial = widest();
  if (!dial.steps.empty() && std::ssize(dial.steps) <= count) return dial.steps;
  const double round = knob_.unit->round;
  const bool is_cap = knob_.unit == &watts;
  const double top = std::floor(
      (is_cap ? std::min(current_value(), dial.range.highest) : dial.range.highest) / round);
  const double bottom =
      std::ceil(std::max(dial.range.lowest, is_cap ? top * round / 3 : 0) / round);
  std::vector<double> values;
  for (int i = 0; i <= intervals; ++i) {
    values.push_back(nearest(dial, std::round(top - (top - bottom) * i / intervals) * round));
  }
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

double Control::current_value() const {
  return widest().read_back().value_or(widest().range).highest;
}

void Control::allow_with_boost(double value) {
  for (DeviceControl& dial : dials_) {
    dial.range.highest =
        std::max(dial.range.highest, std::min(value, dial.highest_with_boost.value_or(0)));
  }
}

std::vector<std::string> Control::check(double value) const {
  const std::string text = knob_.unit->format(value);
  const auto lacks_it = [&](const DeviceControl& dial) { return !takes(dial, value); };
  if (knob_.takes_only_explicit_values ? std::ranges::any_of(dials_, lacks_it)
                                       : std::ranges::all_of(dials_, lacks_it)) {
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
  const auto differing = devices_where([&](const DeviceControl& dial) {
    const double wanted = nearest(dial, value);
    const Span found = dial.read_back().value_or(Span{wanted, wanted});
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

// A cap holds on average, so a device may be ahead by what it may draw in one averaging time.
std::optional<std::string> Control::overdraft(double value, const Measurement& run) const {
  for (const DeviceControl& dial : dials_) {
    const Joules drawn = energy_of(dial.capped_sensor, run);
    const double allowed = nearest(dial, value) * (run.time + dial.averaging_time).value;
    if (drawn.value <= allowed * (1 + metering_tolerance)) continue;
    return fmt::format("{} was set to {}, but {} drew {:.0f} W, so the cap did not hold.",
                       knob_.name, knob_.unit->format(value), dial.capped_sensor,
                       drawn.value / run.time.value);
  }
  return std::nullopt;
}

bool Control::pins_clock_at(double value) const {
  return knob_.unit == &megahertz && std::ranges::all_of(dials_, [&](const DeviceControl& dial) {
           return takes(dial, value) && dial.boost_step != value;
         });
}

}  // namespace perwatt
