#include "results/result_json.hpp"

#include <fmt/chrono.h>

#include <cmath>
#include <nlohmann/json.hpp>

namespace perwatt {
namespace {

using Json = nlohmann::ordered_json;

Json encode(const SensorResult& sensor);
Json encode(const RegionResult& region);
Json encode(const Run& run);
Json encode(const Trial& trial);
Json encode(const Finding& finding);

Json encode(double number) { return number; }
Json encode(int number) { return number; }
Json encode(const std::string& text) { return text.empty() ? Json{} : Json(text); }
Json encode(const Interval& interval) { return Json::array({interval.low, interval.high}); }

template <class Dimension>
Json encode(Quantity<Dimension> quantity) {
  return quantity.value;
}

template <class T>
Json encode(const std::optional<T>& value) {
  return value ? encode(*value) : Json{};
}

Json encode(const Setting& setting) {
  Json object = Json::object();
  for (const Choice& choice : setting) {
    const double number = choice.number.value_or(0);
    const bool is_whole = number == std::trunc(number) && std::abs(number) < 0x1p53;
    object[choice.name] = !choice.number ? Json(choice.text)
                          : is_whole     ? Json(static_cast<std::int64_t>(number))
                                         : Json(number);
  }
  return object;
}

template <class T>
Json encode(const std::vector<T>& values) {
  Json list = Json::array();
  for (const T& value : values) list.push_back(encode(value));
  return list;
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
  return {{"name", region.name},           {"calls", region.calls},
          {"time_s", encode(region.time)}, {"energy_j", encode(region.energy)},
          {"resolved", region.resolved},   {"work", encode(region.work)}};
}

Json encode(const Run& run) {
  return {{"exit_status", run.ending.exit_status},
          {"time_s", encode(run.measurement.time)},
          {"energy_j", encode(run.measurement.energy)},
          {"setting_error", encode(run.setting_error)},
          {"regions", encode(run.measurement.regions)}};
}

Json encode(const Trial& trial) {
  Json as_found = Json::array();
  for (const Choice& choice : trial.setting) {
    if (choice.as_found) as_found.push_back(choice.name);
  }
  return {{"setting", encode(trial.setting)}, {"as_found", as_found},
          {"time_s", encode(trial.time)},     {"energy_j", encode(trial.energy)},
          {"work", encode(trial.work)},       {"exit_status", trial.exit_status},
          {"failure", encode(trial.failure)}};
}

Json encode(const Finding& finding) {
  if (const auto* absent = std::get_if<Unavailable>(&finding.state)) {
    return {{"name", finding.name},
            {"available", false},
            {"reason", absent->reason},
            {"remedy", absent->remedy}};
  }
  return {{"name", finding.name},
          {"available", true},
          {"description", std::get<std::string>(finding.state)}};
}

Json encode_trace(const Measurement& measurement) {
  const Trace& trace = measurement.trace;
  Json sensors = Json::object();
  for (std::size_t i = 0; i < trace.sensors.size(); ++i) {
    sensors[measurement.sensors[i].name] = encode(trace.sensors[i]);
  }
  return {{"time_s", encode(trace.times)},
          {"power_w", encode(trace.total)},
          {"sensor_power_w", sensors}};
}

Json encode(const Measurement& measurement) {
  const Json absence{{"reason", measurement.why_no_energy.reason},
                     {"remedy", measurement.why_no_energy.remedy}};
  return {{"time_s", encode(measurement.time)},
          {"energy_j", encode(measurement.energy)},
          {"energy_covers", encode(measurement.covers)},
          {"energy_complete", measurement.energy && measurement.complete},
          {"energy_not_measured", measurement.energy ? Json{} : absence},
          {"warnings", measurement.warnings},
          {"sensors", encode(measurement.sensors)},
          {"regions", encode(measurement.regions)},
          {"trace", encode_trace(measurement)}};
}

const char* outcome_name(Outcome outcome) {
  constexpr const char* names[] = {"unfinished", "no_gain", "unconfirmed_gain", "confirmed_gain"};
  return names[static_cast<int>(outcome)];
}

std::string document(const char* command, const Machine& machine, const Json& body) {
  Json all{{"format", result_format},
           {"command", command},
           {"perwatt_version", PERWATT_VERSION},
           {"written", fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr)))},
           {"machine",
            {{"hostname", machine.hostname},
             {"kernel", machine.kernel},
             {"architecture", machine.architecture},
             {"cpu_model", encode(machine.cpu_model)},
             {"online_cpus", machine.online_cpus},
             {"job_cpus", machine.job_cpus},
             {"simulated", machine.sysroot.has_value()},
             {"sysroot", encode(machine.sysroot)}}}};
  all.update(body);
  return all.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace

