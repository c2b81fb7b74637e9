#include "results/part_folder.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/output_file.hpp"
#include "core/user.hpp"
#include "results/measurement_json.hpp"
#include "results/result_json.hpp"

namespace perwatt {
namespace {

constexpr int most_ranks = 1 << 24;

NodePart decode_part(const Json& result) {
  const Json& part = result.at("part");
  const auto optional_text = [](const Json& text) {
    return text.is_null() ? std::nullopt : std::optional{text_of(text)};
  };
  const auto optional_int = [](const Json& number) {
    return number.is_null() ? std::nullopt : std::optional{number.get<int>()};
  };
  const Json& run = result.at("runs").at(0);
  NodePart node{.machine = decode_machine(result.at("machine")),
                .node_id = part.at("node_id"),
                .ranks = part.at("ranks"),
                .job_ranks = std::min(part.at("job_ranks").get<int>(), most_ranks),
                .job_nodes = optional_int(part.at("job_nodes")),
                .started = {part.at("started_s")},
                .command = result.at("argv"),
                .setting = decode_setting(result.at("setting")),
                .run = {.measurement = decode_measurement(result),
                        .exit_status = {optional_int(result.at("exit_status")).value_or(0),
                                        optional_int(result.at("signal"))},
                        .launch_error = optional_text(part.at("launch_error")),
                        .setting_error = optional_text(run.at("setting_error")),
                        .switches = run.at("switches"),
                        .switch_time = {run.at("switch_time_s")},
                        .suspended = {run.value("suspended_s", 0.0)},
                        .left_running = run.value("left_running", std::vector<std::string>{}),
                        .has_left_work = part.value("left_work", false),
                        .is_finished = result.at("finished")}};
  node.machine.job = decode_job(result);
  const Json texts = part.value("setting_texts", Json::object());
  for (Choice& choice : node.setting) choice.text = texts.value(choice.name, choice.text);
  return node;
}

Path mark_of(const Path& part) { return part.parent_path() / ("reported-" + part.stem().string()); }

NodePart read_part(const Path& file) {
  NodePart part;
  read_result(file, "a node's part of a result",
              [&](const Json& result) { part = decode_part(result); });
  return part;
}

}  // namespace

NodePart parse_part(const std::string& text) { return decode_part(Json::parse(text)); }

Path PartFolder::new_part(const std::string& node) const {
  const UsersFileRights as_user;
  std::error_code failure;
  create_directory(folder_, failure);
  if (failure)
    throw InputError(fmt::format("Cannot create {}: {}.", folder_.string(), failure.message()));
  return folder_ / fmt::format("node-{}-{}.json", Path{node}.filename().string(), unique_stamp());
}

std::vector<NodePart> PartFolder::read() {
  const UsersFileRights as_user;
  std::vector<Path> files = list_folder(folder_, "node-");
  std::error_code unmarked;
  std::erase_if(
      files, [&](const Path& file) { return skips_set_aside_ && exists(mark_of(file), unmarked); });
  for (const Path& file : files) {
    const auto known = known_.find(file);
    if (known != known_.end() && known->second.part.run.is_finished) continue;
    std::error_code replaced_meanwhile;
    const auto modified = last_write_time(file, replaced_meanwhile);
    if (known != known_.end() && known->second.modified == modified) continue;
    known_.insert_or_assign(file, Known{modified, read_part(file)});
    last_news_ = now();
  }
  std::ranges::sort(files, {}, [&](const Path& file) { return known_.at(file).part.started; });
  std::set<int> seen;
  std::vector<NodePart> parts;
  last_read_.clear();
  for (const Path& file : files) {
    const NodePart& part = known_.at(file).part;
    if (std::ranges::any_of(part.ranks, [&](int rank) { return seen.contains(rank); })) continue;
    seen.insert(part.ranks.begin(), part.ranks.end());
    parts.push_back(part);
    last_read_.push_back(file);
  }
  return parts;
}

void PartFolder::set_read_parts_aside() {
  const UsersFileRights as_user;
  for (const Path& file : last_read_) std::ignore = File::open(mark_of(file), O_WRONLY | O_CREAT);
}

void PartFolder::remove_read_parts(const Path& other) {
  const UsersFileRights as_user;
  std::error_code may_stay;
  for (const Path& file : std::exchange(last_read_, {})) remove(file, may_stay);
  if (!other.empty()) remove(other, may_stay);
  remove(folder_, may_stay);
}

}  // namespace perwatt
