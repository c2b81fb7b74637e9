#include "results/machine.hpp"

#include <sys/utsname.h>
#include <unistd.h>

#include <fstream>

#include <fmt/chrono.h>
#include "core/text.hpp"
#include "core/user.hpp"
#include "job/allocation.hpp"

namespace perwatt {
namespace {

/// Stops at the first CPU, because the kernel takes long to list hundreds.
std::string model_name() {
  std::ifstream cpuinfo{"/proc/cpuinfo"};
  for (std::string line; std::getline(cpuinfo, line) && !line.empty();) {
    if (line.starts_with("model name")) return std::string{trim(line.substr(line.find(':') + 1))};
  }
  return "";
}

const Seconds command_start = read_clock(CLOCK_REALTIME);

JobRecord describe_job() {
  const Allocation& job = allocation();
  static const User user = invoking_user().value_or(user_with_id(::getuid()));
  return {.scheduler = job.scheduler,
          .id = job.id,
          .user = user.name.empty() ? std::to_string(user.uid) : user.name,
          .account = job.account,
          .restarts = job.restarts,
          .started = command_start};
}

}  // namespace

std::string utc_stamp(Seconds time) {
  return fmt::format("{:%FT%TZ}", fmt::gmtime(static_cast<std::time_t>(time.value)));
}

std::optional<Seconds> parse_utc_stamp(const std::string& text) {
  std::tm time{};
  if (::strptime(text.c_str(), "%FT%TZ", &time) == nullptr) return std::nullopt;
  return Seconds{static_cast<double>(::timegm(&time))};
}

Machine describe_machine(const Host& host) {
  utsname system{};
  ::uname(&system);
  return {.hostname = host.node_name(),
          .kernel = system.release,
          .architecture = system.machine,
          .cpu_model = model_name(),
          .online_cpus = host.online_cpus().size(),
          .job_cpus = format_cpu_set(host.job_cpus()),
          .sysroot = host.sysroot(),
          .job = describe_job()};
}

}  // namespace perwatt
