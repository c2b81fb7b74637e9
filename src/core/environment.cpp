#include "core/environment.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "core/process_tree.hpp"
#include "core/text.hpp"
#include "core/user.hpp"

namespace perwatt {
namespace {

Environment variables_of(const std::vector<std::string>& entries) {
  Environment variables;
  for (const std::string& entry : entries) {
    const auto equals = entry.find('=');
    if (equals != std::string::npos)
      variables.emplace(entry.substr(0, equals), entry.substr(equals + 1));
  }
  return variables;
}

bool is_set_by_sudo(const std::string& name) {
  return name.starts_with("SUDO_") || name == "HOME" || name == "USER" || name == "LOGNAME" ||
         name == "SHELL" || name == "MAIL" || name == "TERM" || name == "PATH";
}

/// The folders that a root shell has added to its PATH, followed by the caller's.
std::string joined_paths(const std::string& roots, const std::string& callers) {
  const auto known = split(callers, ':');
  auto folders = split(roots, ':');
  std::erase_if(folders, [&](const std::string& one) { return std::ranges::count(known, one); });
  folders.push_back(callers);
  return join(folders, ":");
}

Environment environment_before_sudo(const User& user) {
  Environment own = own_environment();
  const auto line = ancestors();
  const auto sudo = std::ranges::find(line, "sudo", process_name);
  Environment callers =
      sudo == line.end() ? Environment{} : variables_of(process_environment(*sudo));
  if (callers.empty()) {
    if (user.name.empty()) return own;
    callers = {{"HOME", user.home}, {"USER", user.name}, {"LOGNAME", user.name}};
    callers.merge(own);
    return callers;
  }
  if (sudo != line.begin() && callers.contains("PATH"))
    callers["PATH"] = joined_paths(own["PATH"], callers["PATH"]);
  const Environment typed = variables_of(process_arguments(*sudo));
  std::erase_if(own, [&](const auto& variable) {
    return is_set_by_sudo(variable.first) && !typed.contains(variable.first);
  });
  own.merge(callers);
  return own;
}

const Environment& callers_environment() {
  static const Environment variables = environment_before_sudo(*invoking_user());
  return variables;
}

}  // namespace

Environment own_environment() {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  return variables_of(entries);
}

Environment users_environment() {
  return invoking_user() ? callers_environment() : own_environment();
}

std::optional<std::string> users_variable(const std::string& name) {
  if (!invoking_user()) return environment_variable(name.c_str());
  const auto found = callers_environment().find(name);
  if (found == callers_environment().end() || found->second.empty()) return std::nullopt;
  return found->second;
}

void adopt_users_limits() {
  if (!invoking_user()) return;
  for (const auto& [name, value] : callers_environment()) {
    if (name.ends_with("_VISIBLE_DEVICES") || name == "CUDA_DEVICE_ORDER" ||
        name == "ZE_AFFINITY_MASK" || name == "ZE_FLAT_DEVICE_HIERARCHY" ||
        name == "ZE_ENABLE_PCI_ID_DEVICE_ORDER" || name == "OMP_NUM_THREADS" ||
        name == "NO_COLOR" || name == "PERWATT_READ_ONLY") {
      ::setenv(name.c_str(), value.c_str(), 0);
    }
  }
}

}  // namespace perwatt
