#include "core/packages.hpp"

#include <cstdio>

#include "core/parse.hpp"

namespace perwatt {
namespace {

constexpr long unknown_package = -1;

std::optional<std::int64_t> topology(const Host& host, int cpu, const char* file) {
  return read_integer(host.cpu_folder(cpu) / "topology" / file);
}

}  // namespace

CpuPlace place_of_cpu(const Host& host, int cpu) {
  return {topology(host, cpu, "physical_package_id").value_or(0),
          topology(host, cpu, "die_id").value_or(0)};
}

CpuSet whole_cores(const Host& host, const CpuSet& cpus) {
  CpuSet threads = cpus;
  for (const int cpu : cpus)
    threads.merge(read_cpu_set(host.cpu_folder(cpu) / "topology/thread_siblings_list"));
  return threads;
}

std::map<int, long> packages_by_cpu(const Host& host) {
  std::map<int, long> packages;
  std::set<long> ids;
  for (const int cpu : host.online_cpus()) {
    const auto id = topology(host, cpu, "physical_package_id");
    if (id >= 0) ids.insert(packages[cpu] = *id);
  }
  if (cpu_model(host)) return packages;
  for (auto& [cpu, id] : packages) id = std::distance(ids.begin(), ids.find(id));
  return packages;
}

std::optional<long> package_of_device(const Host& host, const Path& device) {
  const CpuSet local = read_cpu_set(device / "local_cpulist");
  if (local.empty()) return std::nullopt;
  std::set<long> packages;
  for (const auto& [cpu, package] : packages_by_cpu(host)) {
    if (local.contains(cpu)) packages.insert(package);
  }
  return packages.size() == 1 ? std::optional{*packages.begin()} : std::nullopt;
}

OtherJobs::OtherJobs(const Host& host) : all_(difference(host.online_cpus(), host.job_cpus())) {
  if (all_.empty()) return;
  const auto packages = packages_by_cpu(host);
  for (const int cpu : host.online_cpus()) {
    const long package = packages.contains(cpu) ? packages.at(cpu) : unknown_package;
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
  return CpuModel{.is_amd = vendor == amd || vendor == hygon,
                  .family = static_cast<long>(family),
                  .model = static_cast<long>(model)};
}

}  // namespace perwatt
