#include "tune/job_line.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/registry.hpp"
#include "measure/placeholders.hpp"

namespace perwatt {

std::string job_line(const RunRequest& request, const Trial& best, const std::string& profile_file,
                     bool has_whole_node) {
  std::vector<std::string> options;
  std::string variables;
  for (const Choice& choice : best.setting) {
    if (choice.as_found || !best.phases.empty()) continue;
    if (choice.name == "threads") variables = fmt::format("OMP_NUM_THREADS={} ", choice.text);
    if (Registration<Knob>::find(choice.name) != nullptr)
      options.insert(options.end(), {"--set", choice.name + "=" + choice.text});
  }
  if (!best.phases.empty()) options = {"--profile", profile_file};
  if (!options.empty() && has_whole_node) options.emplace_back("--whole-node");
  const SiteCommands site = fill_in(request.site, best.setting);
  if (site.setup) options.insert(options.end(), {"--setup", *site.setup});
  if (site.cleanup) options.insert(options.end(), {"--cleanup", *site.cleanup});

  std::vector<std::string> words = fill_in(request.launcher, best.setting);
  if (!options.empty()) {
    if (invoking_user() && words.empty()) words.emplace_back("sudo");
    words.insert(words.end(), {"perwatt", "measure"});
    words.insert(words.end(), options.begin(), options.end());
    words.emplace_back("--");
  }
  std::ranges::move(fill_in(request.command, best.setting), std::back_inserter(words));
  return variables + shell_words(words);
}

}  // namespace perwatt
