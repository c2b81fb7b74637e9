#include "tune/sweep.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include "core/statistics.hpp"
#include "core/table_reader.hpp"
#include "core/text.hpp"
#include "perwatt/errors.hpp"

namespace perwatt {
namespace {

/// A sweep has one column for each of these effects, whichever knob had it.
constexpr std::array knob_columns{"core_mhz", "mem_mhz", "uncore_mhz", "power_cap_w"};
constexpr std::array column_effects{Effect::core_clock, Effect::memory_clock, Effect::uncore_clock,
                                    Effect::power_cap};
constexpr long names_shown = 5;
constexpr long max_rows = 1'000'000;
/// Columns in which repeats of one setting may differ: those that are read, counts and results.
constexpr std::string_view incidental_columns =
    "core_mhz mem_mhz uncore_mhz power_cap_w time_s energy_j voltage_v "
    "run rep repeat repetition trial seed sample id index date timestamp "
    "note notes comment power power_w avg_power_w edp ed2p gflops temp_c temperature_c";

struct Repeats {
  long line = 0;
  Names first_row;
  std::vector<double> times, energies, voltages;
};

using Key = std::array<std::optional<double>, knob_columns.size()>;
using Groups = std::map<Key, Repeats, std::greater<>>;

/// So that "Time (s)" is time_s.
Names plain_names(Names names) {
  for (std::string& name : names) name = join(words_of(lower_case(name)), "_");
  return names;
}

/// The unit may follow in a row of its own.
bool names_a_time(const Names& names) {
  const Names plain = plain_names(names);
  return std::ranges::count(plain, "time_s") + std::ranges::count(plain, "time") > 0;
}

class SweepReader {
 public:
  explicit SweepReader(const Path& file)
      : file_(file),
        table_(file, names_a_time, "time_s, energy_j, core_mhz and so on"),
        names_(plain_names(table_.names())) {
    for (const std::string& name : table_.names()) {
      const std::string plain = plain_names({name})[0];
      if (!plain.empty() && std::ranges::count(names_, plain) > 1)
        fail_at(file, table_.header_line(), "two columns are named " + plain);
      for (const std::string read : {"time_s (", "energy_j (", "_mhz (", "power_cap_w ("}) {
        if (lower_case(name).find(read) != std::string::npos)
          fail_at(file, table_.header_line(), name + " has two units");
      }
    }
    if (std::ranges::count(names_, "time_s") == 0)
      throw InputError(file.string() + " has no header with a column time_s.");
  }

  Groups read(const std::optional<std::string>& wanted) {
    std::set<std::string> workloads;
    for (long rows = 1; table_.next(); ++rows) {
      if (rows > max_rows) table_.fail("a sweep can have a million rows at most");
      const std::string workload = unguarded(text("workload"));
      if (!wanted && !workloads.empty() && !workloads.contains(workload) && is_total(workload))
        table_.fail("this row holds totals; delete it, or name the workload with --workload");
      if (table_.cells().size() == 1)
        table_.fail("this is no row of the sweep; start a remark with #");
      workloads.insert(workload);
      if (wanted ? workload == *wanted : workloads.size() == 1) take_row();
    }
    if (workloads.empty()) throw InputError(file_.string() + " has no rows below its header.");
    if (wanted ? workloads.contains(*wanted) : workloads.size() == 1) return std::move(groups_);
    const Names some{workloads.begin(),
                     std::next(workloads.begin(), std::min(std::ssize(workloads), names_shown))};
    throw InputError(printable(fmt::format(
        "{} has {}. Name one with --workload: {}{}", file_.string(),
        wanted ? fmt::format("no workload '{}'", *wanted) : count_of(workloads.size(), "workload"),
        join(some, ", "), some.size() < workloads.size() ? ", ..." : "")));
  }

 private:
  [[nodiscard]] std::string_view text(std::string_view column) const {
    return table_[std::ranges::find(names_, column) - names_.begin()];
  }

  [[nodiscard]] std::optional<double> positive(std::string_view column) const {
    if (is_absent(text(column))) return std::nullopt;
    const double value = table_.number(text(column));
    // No clock is as low as 2.400 MHz.
    if (std::isnan(value) || (column.ends_with("mhz") && table_.may_be_thousands(text(column))))
      table_.fail(table_.number_fault(column, text(column)));
    if (value <= 0) table_.fail(fmt::format("{} is {}, and must be above 0", column, value));
    return value;
  }

