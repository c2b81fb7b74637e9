#include "commands/hpl/hpl_log.hpp"

#include <fmt/chrono.h>

#include <algorithm>
#include <cmath>

#include "core/line_reader.hpp"
#include "core/parse.hpp"
#include "core/text.hpp"
#include "perwatt/errors.hpp"

namespace perwatt {
namespace {

constexpr std::string_view start_label = "HPL_pdgesv() start time";
constexpr std::string_view end_label = "HPL_pdgesv() end time";
constexpr std::string_view residual_label = "||Ax-b||_oo";
constexpr std::string_view phase_label = "perwatt core phase:";
constexpr std::string_view mixed_variant = "MxP";

std::string rule(char mark) { return std::string(80, mark) + "\n"; }

std::string local_text(std::chrono::system_clock::time_point time) {
  const std::time_t seconds = std::chrono::system_clock::to_time_t(time);
  std::tm local{};
  ::localtime_r(&seconds, &local);
  return fmt::format("{:%a %b %e %T %Y}", local);
}

std::string utc_text(std::chrono::system_clock::time_point time) {
  return describe(Timestamp{{std::chrono::duration<double>{time.time_since_epoch()}.count()}});
}

std::string without_colours(std::string line) {
  for (std::size_t at = 0; (at = line.find("\x1b[", at)) != std::string::npos;)
    line.erase(at, std::min(line.find_first_not_of("0123456789;", at + 2), line.size()) + 1 - at);
  return line;
}

std::optional<std::string_view> after(std::string_view label, std::string_view line) {
  const auto at = line.find(label);
  if (at == std::string_view::npos) return std::nullopt;
  return trim(line.substr(at + label.size()));
}

bool has_any(std::string_view line, std::initializer_list<std::string_view> labels) {
  return std::ranges::any_of(labels, [&](auto label) { return after(label, line).has_value(); });
}

/// A launcher may put the rank in front, as in "0:" or "[1,0]<stdout>:".
std::vector<std::string> log_words(const std::string& line) {
  return split(replaced(replaced(line, "\t", " "), ":", " "), ' ');
}

/// Such as netlib's WR11C2R4, NVIDIA's WC0 or AMD's WRC17R4C32c.
bool is_variant(std::string_view word) {
  return word.starts_with(mixed_variant) || word.starts_with("WR") || word.starts_with("WC");
}

class LogReader {
 public:
  /// Throws InputError without the file and the line.
  void take(const std::string& line, long number) {
    if (has_any(line, {"End of Tests.", "HPL-NVIDIA"})) is_mixed_ = false;
    if (has_any(line, {"HPL-MxP", "HPL MxP", "HPL-AI", "HPL_AI"})) is_mixed_ = has_mixed_ = true;
    if (take_result(line, number) || runs_.empty() || (is_mixed_ && !runs_.back().is_mixed)) return;
    LoggedRun& run = runs_.back();
    if (const auto start = after(start_label, line)) run.start = time_of(*start);
    if (const auto end = after(end_label, line)) run.end = time_of(*end);
    if (const auto phase = after(phase_label, line)) {
      run.start = time_of(phase->substr(0, phase->find(" to ")));
      run.end = time_of(after(" to ", *phase).value_or(""));
    }
    // HPL 1.0 has three checks.
    if (!after(residual_label, line) || run.check == LoggedRun::Check::failed) return;
    if (after("PASSED", line)) run.check = LoggedRun::Check::passed;
    if (after("FAILED", line)) run.check = LoggedRun::Check::failed;
  }

  [[nodiscard]] const std::vector<LoggedRun>& runs() const { return runs_; }
  [[nodiscard]] bool has_mixed() const { return has_mixed_; }

