#include "controls/site_commands.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "core/process.hpp"
#include "core/registry.hpp"
#include "core/text.hpp"

namespace perwatt {
namespace {

/// The outer shell holds `held` open until the command ends, and the command does not inherit it.
int run_shell(const std::string& command, Launch launch, const File& held) {
  launch.command = {"/bin/sh", "-c", R"(/bin/sh -c "$0" </dev/null; exit $?)", command};
  launch.input = held.descriptor();
  launch.output = STDERR_FILENO;
  const Started started = start_process(std::move(launch));
  return started.error == 0 ? await_process(started.process) : 126;
}

// The user named here matters only to root, and root replays only its own journals as root.
void run_cleanup(const Host& host, const SavedState& saved) {
  host.permit_write("the site's settings");
  const auto uid = static_cast<uid_t>(saved.values.at("uid"));
  const Launch launch{.environment = {{"PATH", saved.texts.at("path")}},
                      .user = uid == ::geteuid()
                                  ? std::nullopt
                                  : std::optional{user_with_id(uid, saved.values.at("gid"))},
                      .folder = saved.texts.at("folder"),
                      .is_detached = true};  // A second Ctrl-C must not cut it short.
  const std::string& command = saved.texts.at("command");
  if (const int status = run_shell(command, launch, File::open("/dev/null", O_RDONLY));
      status != 0) {
    throw Error(fmt::format("'{}' ended with status {}.", command, status));
  }
}

const Registration<Restorer> restorer{{"cleanup", run_cleanup}};

}  // namespace

SiteSession::SiteSession(const Host& host, SiteCommands commands) : commands_(std::move(commands)) {
  if (commands_.setup || commands_.cleanup)
    host.permit_write("the site's settings with --setup or --cleanup");
  if (!commands_.cleanup) return;
  const User user = invoking_user().value_or(User{::geteuid(), ::getegid()});
  saved_ = {{"cleanup",
             fmt::format("run-{}", ::getpid()),
             {{"uid", user.uid}, {"gid", user.gid}},
             {{"command", *commands_.cleanup},
              {"folder", std::filesystem::current_path()},
              {"path", environment_variable("PATH").value_or("/usr/bin:/bin")}}}};
  lease_.emplace(
      host, [&] { return saved_; }, false);
}

// If perwatt is killed meanwhile, the watchdog's cleanup must not overtake the setup.
int SiteSession::set_up() {
  if (!commands_.setup) return 0;
  const File nothing = File::open("/dev/null", O_RDONLY);
  return run_shell(*commands_.setup, {}, lease_ ? lease_->ownership() : nothing);
}

void SiteSession::clean_up() {
  if (lease_) lease_->end(saved_);
}

}  // namespace perwatt
