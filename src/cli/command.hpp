#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/host.hpp"
#include "perwatt/errors.hpp"
#include "results/measurement.hpp"

namespace CLI {
class App;
}

namespace perwatt::cli {

/// Declares a command's options; one without help is for perwatt's own use, and is not listed.
/// The placeholder FILE or PATH marks a file, which no other option may then name.
/// It keeps CLI11, which is slow to compile, in one file.
class Arguments {
 public:
  explicit Arguments(CLI::App& app) : app_(app) {}

  void flag(const char* name, bool& value, const char* help);
  void text(const char* name, const char* placeholder, std::optional<std::string>& value,
            const char* help);
  /// An option that may be given several times.
  void texts(const char* name, const char* placeholder, std::vector<std::string>& values,
             const char* help);
  /// A file that is only read, and so may be named as another input too.
  void input(const char* name, const char* placeholder, std::optional<std::string>& value,
             const char* help);
  void integer(const char* name, long& value, long least, long most, const char* help);
  /// A finite number. It may be written as a fraction, such as 1/128.
  void number(const char* name, const char* placeholder, std::optional<double>& value,
              const char* help);
  /// A time with its unit, such as 2us or 30s.
  void time(const char* name, std::optional<Seconds>& value, Seconds least, Seconds most,
            const char* help);
  void choice(const char* name, const std::vector<std::string>& choices,
              std::optional<std::string>& value, const char* help);

 private:
  CLI::App& app_;
};

/// Throws the InputError "OPTION takes EXPECTED, not 'GIVEN'."
[[noreturn]] void refuse_value(std::string_view option, std::string_view expected,
                               std::string_view given);

/// What every command gets.
struct Context {
  Host host;
  std::vector<std::string> operands;
  /// The words after "--".
  std::vector<std::string> wrapped;
  std::optional<std::string> json;
  std::optional<std::string> html;
};

/// A fault in the command line itself. Every rank of a job finds it, so only the first reports it.
class UsageError : public InputError {
 public:
  using InputError::InputError;
};

/// Runs a `check` of the command line, whose InputError becomes a UsageError.
template <class Check>
auto as_usage(const Check& check) try {
  return check();
} catch (const InputError& error) {
  throw UsageError(error.what());
}

/// Whether a launcher started this process as a rank other than the first.
[[nodiscard]] bool is_later_rank();

using Action = std::function<ExitStatus(const Context&)>;

enum class Wraps { never, optionally, always };

/// Each command registers itself.
struct Command {
  /// If it has two words, the first names a family of commands.
  std::string_view name;
  std::string_view summary;
  std::string_view examples;
  /// It ends in "-- COMMAND...".
  Wraps wraps = Wraps::never;
  /// What it takes besides options, if anything.
  std::string_view operands;
  /// Declares the options, and returns what runs once they are parsed.
  Action (*declare)(Arguments& arguments);
};

/// Parses the command line and runs the command that it names. Throws InputError for bad usage.
[[nodiscard]] ExitStatus dispatch(std::vector<std::string> words);

/// The `declare` of a command whose `Options` declare themselves in their constructor.
template <class Options, auto run = &Options::run>
Action declare(Arguments& arguments) {
  auto options = std::make_shared<Options>(arguments);
  return [options](const Context& context) { return std::invoke(run, *options, context); };
}

}  // namespace perwatt::cli
