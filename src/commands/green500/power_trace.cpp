#include "commands/green500/power_trace.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "commands/green500/power_layout.hpp"
#include "core/text.hpp"
#include "perwatt/errors.hpp"

namespace perwatt {
namespace {

/// How often the key changes between rising and falling.
template <class Key>
std::size_t turns_in(const std::vector<PowerReading>& rows, Key PowerReading::*key) {
  std::size_t turns = 0;
  for (std::size_t i = 2; i < rows.size(); ++i)
    turns += (rows[i].*key < rows[i - 1].*key) != (rows[i - 1].*key < rows[i - 2].*key);
  return turns;
}

/// A logger that rounds its times to seconds stamps two rows alike, and skips a second close by.
bool skips_a_second_near(const std::vector<PowerReading>& rows, std::size_t place) {
  constexpr std::size_t reach = 5;
  for (std::size_t i = std::max(place, reach + 1) - reach; i < std::min(place + reach, rows.size());
       ++i) {
    if ((rows[i].time - rows[i - 1].time).value == 2) return true;
  }
  return false;
}

/// A column's last reading, and its place among the meter's.
struct LastValue {
  double value = NAN;
  std::size_t place = 0;
};

/// Where a counter last moved among the meter's readings, and its longest rest before that.
struct Ticks {
  std::size_t count = 0, last = 0, longest_rest = 0;
};

/// Adds up the columns of one meter's rows.
class MeterBuilder {
 public:
  MeterBuilder(std::string name, const PowerTrace& trace)
      : meter_{std::move(name)}, trace_(trace), last_(trace.columns.size()), ticks_(last_.size()) {}

  /// NaN is a poll that a counter missed.
  void add(PowerReading reading, const std::vector<double>& values) {
    for (const double value : values) reading.value += std::isnan(value) ? 0 : value;
    const std::size_t place = meter_.readings.size();
    meter_.readings.push_back(reading);
    // Each column is checked by itself, since the others could hide a fault in their sum.
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (std::isnan(values[i])) continue;
      const LastValue last = std::exchange(last_[i], {values[i], place});
      const double low = std::min(values[i], last.value);
      const double high = std::max(values[i], last.value);
      if (std::isnan(last.value)) {
        complete_from_ = place;
      } else if (trace_.is_energy) {
        follow_counter(i, last);
      } else if (dropout_ratio * low < high && values.size() > 1 &&
                 10 * high > reading.value / static_cast<double>(values.size())) {
        // An idle outlet may flicker about 0, and does not matter.
        note(i, last, " goes to or from 0, as a meter does that drops out");
      }
    }
  }

  void add(TraceDefect defect) { meter_.defects.push_back(std::move(defect)); }

  MeterLog finish(const Path& file) {
    auto& readings = meter_.readings;
    if (readings.empty()) fail_at(file, meter_.defects[0].line, meter_.defects[0].fault);
    for (std::size_t i = 0; i < last_.size(); ++i) {
      if (std::isnan(last_[i].value) || last_[i].place < complete_from_)
        fail_at(file, readings[complete_from_].line, trace_.columns[i] + " has no reading");
      // A logger may repeat the last value of a meter that no longer answers.
      const Ticks& ticks = ticks_[i];
      if (ticks.count < 3 || last_[i].place - ticks.last <= 10 * ticks.longest_rest) continue;
      const PowerReading& still = readings[ticks.last + 1];
      add({still.time, still.time, still.line, trace_.columns[i] + " stops counting"});
    }
    readings.resize(std::ranges::min(last_, {}, &LastValue::place).place + 1);
    readings.erase(readings.begin(), readings.begin() + static_cast<long>(complete_from_));
    std::erase_if(readings, [](const PowerReading& reading) { return std::isnan(reading.value); });
    return std::move(meter_);
  }

  /// A figure that is proportional to the mean power, among meters that cover the same time.
  [[nodiscard]] double load() const {
    const auto& rows = meter_.readings;
    if (rows.empty()) return 0;
    if (trace_.is_energy) return std::abs(rows.back().value - rows.front().value);
    double sum = 0;
    for (const PowerReading& row : rows) sum += row.value;
    return sum / static_cast<double>(rows.size());
  }

  [[nodiscard]] std::optional<Seconds> last_time() const {
    return meter_.readings.empty() ? std::nullopt : std::optional{meter_.readings.back().time};
  }

 private:
  void note(std::size_t column, LastValue last, const char* fault, bool is_outage = false) {
    const PowerReading& now = meter_.readings.back();
    const auto [from, to] = std::minmax(meter_.readings[last.place].time, now.time);
    add({from, to, now.line, trace_.columns[column] + fault, is_outage});
  }

