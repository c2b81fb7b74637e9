#include "cli/measure_rank.hpp"

#include <fmt/format.h>

#include <thread>

#include "core/environment.hpp"
#include "core/text.hpp"
#include "job/allocation.hpp"
#include "job/node_share.hpp"
#include "measure/checkpointer.hpp"
#include "measure/child.hpp"
#include "measure/launched_runner.hpp"
#include "measure/local_runner.hpp"
#include "measure/placeholders.hpp"
#include "report/progress.hpp"
#include "report/terminal_text.hpp"
#include "sensors/gpu_relay.hpp"

namespace perwatt::cli {
namespace {

/// How long to wait without news: for a node that never wrote, for one that was saving (at least
/// each minute), and after a failure, when the launcher is about to kill us.
constexpr Seconds patience_for_absent{10};
constexpr Seconds patience_for_running{180};
constexpr Seconds patience_after_failure{0.4};

/// The work of the rank that leads its node. The leader on rank 0's node also makes the result.
class NodeMeasure {
 public:
  NodeMeasure(const RankedMeasure& job, Leader& leader, Signals& signals)
      : job_(job),
        leader_(leader),
        signals_(signals),
        host_(with_node_share(
            job.context.host,
            leader.gather(RankResources::of_this_process(job.context.host.path("/"))),
            job.options.has_whole_node())),
        file_(job.context),
        setting_(job.plan.setting) {}

  ExitStatus run() {
    open_part();
    LocalRunner runner{host_, job_.request, signals_, &leader_};
    if (job_.reports_capabilities) {
      write_capabilities(runner.capabilities(), *folder_, host_.node_name());
      leader_.start("");
      return leader_.finish({}, signals_).exit_status;
    }
    if (holds_rank_0()) tell(warning_lines(runner.notices()));
    save_part({.measurement = {.why_no_energy = {"It had only just started.", ""}},
               .is_finished = false});
    std::optional<Checkpointer> checkpointer{[&] { checkpoint(runner); }};
    const Run run = runner.run(job_.plan, std::nullopt);
    checkpointer.reset();
    ExitStatus exit_status = runner.own_exit_status().value_or(run.exit_status);
    attempt(exit_status, [&] { runner.close(); });
    attempt(exit_status, [&] { save_part(run); });
    if (run.launch_error && !job_.parts && !holds_rank_0()) complain(*run.launch_error);
    if (!job_.parts && holds_rank_0()) attempt(exit_status, [&] { collect(run, exit_status); });
    return exit_status;
  }

 private:
  [[nodiscard]] bool holds_rank_0() { return !leader_.ranks().empty() && leader_.ranks()[0] == 0; }

  /// Without --json, a home folder that cannot be written is no reason to stop the job.
  void open_part() try {
    folder_.emplace(job_.parts
                        ? *job_.parts
                        : ResultFile::parts_folder(
                              job_.context, fmt::format("{:016x}", digest(job_.rank.job_key))));
    folder_->skip_parts_set_aside();
    part_file_.emplace(folder_->new_part(host_.node_name()));
  } catch (const std::exception& error) {
    if (job_.context.json || job_.parts) throw;
    why_no_folder_ = fmt::format(
        "The nodes have no folder in which to join their results. {} With --json, name a file on a "
        "file system that they share.",
        error.what());
    if (!holds_rank_0())
      tell(warning_lines({host_.node_name() + " is left out. " + why_no_folder_}));
    folder_.reset();
  }

  [[nodiscard]] NodePart part_of(const Run& run) {
    return {.machine = describe_machine(host_),
            .node_id = host_.node_id(),
            .ranks = leader_.ranks(),
            .job_ranks = job_.rank.job_ranks,
            .job_nodes = job_.rank.job_nodes,
            .started = started_,
            .command = job_.request.command,
            .setting = setting_,
            .run = run};
  }

  void save_part(const Run& run) {
    if (!folder_) return;
    std::ignore = folder_->new_part("");  // The result of an earlier command may have removed it.
    part_file_->write(result_json(part_of(run)));
  }

  [[nodiscard]] RunSeries series_of(const std::vector<NodePart>& parts) const {
    return {.command = job_.request.command,
            .setting = setting_,
            .runs = {merge_nodes(parts, why_no_folder_)},
            .phases = job_.plan.phases};
  }

  void keep_if_long() {
    if (read_clock(CLOCK_REALTIME) - started_ > long_run &&
        file_.default_to_state_folder("measure"))
      tell(file_.whereabouts());
  }

  void checkpoint(Runner& runner) {
    const auto run = runner.run_so_far();
    if (!run) return;
    save_part(*run);
    if (job_.parts || !folder_ || !holds_rank_0()) return;
    keep_if_long();
    file_.checkpoint(series_of(folder_->read()));
  }

