#include "results/result_json.hpp"

#include <fmt/chrono.h>

#include "results/measurement_json.hpp"

namespace perwatt {

namespace {

/// The keys of a metric, which are null without one.
Json metric_entries(const std::optional<Metric>& metric, Seconds time,
                    std::optional<Joules> energy) {
  Json entries{{"metric", nullptr},
               {"metric_unit", nullptr},
               {"metric_per_w", nullptr},
               {"metric_per_kwh", nullptr}};
  if (!metric) return entries;
  entries["metric"] = metric->rate;
  entries["metric_unit"] = encode(metric->unit);
  if (!(energy > Joules{})) return entries;
  entries["metric_per_w"] = metric->rate / (*energy / time).value;
  if (const Yield yield = yield_of(*metric, *energy / time); yield.is_per_kwh)
    entries["metric_per_kwh"] = yield.value;
  return entries;
}

}  // namespace

Json encode(const Run& run) {
  return {{"exit_status", run.is_finished ? Json(run.exit_status.code) : Json{}},
          {"time_s", encode(run.measurement.time)},
          {"energy_j", encode(run.measurement.energy)},
          {"metric", run.metric ? Json(run.metric->rate) : Json{}},
          {"metric_error", encode(run.metric_error)},
          {"setting_error", encode(run.setting_error)},
          {"suspended_s", run.suspended.value},
          {"left_running", run.left_running},
          {"switches", run.switches},
          {"switch_time_s", run.switch_time.value},
          {"regions", encode(run.measurement.regions)}};
}

Json encode(const Phase& phase) {
  return {{"name", phase.region}, {"setting", encode(phase.setting)}};
}

Json encode(const Trial& trial) {
  Json as_found = Json::array();
  for (const Choice& choice : trial.setting) {
    if (choice.as_found) as_found.push_back(choice.name);
  }
  Json entry{{"setting", encode(trial.setting)},
             {"as_found", as_found},
             {"label", describe(trial.setting)},
             {"phases", encode(trial.phases)},
             {"time_s", encode(trial.time)},
             {"energy_j", encode(trial.energy)},
             {"work", encode(trial.work)},
             {"voltage_v", encode(trial.voltage)},
             {"achieved_clocks_mhz", trial.clocks},
             {"missed_clock", trial.missed_its_clock},
             {"run", trial.order > 0 ? Json(trial.order) : Json{}},
             {"predicted", trial.is_predicted},
             {"exit_status", trial.exit_status},
             {"failure", encode(trial.failure)},
             {"wall_time_s", trial.wall_time.value},
             {"switch_time_s", trial.switch_time.value},
             {"regions", encode(trial.regions)}};
  entry.update(metric_entries(trial.metric(), trial.time, trial.energy));
  return entry;
}

Json encode(const Prediction& prediction) {
  Json object{{"setting", encode(prediction.setting)}};
  const auto add = [&](const std::string& name, const std::string& unit,
                       const std::optional<Interval>& interval) {
    object[name + unit] = interval ? Json(interval->estimate) : Json{};
    object[name + "_interval" + unit] = encode(interval);
  };
  const auto& energy = prediction.energy_j;
  add("time", "_s", prediction.time_s);
  add("power", "_w", prediction.power_w);
  add("energy", "_j", energy);
  add("work", "_per_j",
      energy ? std::optional{Interval{1 / energy->estimate, 1 / energy->high, 1 / energy->low}}
             : std::nullopt);
  return object;
}

Json encode(const Ratios& ratios) {
  return {{"objective", ratios.objective.estimate},
          {"objective_interval", encode(ratios.objective)},
          {"time_interval", encode(ratios.time)},
          {"energy_interval", encode(ratios.energy)}};
}

Json encode(const Confirmation& fresh) {
  if (fresh.baseline_runs.empty() && fresh.winner_runs.empty()) return {};
  return {{"to_baseline", encode(fresh.to_baseline)},
          {"phases_to_single", encode(fresh.phases_to_single)},
          {"slowdown", fresh.to_baseline ? Json(fresh.slowdown) : Json{}},
          {"noise", fresh.to_baseline ? Json(fresh.noise) : Json{}},
          {"drift", fresh.to_baseline ? Json(fresh.drift) : Json{}},
          {"pairs_to_settle", encode(fresh.pairs_to_settle)},
          {"baseline_runs", encode(fresh.baseline_runs)},
          {"winner_runs", encode(fresh.winner_runs)},
          {"single_runs", encode(fresh.single_runs)},
          {"other_runs", encode(fresh.other_runs)}};
}

Json encode(const Change& change) {
  return {{"a", change.before},
          {"b", change.after},
          {"ratio", change.after / change.before},
          {"ratio_interval", encode(change.ratio)},
          {"detectable", change.is_detectable()}};
}

Json encode(const Difference& difference) {
  return {{"region", encode(difference.region)},
          {"per_work", difference.is_per_work},
          {"time_s", encode(difference.time_s)},
          {"energy_j", encode(difference.energy_j)}};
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

Json encode(Status status) {
  constexpr const char* names[] = {"meets", "cannot_show", "fails"};
  return names[static_cast<int>(status)];
}

Json encode(const Level& level) {
  Json rules = Json::array();
  for (const Rule& rule : level.rules) {
    rules.push_back({{"name", rule.name},
                     {"requirement", rule.requirement},
                     {"status", encode(rule.status)},
                     {"evidence", rule.evidence}});
  }
  return {{"level", level.number}, {"status", encode(level.status())}, {"rules", rules}};
}

const char* outcome_name(Outcome outcome) {
  constexpr const char* names[] = {"unfinished", "no_gain", "unconfirmed_gain", "confirmed_gain",
                                   "inconclusive"};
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
             {"sysroot", encode(machine.sysroot)}}},
           {"job", encode(machine.job)}};
  all.update(body);
  return all.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

