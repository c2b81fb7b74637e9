#include "core/packages.hpp"

#include <fmt/format.h>

#include <cstdio>

#include "core/parse.hpp"

namespace perwatt {
namespace {

constexpr long unknown_package = -1;

std::optional<std::int64_t> topology(const Host& host, int cpu, const char* file) {
  return read_integer(
      host.path(fmt::format("/sys/devices/system/cpu/cpu{}/topology/{}", cpu, file)));
}

}  // namespace

CpuPlace place_of_cpu(const Host& host, int cpu) {
  return {topology(host, cpu, "physical_package_id").value_or(0),
          topology(host, cpu, "die_id").value_or(0)};
}

OtherJobs::OtherJobs(const Host& host) : all_(difference(host.online_cpus(), host.job_cpus())) {
  if (all_.empty()) return;
  for (const int cpu : host.online_cpus()) {
    const long package = topology(host, cpu, "physical_package_id").value_or(unknown_package);
    if (all_.contains(cpu)) {
      by_package_[package].insert(cpu);
    } else {
      jobs_packages_.insert(package);
    }
  }
}

CpuSet OtherJobs::on_package(long package) const {
  CpuSet cpus;
  for (const auto& [where, others] : by_package_) {
    if (where == package || where == unknown_package) cpus.insert(others.begin(), others.end());
  }
  return cpus;
}

bool OtherJobs::job_uses(long package) const {
  return !by_package_.contains(package) || jobs_packages_.contains(package) ||
         jobs_packages_.contains(unknown_package);
}

std::optional<CpuModel> cpu_model(const Host& host) {
  constexpr unsigned long amd = 2;
  constexpr unsigned long hygon = 9;
  const auto alias = read_text(host.path("/sys/devices/system/cpu/modalias")).value_or("");
  unsigned long vendor = 0;
  unsigned long family = 0;
  unsigned long model = 0;
  if (std::sscanf(alias.c_str(), "cpu:type:x86,ven%4lXfam%4lXmod%4lX", &vendor, &family, &model) !=
      3) {
    return std::nullopt;
  }
  return CpuModel{vendor == amd || vendor == hygon, static_cast<long>(family),
                  static_cast<long>(model)};
}

}  // namespace perwatt