  std::vector<NodePart> await_parts(bool has_failed) {
    const Seconds start = now();
    std::optional<Seconds> deadline;
    for (double pause = 0.005;; pause = std::min(pause * 1.5, 1.0)) {
      auto parts = folder_->read();
      if (!deadline && (has_failed || signals_.interruption()))
        deadline = now() + patience_after_failure;
      const bool some_are_running =
          std::ranges::any_of(parts, [](const NodePart& p) { return !p.run.is_finished; });
      const Seconds silence = now() - std::max(start, folder_->last_news());
      if (has_every_rank(parts) || (deadline && now() > *deadline) ||
          silence > (some_are_running ? patience_for_running : patience_for_absent)) {
        return parts;
      }
      std::this_thread::sleep_for(to_duration({deadline ? 0.02 : pause}));
    }
  }

  void collect(const Run& own, ExitStatus& exit_status) {
    auto parts = folder_ ? await_parts(own.exit_status.code != 0) : std::vector<NodePart>{};
    if (parts.empty()) parts.push_back(part_of(own));
    const bool is_whole = has_every_rank(parts);
    ExitStatus of_saving;
    report(series_of(parts), host_, file_, job_.options.is_quiet(), of_saving);
    if (exit_status.code == 0) exit_status = of_saving;
    if (!folder_) return;
    if (is_whole && of_saving.code == 0) return folder_->remove_read_parts();
    folder_->set_read_parts_aside();
    tell(fmt::format("To merge the nodes' parts again later: {}\n",
                     shell_words({"perwatt", "merge", folder_->path()})));
  }

  const RankedMeasure& job_;
  Leader& leader_;
  Signals& signals_;
  Host host_;
  ResultFile file_;
  Setting setting_;
  Seconds started_ = read_clock(CLOCK_REALTIME);
  std::optional<PartFolder> folder_;
  std::optional<OutputFile> part_file_;
  std::string why_no_folder_;
};

/// sudo closes the descriptor through which some launchers talk to a rank's MPI.
void require_launchers_descriptor() {
  if (!invoking_user() || !users_variable("PMI_FD") || environment_variable("PMI_FD")) return;
  throw UsageError(
      "This rank was started through sudo, which cuts it off from its launcher. Leave sudo out: "
      "perwatt doctor prints the rule that lets it set knobs as you.");
}

/// The warnings, after one line of figures if those are not saved anywhere.
std::string quiet_text(const RunSeries& series, const std::string& notice, bool is_saved) {
  const SeriesSummary summary = summarize(series.runs);
  const std::string figures = one_line_text(summary.mean) + table(metric_rows(summary), "ll");
  std::vector<std::string> warnings = summary.mean.warnings;
  if (!summary.mean.energy)
    warnings.push_back("Energy is not measured. " + summary.mean.why_no_energy.text());
  return (is_saved ? "" : notice + figures) + warning_lines(warnings);
}

ExitStatus follow(const RankedMeasure& job, const Follower& follower) {
  const auto address = follower.await_start();
  if (!address) return {1};  // The leader has said why.
  Signals signals;
  Launch launch = launch_at(job.request.command, job.plan.setting);
  launch.environment.merge(region_variables(*address));
  Child child{std::move(launch), signals};
  Run run = child.wait();
  follower.report(run);
  child.note_orphans(run);
  follower.report(run);
  if (run.launch_error) complain(*run.launch_error);
  return run.exit_status;
}

}  // namespace

ExitStatus RankedMeasure::run() const {
  require_launchers_descriptor();
  GpuRelay relay{context.host};
  auto role = join_node(context.host, rank, relay.resources());
  if (const auto* follower = std::get_if<Follower>(&role)) {
    const ExitStatus exit_status = follow(*this, *follower);
    // A launcher ends the other ranks only once it sees a failed one end.
    if (exit_status.code == 0) relay.await_last_reader();
    return exit_status;
  }
  Signals signals;
  Leader leader{std::get<File>(std::move(role)), rank};
  return NodeMeasure{*this, leader, signals}.run();
}

void report(const RunSeries& series, const Host& host, const ResultFile& file, bool is_quiet,
            ExitStatus& exit_status) {
  const auto& launch_error = series.runs.back().launch_error;
  if (launch_error) complain(*launch_error);
  const std::string notice = simulation_notice(sysroot_of(series, host));
  if (!launch_error || series.runs.size() > 1) {
    // A plot is for a person who is watching, and not for a job's log.
    const bool is_watched = !own_rank() && (allocation().scheduler.empty() || shows_progress());
    tell(is_quiet ? quiet_text(series, notice, file.is_named())
                  : notice + terminal_text(series, is_watched));
  }
  attempt(exit_status, [&] {
    file.save(series);
    tell(file.whereabouts());
  });
}

}  // namespace perwatt::cli
