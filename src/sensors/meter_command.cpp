#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "core/process.hpp"
#include "core/registry.hpp"
#include "core/text.hpp"
#include "sensors/sensor.hpp"
#include "sensors/watts_line.hpp"

namespace perwatt {
namespace {

constexpr Seconds period{1};
constexpr Seconds first_reading_timeout{15};
/// A reading that is older than this, and than two of the program's own pauses, is out of date.
constexpr Seconds max_reading_age{5};
constexpr std::size_t longest_line = 4096;

/// Runs a user's program that prints watts, again each second if it ends, and keeps the latest.
class MeterProgram {
 public:
  explicit MeterProgram(std::string command)
      : command_(std::move(command)),
        thread_([this](const std::stop_token& stop) { serve(stop); }) {}

  Reading latest() {
    const std::scoped_lock lock{mutex_};
    return latest_ && now() - last_reading_time_ < std::max(max_reading_age, longest_pause_ * 2)
               ? Reading{.power = latest_->power}
               : Reading{};
  }

  /// Waits for the first reading, and returns what is wrong if none comes.
  std::optional<std::string> first_fault() {
    std::unique_lock lock{mutex_};
    changed_.wait_for(lock, to_duration(first_reading_timeout), [&] { return latest_ || status_; });
    if (is_ambiguous_) return fmt::format("it prints several lines like '{}' at once", last_line_);
    if (latest_) return std::nullopt;
    if (!last_line_.empty()) return fmt::format("'{}' is not a number of watts", last_line_);
    return status_ ? fmt::format("it printed nothing, and ended with status {}", *status_)
                   : "it has printed nothing; a program that keeps running must flush each line";
  }

 private:
  void serve(const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      const auto next = std::chrono::steady_clock::now() + to_duration(period);
      const Seconds start = now();
      const int status = run_once(stop);
      std::unique_lock lock{mutex_};
      status_ = status;
      if (status != 0 || last_reading_time_ < start) latest_.reset();
      changed_.notify_all();
      changed_.wait_until(lock, stop, next, [] { return false; });
    }
  }

  int run_once(const std::stop_token& stop) try {
    auto [output, their_end] = make_pipe();
    const File nothing = File::open("/dev/null", O_RDONLY);
    const Started started = start_process({.command = {"/bin/sh", "-c", command_},
                                           .input = nothing.descriptor(),
                                           .output = their_end.descriptor(),
                                           .is_detached = true,
                                           .dies_with_thread = true});
    their_end = {};
    if (started.error != 0) return 126;
    const std::stop_callback end_it{stop, [&] { ::kill(-started.process, SIGKILL); }};
    read_lines(output, stop);
    return await_process(started.process);
  } catch (const Error&) {
    return 126;
  }

  void read_lines(const File& output, const std::stop_token& stop) {
    std::string pending;
    std::array<char, longest_line> buffer;
    pollfd waiting{output.descriptor(), POLLIN};
    while (!stop.stop_requested()) {
      if (::poll(&waiting, 1, 500) <= 0) continue;
      const auto count = ::read(output.descriptor(), buffer.data(), buffer.size());
      pending.append(count > 0 ? std::string_view{buffer.data(), static_cast<std::size_t>(count)}
                               : "\n");
      const auto end = pending.find_last_of('\n') + 1;
      take(split(pending.substr(0, end), '\n'));
      pending.erase(0, pending.size() > longest_line + end ? pending.size() : end);
      if (count <= 0) return;
    }
  }

  /// The first line with a power sets the label, and lines with other labels are ignored.
  void take(const std::vector<std::string>& lines) {
    const std::scoped_lock lock{mutex_};
    const bool is_first_batch = !label_;
    for (const std::string& line : lines) {
      const auto parsed = parse_watts_line(line);
      if (!label_) last_line_ = printable(line.substr(0, 80));
      if (!parsed || parsed->label != label_.value_or(parsed->label)) continue;
      // Two at once are two supplies or two GPUs, and taking either would be wrong.
      is_ambiguous_ = is_ambiguous_ || (is_first_batch && label_);
      label_ = parsed->label;
      latest_ = parsed;
      if (last_reading_time_ > Seconds{})
        longest_pause_ = std::max(longest_pause_, now() - last_reading_time_);
      last_reading_time_ = now();
    }
    changed_.notify_all();
  }

  std::string command_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::optional<std::string> label_;
  std::optional<WattsLine> latest_;
  Seconds last_reading_time_;
  Seconds longest_pause_;
  std::string last_line_;
  bool is_ambiguous_ = false;
  std::optional<int> status_;
  std::jthread thread_;  // It is declared last, so that it stops first.
};

void probe_command(const ProbeContext& context) {
  if (!context.options.meter_command) return;
  const auto program = std::make_shared<MeterProgram>(*context.options.meter_command);
  if (const auto fault = program->first_fault()) {
    return context.found.absences.push_back(
        {"meter-command",
         {fmt::format("The meter command gives no reading: {}.", *fault),
          "Make it print one figure for the node, such as 412.5 or 412.5 W."},
         Part::node});
  }
  SensorInfo info = context.on_node("meter-command", Part::node, period);
  info.is_chosen = true;
  context.found.sensors.push_back({info, [program] { return program->latest(); }});
}

const Registration<SensorSource> meter_command_source{
    {.name = "meter-command", .rank = 0, .probe = probe_command}};

}  // namespace
}  // namespace perwatt
