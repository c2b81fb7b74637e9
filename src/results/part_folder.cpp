#include "results/part_folder.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "core/output_file.hpp"
#include "core/user.hpp"
#include "perwatt/errors.hpp"
#include "results/document.hpp"
#include "results/run_series.hpp"

namespace perwatt {
namespace {

constexpr int most_ranks = 1 << 24;

NodePart decode_part(const Json& result) {
  const auto stored = result.get<MeasureResult>();
  const Trace& trace = stored.summary.mean.trace;
  if (stored.series.runs.empty()) throw InputError("it has no run");
  if (trace.times.size() != trace.total.size()) throw InputError("its trace is cut short");
  NodePart part{.machine = machine_of(result),
                .command = stored.series.command,
                .setting = stored.series.setting,
                .run = stored.series.runs[0]};
  part.run.measurement = stored.summary.mean;
  result.at("part").get_to(part);
  part.job_ranks = std::min(part.job_ranks, most_ranks);
  return part;
}

Path mark_of(const Path& part) { return part.parent_path() / ("reported-" + part.stem().string()); }

NodePart read_part(const Path& file) {
  NodePart part;
  read_result(file, "a node's part of a result",
              [&](const Json& result) { part = decode_part(result); });
  return part;
}

}  // namespace

std::string part_text(const NodePart& part) {
  MeasureResult result = measure_result({part.command, part.setting, {part.run}});
  // The warnings about disturbances are left out, because the merge gives them once for all nodes.
  result.summary.mean.warnings = part.run.measurement.warnings;
  Json all = document("measure", part.machine, result);
  all["part"] = part;
  return document_text(all);
}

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
