#include "results/measurement_json.hpp"

#include <fmt/chrono.h>

#include <cmath>
#include <ctime>

namespace perwatt {
namespace {

Json encode_trace(const Measurement& measurement) {
  const Trace& trace = measurement.trace;
  Json sensors = Json::object();
  for (std::size_t i = 0; i < trace.sensors.size(); ++i) {
    sensors[measurement.sensors[i].name] = encode(trace.sensors[i]);
  }
  Json gauges = Json::object();
  for (const GaugeResult& gauge : measurement.gauges) {
    if (!gauge.series.empty()) gauges[gauge.name] = encode(gauge.series);
  }
  Json regions = Json::object();
  for (const RegionSpans& region : trace.regions) regions[region.name] = encode(region.spans);
  return {{"time_s", encode(trace.times)},
          {"power_w", encode(trace.total)},
          {"sensor_power_w", sensors},
          {"gauges", gauges},
          {"regions", regions},
          {"peaks", encode(trace.peaks)},
          {"throttling", encode(measurement.throttling)}};
}

SensorResult decode_sensor(const Json& sensor) {
  return {.name = sensor.at("name"),
          .source = sensor.at("source"),
          .device_id = text_of(sensor.at("device_id")),
          .energy = decode<Joules>(sensor.at("energy_j")),
          .integrated_energy = decode<Joules>(sensor.at("integrated_energy_j")),
          .counted = sensor.at("counted"),
          .shared = sensor.at("shared"),
          .note = text_of(sensor.at("note"))};
}

}  // namespace

Json encode(const Setting& setting) {
  Json object = Json::object();
  for (const Choice& choice : setting) {
    if (choice.text.empty()) continue;
    const double number = choice.number.value_or(0);
    const bool is_whole = number == std::trunc(number) && std::abs(number) < 0x1p53;
    object[choice.name] = !choice.number ? Json(choice.text)
                          : is_whole     ? Json(static_cast<std::int64_t>(number))
                                         : Json(number);
  }
  return object;
}

Json encode(const JobRecord& job) {
  const auto started = static_cast<std::time_t>(job.started.value_or(Seconds{}).value);
  return {{"id", encode(job.id)},
          {"user", encode(job.user)},
          {"account", encode(job.account)},
          {"started", job.started ? Json(fmt::format("{:%FT%TZ}", fmt::gmtime(started))) : Json{}},
          {"scheduler", encode(job.scheduler)},
          {"restarts", job.restarts}};
}

Json encode(const SensorResult& sensor) {
  return {{"name", sensor.name},
          {"source", sensor.source},
          {"device_id", encode(sensor.device_id)},
          {"energy_j", encode(sensor.energy)},
          {"integrated_energy_j", encode(sensor.integrated_energy)},
          {"counted", sensor.counted},
          {"shared", sensor.shared},
          {"note", encode(sensor.note)}};
}

Json encode(const RegionResult& region) {
  return {{"name", region.name},
          {"calls", region.calls},
          {"time_s", encode(region.time)},
          {"energy_j", encode(region.energy)},
          {"resolved", region.resolved},
          {"work", encode(region.work)},
          {"work_per_j", region.work && region.energy > Joules{}
                             ? Json(*region.work / region.energy->value)
                             : Json{}},
          {"parent", encode(region.parent)},
          {"has_other_parents", region.has_other_parents}};
}

Json encode(const RegionSpan& span) {
  return Json::array({span.start.value, span.end.value, span.share});
}

Json encode(const std::vector<PowerPoint>& points) {
  Json times, powers;
  for (const PowerPoint& point : points) {
    times.push_back(point.time.value);
    powers.push_back(encode(point.power));
  }
  return points.empty() ? Json{} : Json{{"time_s", times}, {"power_w", powers}};
}

Json encode(const GaugeResult& gauge) {
  return {{"name", gauge.name},
          {"mean", gauge.mean},
          {"lowest", gauge.lowest},
          {"highest", gauge.highest}};
}

Json encode(const ThrottleEvent& event) {
  return {{"time_s", event.time.value}, {"device", event.device}, {"reasons", event.reasons}};
}

Json encode(const NodeResult& node) {
  return {{"name", node.name},
          {"ranks", node.ranks},
          {"time_s", node.time.value},
          {"energy_j", encode(node.energy)},
          {"finished", node.is_finished},
          {"outlier", encode(node.outlier)}};
}

Json encode(const Measurement& measurement) {
  const Json absence{{"reason", measurement.why_no_energy.reason},
                     {"remedy", measurement.why_no_energy.remedy}};
  return {{"time_s", encode(measurement.time)},
          {"energy_j", encode(measurement.energy)},
          {"energy_covers", encode(measurement.covers)},
          {"energy_omits", encode(measurement.omits)},
          {"energy_complete", measurement.energy && measurement.complete},
          {"energy_not_measured", measurement.energy ? Json{} : absence},
          {"warnings", measurement.warnings},
          {"nodes", encode(measurement.nodes)},
          {"sensors", encode(measurement.sensors)},
          {"regions", encode(measurement.regions)},
          {"gauges", encode(measurement.gauges)},
          {"trace", encode_trace(measurement)}};
}

RegionResult decode_region(const Json& region) {
  return {.name = region.at("name"),
          .calls = region.at("calls"),
          .time = {region.at("time_s")},
          .energy = decode<Joules>(region.at("energy_j")),
          .resolved = region.at("resolved"),
          .work = decode<double>(region.at("work")),
          .parent = text_of(region.at("parent")),
          .has_other_parents = region.at("has_other_parents")};
}

Machine decode_machine(const Json& machine) {
  const Json& sysroot = machine.at("sysroot");
  return {machine.at("hostname"),
          machine.at("kernel"),
          machine.at("architecture"),
          text_of(machine.at("cpu_model")),
          machine.at("online_cpus"),
          machine.at("job_cpus"),
          sysroot.is_null() ? std::nullopt : std::optional{text_of(sysroot)}};
}

JobRecord decode_job(const Json& result) {
  if (!result.contains("job")) return {};
  const Json& job = result.at("job");
  JobRecord record{.scheduler = text_of(job.at("scheduler")),
                   .id = text_of(job.at("id")),
                   .user = text_of(job.at("user")),
                   .account = text_of(job.at("account")),
                   .restarts = job.at("restarts")};
  if (std::tm time{}; ::strptime(text_of(job.at("started")).c_str(), "%FT%TZ", &time) != nullptr)
    record.started = Seconds{static_cast<double>(::timegm(&time))};
  return record;
}

Setting decode_setting(const Json& object) {
  Setting setting;
  for (const auto& [name, value] : object.items()) {
    setting.push_back(value.is_number() ? Choice{name, value.dump(), value.get<double>()}
                                        : Choice{name, value});
  }
  return setting;
}

Measurement decode_measurement(const Json& object) {
  Measurement result{.time = {object.at("time_s")},
                     .energy = decode<Joules>(object.at("energy_j")),
                     .covers = text_of(object.at("energy_covers")),
                     .omits = text_of(object.at("energy_omits")),
                     .complete = object.at("energy_complete"),
                     .warnings = object.at("warnings")};
  if (const Json& absence = object.at("energy_not_measured"); !absence.is_null()) {
    result.why_no_energy = {absence.at("reason"), absence.at("remedy")};
  }
  for (const Json& sensor : object.at("sensors")) result.sensors.push_back(decode_sensor(sensor));
  for (const Json& region : object.at("regions")) result.regions.push_back(decode_region(region));
  for (const Json& gauge : object.at("gauges")) {
    result.gauges.push_back(
        {gauge.at("name"), gauge.at("mean"), gauge.at("lowest"), gauge.at("highest")});
  }
  const Json& trace = object.at("trace");
  for (std::size_t i = 0; i < trace.at("time_s").size(); ++i) {
    result.trace.times.push_back({trace.at("time_s").at(i)});
    result.trace.total.push_back(decode<Watts>(trace.at("power_w").at(i)));
  }
  const Json spans_by_region = trace.value("regions", Json::object());
  for (const auto& [name, spans] : spans_by_region.items()) {
    RegionSpans& region = result.trace.regions.emplace_back(RegionSpans{name});
    for (const Json& span : spans) region.spans.push_back({{span.at(0)}, {span.at(1)}, span.at(2)});
  }
  for (const Json& event : trace.at("throttling")) {
    result.throttling.push_back({{event.at("time_s")}, event.at("device"), event.at("reasons")});
  }
  return result;
}

}  // namespace perwatt