  void take_row() {
    Key key;
    std::ranges::transform(knob_columns, key.begin(), [&](auto name) { return positive(name); });
    const auto time = positive("time_s");
    if (!time) table_.fail("time_s is empty");
    Repeats& repeats = groups_[key];
    if (repeats.line == 0)
      repeats = {table_.line(), {table_.cells().begin(), table_.cells().end()}};
    repeats.first_row.resize(names_.size());
    static const Names incidental = split(incidental_columns, ' ');
    for (std::size_t i = 0; i < names_.size(); ++i) {
      // An unnamed first column is a spreadsheet's or pandas's count of the rows.
      const bool may_differ =
          std::ranges::count(incidental, names_[i]) > 0 || (i == 0 && names_[i].empty());
      if (may_differ || table_[i] == repeats.first_row[i]) continue;
      table_.fail(fmt::format(
          "line {} has the same setting, but differs in the column '{}', which is not read. Call "
          "it one of {}, or put it into the workload's name, or delete it if the rows are repeats",
          repeats.line, table_.names()[i], fmt::join(knob_columns, ", ")));
    }
    repeats.times.push_back(*time);
    if (const auto energy = positive("energy_j")) repeats.energies.push_back(*energy);
    if (const auto voltage = positive("voltage_v")) repeats.voltages.push_back(*voltage);
  }

  Path file_;
  TableReader table_;
  Names names_;
  Groups groups_;
};

std::string cell(std::optional<double> number) {
  return number ? fmt::format("{:.7g}", *number) : "";
}

}  // namespace

Effect effect_of(const std::string& name) {
  if (const Knob* knob = find_knob(name)) return knob->effect;
  const auto* column = std::ranges::find(knob_columns, name);
  return column == knob_columns.end() ? Effect::unmodelled
                                      : column_effects[column - knob_columns.begin()];
}

std::optional<std::string> sweep_column(const std::string& knob) {
  const auto* effect = std::ranges::find(column_effects, effect_of(knob));
  if (effect == column_effects.end()) return std::nullopt;
  return knob_columns[effect - column_effects.begin()];
}

std::vector<Trial> read_sweep(const Path& file, const std::optional<std::string>& workload) {
  const Groups groups = SweepReader{file}.read(workload);
  std::vector<std::size_t> varying;
  for (std::size_t c = 0; c < knob_columns.size(); ++c) {
    const auto differs = [&](const auto& group) {
      return group.first[c] != groups.begin()->first[c];
    };
    if (std::ranges::any_of(groups, differs)) varying.push_back(c);
  }
  if (varying.empty())
    throw InputError(fmt::format(
        "In {}, none of core_mhz, mem_mhz, uncore_mhz and power_cap_w varies.", file.string()));
  std::vector<Trial> trials;
  for (const auto& [key, repeats] : groups) {
    Trial& trial = trials.emplace_back(Trial{.time = {mean(repeats.times)}});
    for (const std::size_t c : varying) {
      if (!key[c])
        fail_at(file, repeats.line,
                fmt::format("{} is empty, and other rows have it", knob_columns[c]));
      trial.setting.push_back({knob_columns[c], cell(key[c]), key[c]});
    }
    if (!repeats.energies.empty()) trial.energy = Joules{mean(repeats.energies)};
    if (!repeats.voltages.empty()) trial.voltage = mean(repeats.voltages);
  }
  return trials;
}

std::string sweep_csv(const Tuning& tuning, const std::string& workload) {
  std::string text = "workload,core_mhz,mem_mhz,uncore_mhz,power_cap_w,voltage_v,time_s,energy_j\n";
  for (const Trial& trial : tuning.trials) {
    if (trial.failure) continue;
    std::string name = workload;
    std::map<std::string, std::optional<double>> values;
    for (const Choice& choice : trial.setting) {
      const auto column = sweep_column(choice.name);
      if (!column || !values.emplace(*column, choice.number).second)
        name += fmt::format(" {}={}", choice.name, choice.text);
    }
    text += csv_cell(name);
    for (const char* column : knob_columns) text += "," + cell(values[column]);
    const double scale = tuning.trials[0].work.value_or(1) / trial.work.value_or(1);
    const Joules base = tuning.base_power.value_or(Watts{}) * trial.time * tuning.node_count;
    text += fmt::format(",{},{},{}\n", cell(trial.voltage), cell(trial.time.value * scale),
                        trial.energy ? cell((*trial.energy - base).value * scale) : "");
  }
  return text;
}

}  // namespace perwatt
