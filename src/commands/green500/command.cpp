#include <fmt/format.h>

#include <cmath>

#include "cli/result_file.hpp"
#include "commands/green500/assessment.hpp"
#include "commands/hpl/hpl_log.hpp"
#include "core/line_reader.hpp"
#include "core/parse.hpp"
#include "core/registry.hpp"
#include "core/text.hpp"
#include "report/figures.hpp"
#include "report/terminal/text.hpp"

namespace perwatt::cli {
namespace {

using Text = std::optional<std::string>;

std::optional<TimeZone> zone_of(const Text& name) {
  return name ? std::optional{TimeZone{*name}} : std::nullopt;
}

std::string run_table(const std::vector<LoggedRun>& runs) {
  constexpr const char* checks[] = {"not checked", "passed", "FAILED"};
  std::vector<report::Row> rows{{"run", "N", "NB", "grid", "Gflop/s", "start"}};
  for (const LoggedRun& run : runs) {
    rows.push_back({std::to_string(rows.size()), std::to_string(run.n), std::to_string(run.nb),
                    fmt::format("{}x{}", run.p, run.q), figure(run.gflops),
                    run.start ? describe(*run.start) : "",
                    run.is_mixed ? "mixed precision" : checks[static_cast<int>(run.check)]});
  }
  const std::string text = report::aligned(rows, "rrrrrll");
  return text.substr(0, text.size() - 1);
}

/// `number` counts from 1, and is 0 if the user named none.
LoggedRun valid_run(const Path& log, long number) {
  const auto runs = read_hpl_log(log);
  if (number > std::ssize(runs) || (number == 0 && runs.size() > 1)) {
    throw InputError(fmt::format("{} has {}. Choose one with --run:\n{}", log.string(),
                                 count_of(runs.size(), "run"), run_table(runs)));
  }
  const LoggedRun& run = runs[std::max(number - 1, 0L)];
  if (run.is_mixed)
    fail_at(log, run.line, "this run is in mixed precision, which is not a Green500 result");
  if (run.check == LoggedRun::Check::failed)
    fail_at(log, run.line, "this run FAILED its residual check, so it gets no score");
  if (run.check == LoggedRun::Check::absent)
    fail_at(log, run.line, "no residual check follows this run, so it gets no score");
  if (run.gflops <= 0) fail_at(log, run.line, "this run has no rate");
  return run;
}

class Green500Command {
 public:
  explicit Green500Command(Arguments& arguments) {
    constexpr long most = 100'000'000;
    arguments.input("--power", "FILE", power_, "A meter's CSV, of power or cumulative energy");
    arguments.input("--hpl-log", "FILE", log_, "The output of HPL, or of perwatt linpack");
    arguments.integer("--run", run_, 1, most, "Which run of the log, from 1");
    arguments.text("--start", "TIME", start_, "Of the core phase, in place of the log's");
    arguments.text("--end", "TIME", end_, "Of the core phase");
    arguments.text("--gflops", "RATE", gflops_, "The run's Gflop/s, if there is no log");
    arguments.integer("--nodes-measured", nodes_.measured, 1, most, "Nodes behind the meter");
    arguments.integer("--nodes-total", nodes_.total, 1, most, "Nodes that ran HPL");
    arguments.text("--interconnect-power", "12kW", interconnect_,
                   "Added after scaling; 0W if the meter sees it");
    arguments.text("--job-start", "TIME", job_start_, "Of the full run, for levels 2 and 3");
    arguments.text("--job-end", "TIME", job_end_, "Of the full run");
    arguments.texts("--column", "NAME", columns_, "A column to add up, or a pattern: 'pdu*'");
    arguments.texts("--meter-column", "NAME", meter_columns_, "A column that names a row's meter");
    arguments.texts("--meter", "NAME", meters_, "A meter whose rows to add up, or a pattern");
    arguments.text("--time-column", "NAME", time_column_, "If several columns hold times");
    arguments.text("--unit", "UNIT", unit_, "Of columns that name none: W, kW, J, kWh, ...");
    arguments.text("--power-zone", "ZONE", power_zone_,
                   "Of the meter's times: UTC, +02:00 or Europe/Berlin");
    arguments.text("--run-zone", "ZONE", run_zone_, "Of the log's times, and of those given here");
    arguments.choice("--date-order", {"dmy", "mdy"}, date_order_, "For dates such as 01/02/2024");
    arguments.choice("--stamps", {"start", "end"}, stamps_,
                     "Readings are means, stamped at this end of their interval");
    arguments.time("--max-gap", max_gap_, {1e-3}, {1e5},
                   "The longest gap between readings, as in 30s");
  }

  [[nodiscard]] ExitStatus run(const Context& context) const {
    check_usage();
    const ResultFile file{context};
    const Submission run = submission();
    const Green500 green = assess(run, read_power_trace(*power_, trace_options()));
    file.show_and_save(file.result("green500", green));
    return {};
  }

