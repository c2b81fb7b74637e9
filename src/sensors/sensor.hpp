#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/host.hpp"
#include "core/packages.hpp"
#include "core/probe.hpp"
#include "core/units.hpp"

namespace perwatt {

/// The kinds of hardware that a sensor can meter. containment.cpp says which holds which.
enum class Part {
  package,
  cores,
  integrated_gpu,
  dram,
  gpu,
  gpu_tile,
  module,
  platform,
  node,
  unknown
};

struct SensorInfo {
  /// Unique on this machine.
  std::string name;
  std::string source;
  Part part = Part::unknown;
  /// The package or GPU that it belongs to, spelled alike by every source. Empty if that is not
  /// known, and the sensor then stands for every device of its kind.
  std::string device_id;
  /// The CPU package that it lies on, holds or is attached to, if that is known.
  std::optional<long> package;
  /// How often the hardware refreshes its reading.
  Seconds update_period;
  /// Where the counter wraps to zero, if it does.
  std::optional<Joules> range;
  /// It also meters hardware that is not the job's.
  bool shared = false;
  /// The user asked for it, so it is counted even if it is shared.
  bool is_chosen = false;
  /// Why its source keeps it out of every total.
  std::string excluded_because;
};

/// Neither value is set if the read failed.
struct Reading {
  std::optional<Joules> counter;
  std::optional<Watts> power;
  /// Counters of different epochs cannot be subtracted.
  std::int64_t epoch = 0;
};

/// One meter. It only reads: wraps, gaps and integration are the same for all, and done elsewhere.
struct Sensor {
  SensorInfo info;
  /// Owns whatever it needs, since a read that hangs may outlive all else.
  std::function<Reading()> read;
};

/// The reason for which a GPU of another job is left out.
constexpr const char* invisible_gpu = "not visible to the job";

/// A sensor, or a whole source, that cannot be used.
struct Absence {
  std::string name;
  Unavailable why;
  /// Set if the hardware is there, so that a total without it is incomplete.
  std::optional<Part> part;
  std::string device_id;
  std::optional<long> package;
  /// Its driver is installed and does not work, so there may be hardware that goes unmetered.
  bool is_broken = false;

  /// For a sensor that exists, but cannot be read. A total needs it only if it is the job's.
  [[nodiscard]] static Absence of(const SensorInfo& sensor, Unavailable why);
};

/// A reading that explains the power, such as a clock or a temperature.
struct Gauge {
  /// Ends in its unit, as in "cpu_clock_mhz".
  std::string name;
  std::function<std::optional<double>()> read;
  /// The knob whose request this shows the outcome of, if any.
  std::string knob;
};

/// Names what holds a device's clock down, if anything does.
struct ThrottleGauge {
  std::string device;
  std::function<std::vector<std::string>()> read;
};

struct SensorSet {
  /// Better routes first.
  std::vector<Sensor> sensors;
  std::vector<Absence> absences;
  std::vector<std::string> warnings;
  std::vector<Gauge> gauges;
  std::vector<ThrottleGauge> throttles;
  /// NVML works, and shows this process no GPU: any that the node has are other jobs'.
  bool is_nvml_empty = false;
  /// See SensorOptions.
  std::optional<Seconds> usual_time;
};

/// What the user asks of the sensors.
struct SensorOptions {
  std::optional<std::string> meter_command;
  /// Sensors or whole sources to leave out.
  std::vector<std::string> ignored;
  /// Open the routes that a better one makes needless, too.
  bool try_every_route = false;
  /// Whether a meter is too slow is judged by this in place of each run's own time, so that the
  /// totals of a series all come from the same sensors.
  std::optional<Seconds> usual_time;
};

/// What a source gets, and where it puts what it finds.
struct Survey {
  const Host& host;
  const OtherJobs& others;
  const SensorOptions& options;
  SensorSet& found;

  /// A sensor for a part of one package, which is shared or excluded if other jobs are there.
  [[nodiscard]] SensorInfo on_package(std::string name, Part part, long package) const;
  /// A sensor for the whole node, or for parts that cannot be told apart.
  [[nodiscard]] SensorInfo on_node(std::string name, Part part, Seconds update_period) const;
};

/// One route to readings. Each registers itself.
struct SensorSource {
  std::string_view name;
  /// Of two routes to one device, the lower is used.
  int rank = 0;
  /// It offers only CPU packages and DRAM, so it is not opened if those are all being read.
  bool is_cpu_fallback = false;
  void (*probe)(const Survey& survey);
};

/// Readers for a file that holds one integer, in this many of the unit.
[[nodiscard]] std::function<Reading()> counter_file(Path file, Joules unit);
[[nodiscard]] std::function<Reading()> power_file(Path file, Watts unit);
/// Adds a gauge for such a file, if the file is there.
void add_gauge_file(SensorSet& set, std::string name, const Path& file, double unit,
                    std::string knob = {});

}  // namespace perwatt
