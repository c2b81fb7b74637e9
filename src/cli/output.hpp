#pragma once

#include <optional>
#include <string>

#include "cli/command.hpp"
#include "results/output_file.hpp"
#include "results/result_json.hpp"

namespace perwatt::cli {

/// Throws Error if stdout does not take the text.
void print(const std::string& text);
/// To stderr. A closed stderr is no reason to stop.
void tell(const std::string& text);
void complain(const std::string& message);

/// The line that every printed result starts with on a simulated host; else nothing.
[[nodiscard]] std::string simulation_notice(const Host& host);

/// The file named with --json, if any.
class ResultFile {
 public:
  /// Throws InputError if it cannot be written.
  explicit ResultFile(const Context& context);

  /// Without --json, keeps the result in the user's state folder from now on.
  void default_to_state_folder(std::string_view command);

  template <class Result>
  void save(const Result& result) const {
    if (file_) file_->write(result_json(describe_machine(host_), result));
  }

  /// Saves a result that is still growing. A failure is left for the final `save` to report.
  template <class Result>
  void checkpoint(const Result& result) const {
    try {
      if (file_ && !file_->is_stream()) save(result);
    } catch (const std::exception&) {
      return;
    }
  }

  /// Says where the result is, if the user did not choose the place.
  [[nodiscard]] std::string whereabouts() const;

 private:
  const Host& host_;
  std::optional<OutputFile> file_;
  std::string whereabouts_;
};

}  // namespace perwatt::cli