namespace {

Json series_body(const RunSeries& series) {
  const SeriesSummary summary = summarize(series.runs);
  Json body{{"argv", series.command},
            {"setting", encode(series.setting)},
            {"finished", series.is_finished && series.runs.back().is_finished},
            {"exit_status", encode(series.runs.back())["exit_status"]},
            {"signal", encode(series.runs.back().exit_status.signal)},
            {"time_interval_s", encode(summary.time_s)},
            {"energy_interval_j", encode(summary.energy_j)},
            {"runs", encode(series.runs)}};
  body.update(encode(summary.mean));
  body.update(metric_entries(summary.metric, summary.mean.time, summary.mean.energy));
  body["metric_interval"] = encode(summary.metric_interval);
  return body;
}

}  // namespace

std::string result_json(const Machine& machine, const RunSeries& series) {
  return document("measure", machine, series_body(series));
}

std::string result_json(const NodePart& part) {
  Json body = series_body({part.command, part.setting, {part.run}});
  body["warnings"] = part.run.measurement.warnings;  // The others are said once for all nodes.
  body["part"] = {{"node_id", part.node_id},
                  {"ranks", part.ranks},
                  {"job_ranks", part.job_ranks},
                  {"job_nodes", encode(part.job_nodes)},
                  {"started_s", part.started.value},
                  {"launch_error", encode(part.run.launch_error)},
                  {"left_work", part.run.has_left_work},
                  {"setting_texts", Json::object()}};
  for (const Choice& choice : part.setting)
    body["part"]["setting_texts"][choice.name] = choice.text;
  return document("measure", part.machine, body);
}

std::string result_json(const Machine& machine, const KeptSetting& kept) {
  return document("set", machine, {{"setting", encode(kept.setting)}, {"warnings", kept.warnings}});
}

