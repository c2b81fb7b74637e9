#include "results/stored.hpp"

#include <fmt/format.h>

#include <cerrno>

#include "core/user.hpp"
#include "results/measurement_json.hpp"
#include "results/result_json.hpp"

namespace perwatt {
namespace {

Json encode_texts(const Setting& setting) {
  Json object = Json::object();
  for (const Choice& choice : setting) {
    if (!choice.as_found) object[choice.name] = choice.text;
  }
  return object;
}

Setting decode_texts(const Json& object) {
  Setting setting;
  for (const auto& [name, text] : object.get<std::map<std::string, std::string>>())
    setting.push_back({name, text});
  return setting;
}

Trial decode_trial(const Json& trial, const Setting& setting) {
  Trial result{.setting = setting,
               .time = {trial.at("time_s")},
               .energy = decode<Joules>(trial.at("energy_j")),
               .work = decode<double>(trial.at("work")),
               .exit_status = trial.at("exit_status"),
               .voltage = decode<double>(trial.at("voltage_v")),
               .wall_time = {trial.at("wall_time_s")},
               .switch_time = {trial.at("switch_time_s")},
               .clocks = trial.value("achieved_clocks_mhz", AchievedClocks{}),
               .missed_its_clock = trial.value("missed_clock", false)};
  if (!trial.value("metric", Json{}).is_null())
    result.metric_unit = text_of(trial.at("metric_unit"));
  if (!trial.at("failure").is_null()) result.failure = trial.at("failure");
  if (!result.failure && !(result.time > Seconds{})) throw InputError("a trial took no time");
  for (const Json& region : trial.at("regions")) result.regions.push_back(decode_region(region));
  return result;
}

void add_measure_runs(const Json& result, StoredRuns& stored) {
  stored.command = shell_words(result.at("argv"));
  stored.covers = text_of(result.at("energy_covers"));
  for (const Json& run : result.at("runs")) {
    if (run.at("exit_status") != 0) continue;
    Measurement& one = stored.runs.emplace_back(
        Measurement{{run.at("time_s")}, decode<Joules>(run.at("energy_j"))});
    for (const Json& region : run.at("regions")) one.regions.push_back(decode_region(region));
    if (const Json rate = run.value("metric", Json{}); !rate.is_null())
      stored.rates.push_back(rate);
  }
  stored.metric_unit = text_of(result.value("metric_unit", Json{}));
  if (stored.rates.size() != stored.runs.size()) stored.rates.clear();
}

void add_workload_runs(const std::string& command, const Json& results, StoredRuns& stored) {
  if (results.size() != 1)
    throw InputError(fmt::format("it holds {} results, not one", results.size()));
  const Json& result = results[0];
  stored.command = command;
  for (const char* key : {"n", "size", "transforms", "precision", "mixed", "real"}) {
    if (result.contains(key) && result[key] != false)
      stored.command += fmt::format(" {}={}", key, result[key].dump());
  }
  stored.covers = text_of(result.at("energy_covers"));
  for (std::size_t i = 0; result.at("verified") == true && i < result.at("times_s").size(); ++i) {
    stored.runs.push_back(
        {{result.at("times_s").at(i)}, decode<Joules>(result.at("energies_j").at(i))});
  }
}

}  // namespace

void read_result(const Path& file, std::string_view kind,
                 const std::function<void(Json&)>& decode) {
  const UsersFileRights as_user;
  const auto text = read_text(file);
  if (!text) throw InputError(fmt::format("Cannot read {}: {}.", file.string(), error_text(errno)));
  try {
    Json result = Json::parse(*text);
    if (const Json& format = result.at("format"); format != result_format) {
      const bool is_newer = format.is_number() && format > result_format;
      throw InputError(fmt::format("it has format {}, and this perwatt reads {}{}", format.dump(),
                                   result_format, is_newer ? ". Use a newer perwatt" : ""));
    }
    decode(result);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    throw InputError(
        fmt::format("{} is not {}: {}.", file.string(), kind,
                    printable(std::string{message.substr(message.find(' ') + 1, 200)})));
  } catch (const InputError& error) {
    throw InputError(
        fmt::format("{} cannot be read as {}: {}.", file.string(), kind, error.what()));
  }
}

Json encode(const Profile& profile) {
  Json regions = Json::array();
  for (const Phase& phase : profile.plan.phases)
    regions.push_back({{"name", phase.region}, {"setting", encode_texts(phase.setting)}});
  return {{"hardware", profile.hardware},
          {"setting", encode_texts(profile.plan.setting)},
          {"regions", regions}};
}

std::string profile_json(const Profile& profile) {
  return Json{{"format", result_format}, {"command", "tune"}, {"profile", encode(profile)}}.dump(
             2, ' ', false, Json::error_handler_t::replace) +
         "\n";
}

Profile read_profile(const Path& file) {
  Profile profile;
  read_result(file, "a profile", [&](const Json& result) {
    const Json& stored = result.at("profile");
    if (stored.is_null()) throw InputError("its tuning was unfinished, or a replay");
    profile = {stored.at("hardware").get<Hardware>(), {decode_texts(stored.at("setting"))}};
    for (const Json& region : stored.at("regions"))
      profile.plan.phases.push_back({region.at("name"), decode_texts(region.at("setting"))});
  });
  return profile;
}

Tuning read_tuning(const Path& file, const std::vector<Setting>& settings) {
  Tuning tuning;
  read_result(file, "a result of tune", [&](const Json& result) {
    tuning = {.task = result.at("task"),
              .nodes = result.at("nodes"),
              .sysroot = decode_machine(result.at("machine")).sysroot,
              .covers = text_of(result.at("energy_covers")),
              .omits = text_of(result.at("energy_omits"))};
    for (const auto outcome : {Outcome::no_gain, Outcome::unconfirmed_gain, Outcome::confirmed_gain,
                               Outcome::inconclusive}) {
      if (result.at("outcome") == outcome_name(outcome)) tuning.outcome = outcome;
    }
    if (!result.at("region").is_null()) tuning.region = result.at("region");
    for (const Json& trial : result.at("trials")) {
      const auto same = std::ranges::find(settings, trial.at("label").get<std::string>(),
                                          [](const Setting& s) { return describe(s); });
      if (same != settings.end()) tuning.trials.push_back(decode_trial(trial, *same));
    }
  });
  return tuning;
}

StoredRuns read_runs(const Path& file) {
  StoredRuns stored{file.string()};
  read_result(file, "a result of measure or a workload", [&](const Json& result) {
    stored.machine = decode_machine(result.at("machine"));
    if (result.contains("results")) {
      add_workload_runs(result.at("command"), result.at("results"), stored);
    } else if (result.at("command") == "measure") {
      add_measure_runs(result, stored);
    } else {
      throw InputError("it is from " + result.at("command").dump());
    }
    if (stored.runs.empty()) throw InputError("none of its runs ended well");
  });
  return stored;
}

}  // namespace perwatt
