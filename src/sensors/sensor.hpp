#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/host.hpp"
#include "core/probe.hpp"
#include "core/units.hpp"

namespace perwatt {

/// The kinds of hardware that a sensor can meter.
enum class Part { package, cores, integrated_gpu, dram, gpu, platform, unknown };

struct SensorInfo {
  /// Unique on this machine.
  std::string name;
  std::string source;
  Part part = Part::unknown;
  /// Sensors with the same component meter the same hardware.
  std::string component;
  std::string device_id;
  /// How often the hardware refreshes its reading.
  Seconds update_period;
  /// Where the counter wraps to zero, if it does.
  std::optional<Joules> range;
  /// It also meters hardware that is not the job's.
  bool shared = false;
  /// Why it stays out of the total; empty if it is counted.
  std::string excluded_because;
};

/// Neither is set if the read failed.
struct Reading {
  std::optional<Joules> counter;
  std::optional<Watts> power;
};

/// One meter. It only reads: wraps, gaps and integration are the same for all, and done elsewhere.
class Sensor {
 public:
  virtual ~Sensor() = default;
  [[nodiscard]] virtual Reading read() = 0;

  SensorInfo info;
};

/// A sensor, or a whole source, that cannot be used.
struct Absence {
  std::string name;
  Unavailable why;
  /// The hardware is there, so a total without it is incomplete.
  bool hardware_exists = false;
};

struct SensorSet {
  std::vector<std::unique_ptr<Sensor>> sensors;
  std::vector<Absence> absences;
};

/// One route to energy readings. Each registers itself.
struct SensorSource {
  std::string_view name;
  void (*probe)(const Host& host, SensorSet& found);
};

}  // namespace perwatt
