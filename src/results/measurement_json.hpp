#pragma once

#include <nlohmann/json.hpp>

#include "core/statistics.hpp"
#include "results/machine.hpp"
#include "results/measurement.hpp"
#include "results/setting.hpp"

namespace perwatt {

using Json = nlohmann::ordered_json;

Json encode(const Setting& setting);
Json encode(const JobRecord& job);
Json encode(const Profile& profile);
Json encode(const SensorResult& sensor);
Json encode(const RegionResult& region);
Json encode(const RegionSpan& span);
/// A list of times and one of powers; null for no points.
Json encode(const std::vector<PowerPoint>& points);
Json encode(const GaugeResult& gauge);
Json encode(const ThrottleEvent& event);
Json encode(const NodeResult& node);
Json encode(const Measurement& measurement);

inline Json encode(double number) { return number; }
inline Json encode(int number) { return number; }
inline Json encode(const std::string& text) { return text.empty() ? Json{} : Json(text); }
inline Json encode(const Interval& interval) { return Json::array({interval.low, interval.high}); }

template <class Dimension>
Json encode(Quantity<Dimension> quantity) {
  return quantity.value;
}

template <class T>
Json encode(const std::optional<T>& value) {
  return value ? encode(*value) : Json{};
}

template <class T>
Json encode(const std::vector<T>& values) {
  Json list = Json::array();
  for (const T& value : values) list.push_back(encode(value));
  return list;
}

/// The text of a result file: what every one starts with, and then the keys of `body`.
[[nodiscard]] std::string document(const char* command, const Machine& machine, const Json& body);

// These throw Json::exception for a key that is missing or of another type.

inline std::string text_of(const Json& text) {
  return text.is_null() ? "" : text.get<std::string>();
}

template <class Number>
std::optional<Number> decode(const Json& number) {
  return number.is_null() ? std::nullopt : std::optional{Number{number.get<double>()}};
}

/// Parses a result file and hands it to `decode`. Any fault becomes an InputError that names the
/// file, and the `kind` of file that was expected.
void read_result(const Path& file, std::string_view kind, const std::function<void(Json&)>& decode);

[[nodiscard]] Machine decode_machine(const Json& machine);
/// Empty for a result that was written without one.
[[nodiscard]] JobRecord decode_job(const Json& result);
[[nodiscard]] RegionResult decode_region(const Json& region);
[[nodiscard]] Setting decode_setting(const Json& object);
/// Without the peaks, and the series of single sensors and gauges.
[[nodiscard]] Measurement decode_measurement(const Json& object);

}  // namespace perwatt