  /// Fills in the polls that were missed since the `last`. Rows may be newest first.
  void follow_counter(std::size_t column, LastValue last) {
    const auto [value, place] = last_[column];
    const Seconds before = meter_.readings[last.place].time;
    const Seconds passed = meter_.readings[place].time - before;
    const bool falls = (value - last.value) * passed.value < 0;
    if (falls) note(column, last, " falls, so it was reset or is not cumulative energy");
    if (Ticks& ticks = ticks_[column]; value != last.value)
      ticks = {ticks.count + 1, place, std::max(ticks.longest_rest, place - ticks.last)};
    if (last.place + 2 < place) note(column, last, " has no reading", true);
    for (std::size_t i = last.place + 1; i < place; ++i) {
      const double share = (meter_.readings[i].time - before) / passed;
      meter_.readings[i].value +=
          falls || share < 0 || share > 1 ? NAN : std::lerp(last.value, value, share);
    }
  }

  MeterLog meter_;
  const PowerTrace& trace_;
  std::vector<LastValue> last_;
  std::vector<Ticks> ticks_;
  /// The first reading by which every column has had a value.
  std::size_t complete_from_ = 0;
};

class PowerReader {
 public:
  PowerReader(const Path& file, const TraceOptions& options)
      : table_(file), options_(options), trace_{.file = file}, times_(options.date_order) {
    try {
      layout_ = find_layout(table_, options, trace_.notes);
    } catch (const InputError& error) {
      refuse(error.what());
    }
    for (const PowerColumn& column : layout_.readings) trace_.columns.push_back(column.name);
    trace_.has_unit = layout_.readings[0].unit.has_value();
    trace_.is_energy = trace_.has_unit && layout_.readings[0].unit->is_energy;
    values_.resize(layout_.readings.size());
  }

  PowerTrace read() {
    while (table_.next()) take_row();
    for (const UnreadColumn& column : layout_.unread) {
      if (!column.tells_rows_apart()) continue;
      refuse(
          fmt::format("the rows are told apart by {0}, which is not read. If it names the meter, "
                      "give --meter-column '{0}'; if not, delete it or the rows that do not belong",
                      layout_.names[column.place()]));
    }
    for (std::size_t i = 0; i < layout_.labels.size() && options_.meters.empty(); ++i)
      check_that_meters_add_up(i);
    for (auto& [labels, builder] : meters_) {
      if (builder) put_in_order(trace_.meters.emplace_back(builder->finish(trace_.file)));
    }
    if (trace_.meters.empty()) refuse("--meter matches none of the meters: " + all_meters());
    return std::move(trace_);
  }

 private:
  [[noreturn]] void refuse(const std::string& fault) const {
    throw InputError(fmt::format("In {}, {}.", trace_.file.string(), printable(fault)));
  }

  void take_row() {
    const std::string_view time = table_[layout_.time];
    if (time == layout_.names[layout_.time])
      table_.fail("a second header names other columns; split the file here");
    if (table_.cells().size() > layout_.names.size())
      table_.fail(fmt::format("it has more cells than the {} of most rows", layout_.names.size()));
    if (time.find_first_of("0123456789") == std::string_view::npos) {
      // If that was a reading, it shows as a gap.
      trace_.timeless_lines.push_back(table_.line());
      return;
    }
    Names labels;
    for (const auto& [place, is_series] : layout_.labels) labels.emplace_back(table_[place]);
    const auto [entry, is_new] = meters_.try_emplace(std::move(labels));
    if (is_new &&
        (options_.meters.empty() || matches_any(options_.meters, join(entry->first, " "))))
      entry->second.emplace(join(entry->first, " "), trace_);
    if (!entry->second) return;
    MeterBuilder& meter = *entry->second;
    const Seconds now = time_of(meter.last_time());
    take_values(meter, now);
    if (first_row_.first == nullptr) first_row_ = {&meter, now};
    if (first_row_.first != &meter) return;
    for (UnreadColumn& column : layout_.unread) column.watch(table_, now == first_row_.second);
  }

  Seconds time_of(std::optional<Seconds> last) try {
    std::string text{table_[layout_.time]};
    if (layout_.is_time_split) text.append(" ").append(table_[layout_.time + 1]);
    if (text != stamp_text_) {
      const double number = table_.number(text);
      const auto stamp = times_.parse(std::isnan(number) ? text : fmt::format("{}", number));
      if (!stamp) throw InputError(fmt::format("'{}' is not a date and time", text));
      stamp_ = *stamp;
      if (stamp_.clock == Clock::elapsed) stamp_.time.value *= layout_.elapsed_scale;
    }
    const Timestamp stamp = options_.zone ? options_.zone->to_utc(stamp_, last) : stamp_;
    if (!std::exchange(stamp_text_, text).empty() && stamp.clock != trace_.clock)
      throw InputError(fmt::format("'{}' is not on the clock of the rows above", text));
    trace_.clock = stamp.clock;
    return stamp.time;
  } catch (const InputError& error) {
    table_.fail(error.what());
  }

