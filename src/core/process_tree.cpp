#include "core/process_tree.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "core/file.hpp"
#include "core/parse.hpp"
#include "core/text.hpp"

namespace perwatt {
namespace {

Path proc_folder(pid_t process) { return Path{"/proc"} / std::to_string(process); }

std::vector<std::string> null_separated(const Path& file) {
  std::ifstream stream{file};
  std::vector<std::string> entries;
  for (std::string entry; std::getline(stream, entry, '\0');) entries.push_back(entry);
  return entries;
}

}  // namespace

std::string process_name(pid_t process) {
  return read_text(proc_folder(process) / "comm").value_or("");
}

std::vector<std::string> process_arguments(pid_t process) {
  return null_separated(proc_folder(process) / "cmdline");
}

std::vector<std::string> process_environment(pid_t process) {
  return null_separated(proc_folder(process) / "environ");
}

std::vector<pid_t> ancestors() {
  std::vector<pid_t> line;
  for (pid_t process = ::getppid(); process > 0;) {
    line.push_back(process);
    const auto parent = read_field(proc_folder(process) / "status", "PPid:");
    process = static_cast<pid_t>(parse_integer(parent.value_or("")).value_or(0));
  }
  return line;
}

std::vector<pid_t> children_of_thread(pid_t process, pid_t thread) {
  std::ifstream listed{proc_folder(process) / "task" / std::to_string(thread) / "children"};
  std::vector<pid_t> children;
  for (pid_t child = 0; listed >> child;) children.push_back(child);
  return children;
}

std::vector<pid_t> children_of(pid_t process) {
  std::vector<pid_t> children;
  for (const Path& thread : list_folder(proc_folder(process) / "task", "")) {
    const auto own = children_of_thread(process, std::stoi(thread.filename()));
    children.insert(children.end(), own.begin(), own.end());
  }
  return children;
}

std::map<std::string, Path> read_cgroup_paths(const Path& file) {
  std::map<std::string, Path> paths;
  for (const std::string& line : split(read_text(file).value_or(""), '\n')) {
    const auto first = line.find(':');
    const auto second = line.find(':', first + 1);
    paths[line.substr(first + 1, second - first - 1)] =
        Path{line.substr(second + 1)}.relative_path();
  }
  return paths;
}

bool is_runnable(pid_t process) {
  return std::ranges::any_of(
      list_folder(proc_folder(process) / "task", ""), [](const Path& thread) {
        return read_field(thread / "status", "State:").value_or("").starts_with('R');
      });
}

}  // namespace perwatt