 private:
  bool take_result(const std::string& line, long number) {
    auto words = log_words(line);
    if (const auto first = std::ranges::find(words, "T/V");
        std::find(first, words.end(), "NB") != words.end()) {
      // NVIDIA's rate for each GPU follows in brackets. HPL-GPU's "CPU time" has a blank in it.
      header_ =
          split(replaced(lower_case(join({first, words.end()}, " ")), "cpu time", "cpu"), ' ');
      return false;
    }
    words.erase(words.begin(), std::ranges::find_if(words, is_variant));
    if (words.size() < 3 || !parse_integer(words[1]) || !parse_integer(words[2])) return false;
    const auto number_under = [&](std::string_view name) {
      const auto is_named = [&](const std::string& own) {
        return own.substr(0, own.find('(')) == name;
      };
      const std::size_t place = std::ranges::find_if(header_, is_named) - header_.begin();
      return place < std::min(header_.size(), words.size())
                 ? parse_number(words[place]).value_or(-1)
                 : -1;
    };
    const auto integer = [&](auto name) { return std::lround(std::min(number_under(name), 1e15)); };
    const LoggedRun run{.line = number,
                        .n = integer("n"),
                        .nb = integer("nb"),
                        .p = integer("p"),
                        .q = integer("q"),
                        .time = {number_under("time")},
                        .gflops = std::max(number_under("gflops"), number_under("gflop/s")),
                        .is_mixed = is_mixed_ || words[0].starts_with(mixed_variant)};
    if (std::min({run.n + 1, run.nb, run.p, run.q}) < 1 || run.time.value < 0 || run.gflops < 0 ||
        (words.size() > header_.size() && parse_number(words[header_.size()])))
      throw InputError(
          "a result line should have N, NB, P, Q, Time and Gflops, as the line T/V above it names "
          "them");
    runs_.push_back(run);
    return true;
  }

  Timestamp time_of(std::string_view text) {
    const auto stamp = times_.parse(text);
    if (!stamp || stamp->clock == Clock::elapsed)
      throw InputError(fmt::format("'{}' is not a date and time", text));
    return *stamp;
  }

  std::vector<LoggedRun> runs_;
  /// This starts as netlib's header, for a log from which the header was cut.
  std::vector<std::string> header_{"t/v", "n", "nb", "p", "q", "time", "gflops"};
  TimeParser times_;
  /// A mixed-precision program has named itself, and has not ended.
  bool is_mixed_ = false;
  bool has_mixed_ = false;
};

}  // namespace

std::string hpl_run_text(const HplRun& run) {
  const char mapping = run.is_column_major ? 'C' : 'R';
  // Scripts expect netlib's eight places; only the mapping varies.
  const std::string variant = run.is_mixed ? fmt::format("{}-{}", mixed_variant, mapping)
                                           : fmt::format("W{}10R2R8", mapping);
  static constexpr std::string_view columns = "{:<8}{:>12} {:>5} {:>5} {:>5} {:>18} {:>22}\n";
  return rule('=') + fmt::format(columns, "T/V", "N", "NB", "P", "Q", "Time", "Gflops") +
         rule('-') +
         fmt::format(columns, variant, run.n, run.nb, run.p, run.q,
                     fmt::format("{:.2f}", run.seconds),
                     fmt::format("{:.4e}", run.passed ? run.gflops : 0.0)) +
         fmt::format("{} {}\n\n{}   {}\n\n", start_label, local_text(run.start), end_label,
                     local_text(run.end)) +
         rule('-') +
         fmt::format("{}/(eps*(||A||_oo*||x||_oo+||b||_oo)*N)= {:16.8e} ...... {}\n",
                     residual_label, run.residual, run.passed ? "PASSED" : "FAILED") +
         fmt::format("{} {} to {}\n", phase_label, utc_text(run.start), utc_text(run.end)) +
         (run.is_mixed ? "Mixed precision: this is not a TOP500 or Green500 result.\n" : "");
}

std::string hpl_summary_text(int passed, int failed, int skipped) {
  return rule('=') +
         fmt::format(
             "\nFinished {:6} tests with the following results:\n"
             "{:15} tests completed and passed residual checks,\n"
             "{:15} tests completed and failed residual checks,\n"
             "{:15} tests skipped because of illegal input values.\n",
             passed + failed + skipped, passed, failed, skipped) +
         rule('-') + "\nEnd of Tests.\n" + rule('=');
}

std::vector<LoggedRun> read_hpl_log(const Path& file) {
  LineReader lines{file};
  LogReader reader;
  for (std::string line; lines.next(line);) {
    try {
      reader.take(without_colours(line), lines.number());
    } catch (const InputError& error) {
      fail_at(file, lines.number(), error.what());
    }
  }
  if (!reader.runs().empty()) return reader.runs();
  throw InputError(file.string() +
                   (reader.has_mixed()
                        ? " is from a mixed-precision run, which is not a Green500 result."
                        : " has no result line of HPL, as follows T/V. Did the run finish?"));
}

}  // namespace perwatt