std::string result_json(const Machine& machine, const RunSeries& series) {
  const SeriesSummary summary = summarize(series.runs);
  Json body{{"argv", series.command},
            {"setting", encode(series.setting)},
            {"exit_status", series.runs.back().ending.exit_status},
            {"signal", encode(series.runs.back().ending.signal)},
            {"time_interval_s", encode(summary.time_s)},
            {"energy_interval_j", encode(summary.energy_j)},
            {"runs", encode(series.runs)}};
  body.update(encode(summary.mean));
  return document("measure", machine, body);
}

std::string result_json(const Machine& machine, const Tuning& tuning) {
  const Confirmation& fresh = tuning.confirmation;
  const Json confirmation{{"objective_ratio_interval", encode(fresh.objective_ratio)},
                          {"time_ratio_interval", encode(fresh.time_ratio)},
                          {"energy_ratio_interval", encode(fresh.energy_ratio)},
                          {"baseline_runs", encode(fresh.baseline_runs)},
                          {"winner_runs", encode(fresh.winner_runs)}};
  const bool is_finished = tuning.outcome != Outcome::unfinished;
  const bool has_fresh_runs = !fresh.baseline_runs.empty() || !fresh.winner_runs.empty();
  return document("tune", machine,
                  {{"argv", tuning.command},
                   {"objective", tuning.objective},
                   {"max_slowdown", encode(tuning.max_slowdown)},
                   {"region", encode(tuning.region)},
                   {"energy_covers", encode(tuning.covers)},
                   {"outcome", outcome_name(tuning.outcome)},
                   {"verdict", encode(tuning.verdict)},
                   {"warnings", tuning.warnings},
                   {"baseline", tuning.trials.empty() ? Json{} : encode(tuning.trials.front())},
                   {"best", is_finished ? encode(tuning.trials[tuning.best]) : Json{}},
                   {"trials", encode(tuning.trials)},
                   {"confirmation", has_fresh_runs ? confirmation : Json{}}});
}

std::string result_json(const Machine& machine, const LinpackResult& linpack) {
  const WorkloadResult& workload = linpack.workload;
  Json result{
      {"backend", workload.backend},
      {"n", linpack.n},
      {"block_size", linpack.block_size},
      {"threads", linpack.threads},
      {"simd_target", linpack.simd_target},
      {"blas", encode(linpack.blas)},
      {"verified", workload.verified},
      {"residual", workload.error},
      {"gflops", encode(workload.gflops)},
      {"peak_gflops", linpack.peak_gflops},
      {"share_of_peak", workload.gflops ? Json(*workload.gflops / linpack.peak_gflops) : Json{}},
      {"gflops_per_w", encode(workload.gflops_per_w)},
      {"times_s", encode(workload.times)}};
  result.update(encode(workload.measurement));
  result.erase("regions");
  return document("linpack", machine, {{"results", Json::array({result})}});
}

std::string result_json(const Machine& machine, const Checkup& checkup) {
  return document("doctor", machine,
                  {{"sensors", encode(checkup.sensors)},
                   {"knobs", encode(checkup.knobs)},
                   {"backends", encode(checkup.backends)},
                   {"warnings", checkup.warnings},
                   {"next_command", checkup.next_command}});
}

std::string result_json(const Machine& machine, const Restoration& restoration) {
  return document("restore", machine,
                  {{"restored", restoration.restored},
                   {"failed", restoration.failed},
                   {"in_use", restoration.in_use}});
}

}  // namespace perwatt