  void take_values(MeterBuilder& meter, Seconds time) {
    static constexpr MeterUnit as_written;
    for (std::size_t i = 0; i < values_.size(); ++i) {
      const PowerColumn& column = layout_.readings[i];
      const std::string_view cell = table_[column.place];
      auto [number, own_unit] = split_unit(cell);
      if (layout_.unit) own_unit = parse_meter_unit(table_[*layout_.unit]);
      if (layout_.unit && !own_unit && !table_[*layout_.unit].empty())
        return meter.add({time, time, table_.line(), "the unit is not one of power or energy"});
      const MeterUnit& unit = own_unit ? *own_unit : column.unit ? *column.unit : as_written;
      values_[i] = table_.number(number) * unit.scale;
      if (i == 0 && table_.may_be_thousands(number)) trace_.may_have_thousands = true;
      if (values_[i] >= 0 && unit.is_energy == trace_.is_energy) continue;
      const bool is_missing = is_absent(cell) || lower_case(cell) == "nan";
      if (is_missing && trace_.is_energy) continue;
      return meter.add({time, time, table_.line(),
                        values_[i] < 0 ? column.name + " is negative"
                        : is_missing   ? column.name + " has no reading"
                                       : table_.number_fault(column.name, cell)});
    }
    meter.add({time, 0, table_.line()}, values_);
  }

  /// Exports may overlap, and then repeat rows. But rows of one time that follow each other, or a
  /// few blocks of rows whose times fall between each other's, are several meters'.
  void put_in_order(MeterLog& meter) const {
    auto& readings = meter.readings;
    const std::size_t blocks = 1 + turns_in(readings, &PowerReading::time);
    if (!std::ranges::is_sorted(readings, {}, &PowerReading::time))
      std::ranges::stable_sort(readings, {}, &PowerReading::time);
    std::size_t doubled = 0;
    for (std::size_t i = 1; i < readings.size(); ++i) {
      PowerReading &row = readings[i], &above = readings[i - 1];
      if (row.time != above.time || std::abs(row.line - above.line) != 1) continue;
      ++doubled;
      if (skips_a_second_near(readings, i)) row.value = above.value = (row.value + above.value) / 2;
    }
    if (3 * doubled > readings.size())
      refuse(fmt::format("rows that follow each other have the same time. {}", label_remedy));
    const auto is_repeat = [&](const PowerReading& kept, const PowerReading& other) {
      if (kept.time == other.time && kept.value != other.value) {
        meter.defects.push_back(
            {kept.time, kept.time, other.line,
             fmt::format("line {} has the same time and another reading. {}. If the clocks went "
                         "back, give --power-zone",
                         kept.line, label_remedy)});
      }
      return kept.time == other.time;
    };
    readings.erase(std::unique(readings.begin(), readings.end(), is_repeat), readings.end());
    if (turns_in(readings, &PowerReading::line) > std::max(3 * blocks, readings.size() / 20))
      refuse(fmt::format("several blocks of rows cover the same time. {}", label_remedy));
  }

  [[nodiscard]] std::string all_meters() const {
    Names names;
    for (const auto& [labels, builder] : meters_) names.push_back(join(labels, " "));
    return some_names(names);
  }

  void check_that_meters_add_up(std::size_t label) const {
    std::map<std::string, double> loads;
    for (const auto& [labels, builder] : meters_) loads[labels[label]] += builder->load();
    Names names;
    double sum = 0;
    for (const auto& [name, load] : loads) {
      names.push_back(name);
      sum += load;
    }
    const bool are_alike = are_numbered_alike(names);
    for (const auto& [name, load] : loads) {
      const bool is_sum =
          names.size() > 2 && std::abs(sum - 2 * load) < 0.01 * sum && may_name_a_whole(name);
      // Among numbered outlets, one without a number may be their feed.
      const bool is_odd = name.empty() || is_total(name) || name_has_word(name, total_words) ||
                          name_has_word(name, "inlet") ||
                          number_in_name(name).empty() != number_in_name(names[0]).empty();
      if (!is_sum && (are_alike || (!is_odd && !layout_.labels[label].second))) continue;
      refuse(fmt::format("{}. Choose with --meter; there are {}",
                         is_sum ? "the rows of '" + name + "' may be the sum of the others"
                                : "the rows may hold a total, or several quantities",
                         all_meters()));
    }
  }

  TableReader table_;
  const TraceOptions& options_;
  PowerTrace trace_;
  TraceLayout layout_;
  TimeParser times_;
  std::string stamp_text_;
  Timestamp stamp_;
  /// The meters by their labels. One that the user did not choose has no builder.
  std::map<Names, std::optional<MeterBuilder>> meters_;
  /// The first row's meter and time. The columns that are not read are watched for that meter.
  std::pair<const MeterBuilder*, Seconds> first_row_;
  std::vector<double> values_;
};

}  // namespace

PowerTrace read_power_trace(const Path& file, const TraceOptions& options) {
  return PowerReader{file, options}.read();
}

}  // namespace perwatt