std::string result_json(const Machine& machine, const Tuning& tuning) {
  const bool is_finished = tuning.outcome != Outcome::unfinished;
  return document("tune", machine,
                  {{"argv", tuning.command},
                   {"replayed", encode(tuning.replayed)},
                   {"task", tuning.task},
                   {"nodes", tuning.nodes},
                   {"objective", tuning.objective},
                   {"max_slowdown", encode(tuning.max_slowdown)},
                   {"base_power_w", encode(tuning.base_power)},
                   {"region", encode(tuning.region)},
                   {"energy_covers", encode(tuning.covers)},
                   {"energy_omits", encode(tuning.omits)},
                   {"outcome", outcome_name(tuning.outcome)},
                   {"verdict", encode(tuning.verdict)},
                   {"caveats", tuning.caveats},
                   {"runs", tuning.runs},
                   {"job_line", encode(tuning.job_line)},
                   {"warnings", tuning.warnings},
                   {"baseline", tuning.trials.empty() ? Json{} : encode(tuning.trials.front())},
                   {"best", is_finished ? encode(tuning.best) : Json{}},
                   {"fastest", is_finished ? encode(tuning.fastest) : Json{}},
                   {"least_energy", encode(tuning.least_energy)},
                   {"best_single", encode(tuning.single)},
                   {"profile", encode(tuning.profile)},
                   {"trials", encode(tuning.trials)},
                   {"confirmation", encode(tuning.confirmation)},
                   {"predictions", encode(tuning.predictions)}});
}

std::string result_json(const Machine& machine, const Comparison& comparison) {
  const auto source = [](const StoredRuns& stored) {
    return Json{{"file", stored.label},
                {"command_line", stored.command},
                {"runs", stored.runs.size()},
                {"simulated", stored.machine.sysroot.has_value()}};
  };
  return document("compare", machine,
                  {{"a", source(comparison.before)},
                   {"b", source(comparison.after)},
                   {"verdict", comparison.verdict},
                   {"warnings", comparison.warnings},
                   {"metric", encode(comparison.metric)},
                   {"metric_unit", encode(comparison.after.metric_unit)},
                   {"metric_yield", encode(comparison.yield)},
                   {"metric_yield_unit", encode(comparison.yield_unit)},
                   {"differences", encode(comparison.differences)}});
}

std::string result_json(const Machine& machine, const Green500& green) {
  const auto& nodes = green.coverage.nodes;
  return document("green500", machine,
                  {{"core_power_w", green.power.value},
                   {"gflops", green.gflops},
                   {"gflops_per_w", green.gflops_per_w()},
                   {"provisional", !nodes},
                   {"measured_power_w", green.core.power.value},
                   {"nodes_measured", nodes ? Json(nodes->measured) : Json{}},
                   {"nodes_total", nodes ? Json(nodes->total) : Json{}},
                   {"interconnect_power_w", encode(green.coverage.interconnect)},
                   {"core_start", describe(Timestamp{green.core.span.start, green.clock})},
                   {"core_end", describe(Timestamp{green.core.span.end, green.clock})},
                   {"core_time_s", green.core.span.length().value},
                   {"core_readings", green.core.readings},
                   {"reading_interval_s", green.core.usual_interval.value},
                   {"job_power_w", encode(green.job_power)},
                   {"columns", green.columns},
                   {"cumulative_energy", green.is_energy},
                   {"methodology", methodology},
                   {"levels", encode(green.levels)},
                   {"notes", green.notes},
                   {"warnings", green.warnings},
                   {"trace", encode(green.trace)}});
}

std::string result_json(const Machine& machine, const WrittenReport& report) {
  return document(
      "report", machine,
      {{"sources", report.sources}, {"file", report.file}, {"conclusion", report.conclusion}});
}

std::string result_json(const Machine& machine, const Checkup& checkup) {
  return document("doctor", machine,
                  {{"summary",
                    {{"meters", checkup.summary.meters},
                     {"knobs", checkup.summary.knobs},
                     {"next_step", checkup.summary.next_step}}},
                   {"sensors", encode(checkup.sensors)},
                   {"knobs", encode(checkup.knobs)},
                   {"backends", encode(checkup.backends)},
                   {"warnings", checkup.warnings},
                   {"rules", checkup.rules},
                   {"next_command", checkup.next_command}});
}

std::string result_json(const Machine& machine, const Restoration& restoration) {
  return document("restore", machine,
                  {{"restored", restoration.restored},
                   {"failed", restoration.failed},
                   {"in_use", restoration.in_use}});
}

}  // namespace perwatt
