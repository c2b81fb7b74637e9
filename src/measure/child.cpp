#include "measure/child.hpp"

#include <fmt/format.h>
#include <spawn.h>
#include <unistd.h>

#include <cerrno>

#include "core/file.hpp"

namespace perwatt {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();
  return pointers;
}

std::vector<std::string> environment_with(const std::map<std::string, std::string>& additions) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    if (!additions.contains(text.substr(0, text.find('=')))) entries.push_back(text);
  }
  for (const auto& [name, value] : additions) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

/// Returns an errno value.
int spawn(pid_t& child, std::vector<std::string> command, const Invocation& invocation,
          const sigset_t& mask) {
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setsigmask(&attributes, &mask);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  if (invocation.input != 0) ::posix_spawn_file_actions_adddup2(&actions, invocation.input, 0);
  auto environment = environment_with(invocation.environment);
  const int error = ::posix_spawnp(&child, command[0].c_str(), &actions, &attributes,
                                   pointers_to(command).data(), pointers_to(environment).data());
  ::posix_spawn_file_actions_destroy(&actions);
  ::posix_spawnattr_destroy(&attributes);
  return error;
}

}  // namespace

Run run_child(const Invocation& invocation, Signals& signals) {
  pid_t child = 0;
  int error = spawn(child, invocation.command, invocation, signals.original_mask());
  if (error == ENOEXEC) {  // A script without "#!", which a shell would run.
    std::vector<std::string> through_shell{"/bin/sh", "-c", R"(exec "$0" "$@")"};
    through_shell.insert(through_shell.end(), invocation.command.begin(), invocation.command.end());
    error = spawn(child, through_shell, invocation, signals.original_mask());
  }
  if (error == 0) return {.ending = signals.wait_for(child)};
  return {.ending = {error == ENOENT ? 127 : 126},
          .launch_error = fmt::format("Cannot run {}: {}.", invocation.command[0],
                                      error == ENOENT ? "command not found" : error_text(error))};
}

}  // namespace perwatt
