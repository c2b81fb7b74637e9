#include "cli/run_options.hpp"

#include <fmt/format.h>
#include <wordexp.h>

#include <algorithm>

#include "cli/output.hpp"
#include "job/node_share.hpp"
#include "measure/launched_runner.hpp"
#include "measure/local_runner.hpp"
#include "measure/metric_runner.hpp"

namespace perwatt::cli {
namespace {

/// As a shell would, but running nothing. A shell's parser refuses braces that stand unquoted, so
/// they pass through it as control characters.
std::vector<std::string> split_words(std::string text) {
  const auto swap_braces = [](std::string& word) {
    for (char& c : word)
      c = c == '{' ? '\1' : c == '}' ? '\2' : c == '\1' ? '{' : c == '\2' ? '}' : c;
  };
  const std::string given = text;
  swap_braces(text);
  wordexp_t expanded{};
  if (::wordexp(text.c_str(), &expanded, WRDE_NOCMD) != 0) {
    throw InputError(fmt::format(
        "--launcher takes a program and its options, with no shell syntax but quotes; not: {}",
        given));
  }
  std::vector<std::string> words{expanded.we_wordv, expanded.we_wordv + expanded.we_wordc};
  ::wordfree(&expanded);
  std::ranges::for_each(words, swap_braces);
  return words;
}

}  // namespace

void declare_sensor_options(Arguments& arguments, SensorOptions& options) {
  arguments.text("--meter-command", "COMMAND", options.meter_command,
                 "A shell command that prints the node's power in watts");
  arguments.texts("--ignore-sensor", "NAME", options.ignored, "Leave a sensor or a source out");
}

void declare_whole_node(Arguments& arguments, bool& value) {
  arguments.flag("--whole-node", value, "The node is yours alone: knobs may reach all of its CPUs");
}

Host job_host(const Context& context, bool has_whole_node) {
  return with_node_share(context.host, context.host.job().rank_resources, has_whole_node);
}

RunOptions::RunOptions(Arguments& arguments) {
  arguments.text("--launcher", "WORDS", launcher_,
                 "Start the command with this, as in 'mpirun -n 4', and cover every node");
  arguments.text("--setup", "COMMAND", site_.setup, "A shell command to run before each run");
  arguments.text("--cleanup", "COMMAND", site_.cleanup, "One that undoes it, whatever happens");
  arguments.text("--metric", "REGEX", metric_.pattern,
                 "Take the program's own rate from its output, as in 'Rate: ([0-9.]+)'");
  arguments.input("--metric-file", "FILE", metric_.file, "Search this file, not the output");
  arguments.text("--metric-unit", "ns/day", metric_.unit, "If the output does not name it");
  arguments.flag("--quiet", is_quiet_, "Print only the answer, warnings and errors");
  declare_whole_node(arguments, whole_node_);
  declare_sensor_options(arguments, sensors_);
}

RunRequest RunOptions::request(const Context& context, const std::vector<std::string>& assignments,
                               const std::string& option, bool is_list,
                               std::vector<std::string> templates) const {
  if (site_.setup && !site_.cleanup) {
    throw InputError(
        "--setup needs a --cleanup that undoes it. If there is nothing to undo, write --cleanup "
        "true.");
  }
  if (!metric_.pattern && (metric_.file || metric_.unit))
    throw InputError("--metric-file and --metric-unit go with --metric.");
  RunRequest request{
      .command = context.wrapped, .site = site_, .sensors = sensors_, .metric = metric_};
  if (launcher_) request.launcher = split_words(*launcher_);
  templates.insert(templates.end(), context.wrapped.begin(), context.wrapped.end());
  templates.insert(templates.end(),
                   {launcher_.value_or(""), site_.setup.value_or(""), site_.cleanup.value_or("")});
  request.parameters = parse_parameters(assignments, option, is_list, templates);
  return request;
}

std::unique_ptr<Runner> make_runner(const Context& context, const Host& host, RunRequest request,
                                    Signals& signals) {
  if (request.metric.pattern) {
    return with_metric(std::move(request), [&](RunRequest plain) {
      plain.metric = {};
      return make_runner(context, host, std::move(plain), signals);
    });
  }
  if (request.launcher.empty())
    return std::make_unique<LocalRunner>(host, std::move(request), signals);
  return std::make_unique<LaunchedRunner>(std::move(request), host.job().has_whole_node,
                                          ResultFile::parts_folder(context, unique_stamp()),
                                          signals);
}

}  // namespace perwatt::cli
