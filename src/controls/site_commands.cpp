#include "controls/site_commands.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "core/environment.hpp"
#include "core/process.hpp"
#include "core/registry.hpp"
#include "core/text.hpp"

namespace perwatt {
namespace {

constexpr std::string_view variable_prefix = "$";
constexpr int not_found_status = 127;

/// The outer shell holds `held` open until the command ends, and the command does not inherit it.
/// A signal to the outer shell is passed on.
Launch in_shell(const std::string& command, const File& held) {
  constexpr const char* outer =
      R"(exec 9<&0; /bin/sh -c "$0" </dev/null 9<&- & trap 'kill $! 2>/dev/null' HUP INT TERM
                                   wait $!; status=$?; wait; exit $status)";
  return {.command = {"/bin/sh", "-c", outer, command},
          .input = held.descriptor(),
          .output = STDERR_FILENO};
}

// The user named here matters only to root, and root replays only its own journals as root.
int cleanup_status(const Host& host, const SavedState& saved) {
  host.permit_write("the site's settings");
  const std::string& command = saved.texts.at("command");
  const File nothing = File::open("/dev/null", O_RDONLY);
  Launch launch = in_shell(command, nothing);
  const auto uid = static_cast<uid_t>(saved.values.at("uid"));
  launch.user =
      uid == ::geteuid() ? std::nullopt : std::optional{user_with_id(uid, saved.values.at("gid"))};
  launch.folder = saved.texts.at("folder");
  ::sigaddset(&launch.mask, SIGINT);  // A second Ctrl-C must not cut it short.
  for (const auto& [key, value] : saved.texts) {
    if (key.starts_with(variable_prefix)) launch.environment[key.substr(1)] = value;
  }
  const Started started = start_process(launch);
  if (started.error != 0) {
    throw Error(fmt::format("'{}' cannot start in {}: {}.", command, launch.folder->string(),
                            error_text(started.error)));
  }
  return await_process(started.process);
}

void run_cleanup(const Host& host, const SavedState& saved) {
  if (const int status = cleanup_status(host, saved); status != 0)
    throw Error(fmt::format("'{}' ended with status {}.", saved.texts.at("command"), status));
}

/// The state includes the environment, which a script may need when it is run after a crash.
SavedState save_cleanup(const std::string& command, const std::string& identity) {
  const User user = invoking_user().value_or(User{::geteuid(), ::getegid()});
  SavedState saved{.kind = std::string{cleanup_kind},
                   .device = identity == "true"
                                 ? fmt::format("run-{}", ::getpid())
                                 : fmt::format("the site's script {:08x}", digest(identity) >> 32),
                   .values = {{"uid", user.uid}, {"gid", user.gid}},
                   .texts = {{"command", command}, {"folder", std::filesystem::current_path()}}};
  for (const auto& [name, value] : users_environment())
    saved.texts[std::string{variable_prefix} + name] = value;
  return saved;
}

const Registration<Restorer> site_commands_restorer{{cleanup_kind, run_cleanup}};

}  // namespace

SiteSession::SiteSession(const Host& host, SiteCommands commands, const std::string& identity)
    : host_(host), commands_(std::move(commands)) {
  if (commands_.setup || commands_.cleanup)
    host.permit_write("the site's settings with --setup or --cleanup");
  if (!commands_.cleanup) return;
  saved_ = {save_cleanup(*commands_.cleanup, identity)};
  lease_.emplace(
      host, [&] { return saved_; }, false);
}

// If perwatt is killed meanwhile, the watchdog's cleanup must not overtake the setup.
int SiteSession::set_up(const std::function<int(Launch)>& run) {
  if (!commands_.setup) return 0;
  const File nothing = File::open("/dev/null", O_RDONLY);
  const int status = run(in_shell(*commands_.setup, lease_ ? lease_->ownership() : nothing));
  is_setup_missing_ = status == not_found_status;
  return status;
}

// If neither script exists, nothing has changed, and a journal would fail every later epilog.
void SiteSession::clean_up() {
  if (is_setup_missing_ && !saved_.empty()) {
    const int status = cleanup_status(host_, saved_[0]);
    if (status == 0 || status == not_found_status) saved_.clear();
  }
  if (lease_) lease_->end(saved_);
}

}  // namespace perwatt