 private:
  void check_usage() const {
    if (!power_)
      throw InputError("Name the meter's file with --power. See perwatt green500 --help.");
    if (log_ ? gflops_.has_value() : !(start_ && end_ && gflops_))
      throw InputError("Give either --hpl-log, or all of --start, --end and --gflops.");
    if (run_ > 0 && !log_) throw InputError("--run chooses a run of --hpl-log.");
    if ((nodes_.measured > 0) != (nodes_.total > 0))
      throw InputError("--nodes-measured and --nodes-total go together.");
    if (nodes_.measured > nodes_.total)
      throw InputError("--nodes-measured cannot be more than --nodes-total.");
  }

  [[nodiscard]] DateOrder date_order() const {
    if (!date_order_) return DateOrder::unknown;
    return date_order_ == "dmy" ? DateOrder::day_first : DateOrder::month_first;
  }

  [[nodiscard]] TraceOptions trace_options() const {
    const auto unit = parse_meter_unit(unit_.value_or(""));
    if (unit_ && !unit) refuse_value("--unit", "one such as W, kW, MW, mW, J, Wh or kWh", *unit_);
    return {.time_column = time_column_,
            .columns = columns_,
            .meter_columns = meter_columns_,
            .meters = meters_,
            .unit = unit,
            .zone = zone_of(power_zone_),
            .date_order = date_order()};
  }

  [[nodiscard]] Period in_run_zone(Period period) const {
    const auto zone = zone_of(run_zone_);
    return zone ? Period{zone->to_utc(period.start), zone->to_utc(period.end)} : period;
  }

  [[nodiscard]] std::optional<Period> period(const char* start_option, const Text& start,
                                             const char* end_option, const Text& end) const {
    if (!start && !end) return std::nullopt;
    if (!start || !end)
      throw InputError(fmt::format("{} and {} go together.", start_option, end_option));
    const auto time = [&](const char* option, const std::string& text) {
      const auto stamp = TimeParser{date_order()}.parse(text);
      if (!stamp) refuse_value(option, "a time such as '2024-01-31 10:00:00', or seconds", text);
      return *stamp;
    };
    return in_run_zone({time(start_option, *start), time(end_option, *end)});
  }

  [[nodiscard]] Coverage coverage() const {
    Coverage coverage;
    if (nodes_.total > 0) coverage.nodes = nodes_;
    if (!interconnect_) return coverage;
    const auto [text, unit] = split_unit(*interconnect_);
    const auto number = parse_number(text);
    if (!(number >= 0) || (unit ? unit->is_energy : number != 0))
      refuse_value("--interconnect-power", "a power with its unit, as in 12kW", *interconnect_);
    coverage.interconnect = Watts{*number * unit.value_or(MeterUnit{}).scale};
    return coverage;
  }

  [[nodiscard]] Submission submission() const {
    const auto core = period("--start", start_, "--end", end_);
    Submission run{.gflops = parse_number(gflops_.value_or("")).value_or(0),
                   .core = core.value_or(Period{}),
                   .job = period("--job-start", job_start_, "--job-end", job_end_),
                   .is_logged = !core,
                   .coverage = coverage(),
                   .averaging = {.longest_gap = max_gap_}};
    if (stamps_) run.averaging.stamps = stamps_ == "start" ? Stamps::starts : Stamps::ends;
    if (log_) take_log(run);
    if (run.gflops <= 0) refuse_value("--gflops", "a positive number, as in 1.194e9", *gflops_);
    return run;
  }

  void take_log(Submission& run) const {
    const LoggedRun logged = valid_run(*log_, run_);
    run.gflops = logged.gflops;
    if (run.is_logged) {
      if (!logged.start || !logged.end)
        fail_at(*log_, logged.line, "this run has no start and end times; give --start and --end");
      run.core = in_run_zone({*logged.start, *logged.end});
    }
    const Seconds length = run.core.end.time - run.core.start.time;
    // HPL prints whole seconds.
    const double excess = std::abs((length - logged.time).value);
    if (excess <= 2) return;
    const auto fault = fmt::format("took {:.6g} s, but its start and end are {:.6g} s apart",
                                   logged.time.value, length.value);
    if (run.is_logged && excess > 1700)
      fail_at(*log_, logged.line, "this run " + fault + ". If the clocks changed, give --run-zone");
    run.warnings.push_back("The run " + fault + ".");
  }

  Text power_, log_, start_, end_, gflops_, job_start_, job_end_, interconnect_;
  Text time_column_, unit_, power_zone_, run_zone_, date_order_, stamps_;
  std::optional<Seconds> max_gap_;
  std::vector<std::string> columns_, meter_columns_, meters_;
  long run_ = 0;
  NodeCounts nodes_;
};

const Registration<Command> green500_command{
    {.name = "green500",
     .summary =
         "Give an HPL run's Gflop/s per watt from a meter's file, and check Green500's rules",
     .examples = "  perwatt green500 --power pdu.csv --hpl-log HPL.out\n"
                 "  perwatt green500 --power rack.csv --hpl-log HPL.out --run 2 \\\n"
                 "      --nodes-measured 32 --nodes-total 256 --interconnect-power 12kW\n"
                 "  perwatt green500 --power meter.csv --unit kW --gflops 52000 \\\n"
                 "      --start '2024-01-31 10:00:00' --end '2024-01-31 10:42:10'",
     .declare = declare<Green500Command>}};

}  // namespace
}  // namespace perwatt::cli
