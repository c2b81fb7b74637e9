#pragma once

#include <optional>
#include <string>

#include "cli/command.hpp"
#include "core/output_file.hpp"
#include "report/html/report.hpp"
#include "results/result_json.hpp"

namespace perwatt::cli {

/// A stdout that does not take the text must not cost a result, so the command goes on.
void print(const std::string& text);
/// How perwatt should end, given how the command did and whether all that it printed was written.
[[nodiscard]] ExitStatus with_stdout_failure(ExitStatus exit_status);
/// To stderr. A closed stderr is no reason to stop.
void tell(const std::string& text);
void complain(const std::string& message);

/// The line that every printed result starts with on a simulated host; else nothing.
[[nodiscard]] std::string simulation_notice(const Host& host);
[[nodiscard]] std::string simulation_notice(const std::optional<std::string>& sysroot);

/// This host's, or else that of a simulated node from which the result has figures.
[[nodiscard]] std::optional<std::string> sysroot_of(const RunSeries& series, const Host& host);
[[nodiscard]] std::optional<std::string> sysroot_of(const Tuning& tuning, const Host& host);
template <class Result>
[[nodiscard]] std::optional<std::string> sysroot_of(const Result& /*result*/, const Host& host) {
  return host.sysroot();
}

/// 2 for bad usage or input, else 1.
[[nodiscard]] int exit_status_for(const std::exception& error);

/// Runs a step that must not keep the rest from happening. If it throws, that is reported, and
/// becomes the `exit_status` unless the command has failed already.
void attempt(ExitStatus& exit_status, const std::function<void()>& step);

/// Warns if this build cannot draw its charts.
void write_report(const OutputFile& file, const html::Report& report);

/// The files named with --json and --html, if any.
class ResultFile {
 public:
  /// Throws InputError if one cannot be written.
  explicit ResultFile(const Context& context);

  /// Without --json, keeps the result in the user's state folder from now on. True the first time.
  bool default_to_state_folder(std::string_view command);

  /// Whether the user named a file.
  [[nodiscard]] bool is_named() const { return page_ || (file_ && whereabouts_.empty()); }

  /// None if nothing is saved, or only to a stream.
  [[nodiscard]] std::optional<Path> path() const {
    return file_ && !file_->is_stream() ? std::optional{file_->path()} : std::nullopt;
  }

  /// Writes the text of a result, and then its report.
  void write(const std::string& result) const;

  template <class Result>
  void save(const Result& result) const {
    if (file_ || page_) write(json_of(result));
  }

  /// Saves a result that is still growing, without a report. A failure is left for the final `save`
  /// to report.
  template <class Result>
  void checkpoint(const Result& result) const {
    try {
      if (!path()) return;
      keep_earlier_attempts();
      file_->write(json_of(result));
    } catch (const std::exception&) {
      return;
    }
  }

  /// A new name for a folder of nodes' parts: beside the file, or else in the state folder.
  [[nodiscard]] static Path parts_folder(const Context& context, const std::string& key);

  /// Says where the result is, if the user did not choose the place.
  [[nodiscard]] std::string whereabouts() const;

 private:
  void keep_earlier_attempts() const;
  [[nodiscard]] Machine own_machine() const;

  template <class Result>
  [[nodiscard]] std::string json_of(const Result& result) const {
    Machine machine = own_machine();
    machine.sysroot = sysroot_of(result, host_);
    return result_json(machine, result);
  }

  const Host& host_;
  std::optional<OutputFile> file_;
  std::optional<OutputFile> page_;
  std::string whereabouts_;
  mutable bool has_written_ = false;
};

}  // namespace perwatt::cli
