#include "memsim/study.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>

#include "memsim/activity.hpp"
#include "memsim/folded_matrix.hpp"
#include "perwatt/errors.hpp"
#include "workloads/spmv/matrix_source.hpp"

namespace perwatt::memsim {
namespace {

/// Refreshes and bank conflicts keep even a saturated resource from being used all the time.
constexpr double saturation = 2.0 / 3;

/// The bottleneck of the memory itself, without the link.
const char* bottleneck_of(const Module& module, const Transfer& transfer) {
  const Device& device = module.device;
  const Timings& t = device.timings;
  const double channel_cycles = module.channels * (transfer.time / device.clock_period);
  const double activate_spacing = std::max(
      {t.faw / 4.0, 1.0 * t.rrd_s, static_cast<double>(t.ras + t.rp) / device.banks_per_rank()});
  const double bus = static_cast<double>(transfer.activity.bursts()) * t.burst / channel_cycles;
  const double activates = static_cast<double>(transfer.activity.activates) * activate_spacing /
                           (channel_cycles * device.ranks);
  if (std::max(bus, activates) >= saturation) return bus >= activates ? "data bus" : "activates";
  return transfer.stalls.queues > transfer.stalls.window ? "queues" : "window";
}

/// Runs a transfer, and clears `is_right` if its values are wrong. It returns without the values.
Transfer checked_transfer(const FoldedMatrix& matrix, const Module& module, bool scatters,
                          bool& is_right) {
  Transfer transfer =
      scatters ? scatter(module, matrix.numbered_stream(), matrix.indices(), std::ssize(matrix.x()))
               : gather(module, matrix.x(), matrix.indices());
  is_right &=
      scatters ? matrix.is_scattered(transfer.values) : matrix.gives_product(transfer.values);
  transfer.values = std::vector<double>{};
  return transfer;
}

/// A module with a link runs twice: without it for its own throughput, and with it for the product.
std::optional<GatherScore> score_of(const FoldedMatrix& matrix, const Module& module,
                                    bool scatters) {
  Module unlinked = module;
  unlinked.link.reset();
  bool is_right = true;
  const Transfer alone = checked_transfer(matrix, unlinked, scatters, is_right);
  const Transfer whole = module.link ? checked_transfer(matrix, module, scatters, is_right) : alone;
  if (!is_right) return std::nullopt;
  const auto slots = static_cast<double>(matrix.indices().size());
  const auto entries = static_cast<double>(matrix.entries());
  const double throughput = slots * module.value_bytes / alone.time.value;
  const bool fills_link = module.link && throughput >= module.link->bandwidth;
  return GatherScore{
      .throughput = throughput,
      .time = whole.time,
      .gflops = scatters ? std::nullopt : std::optional{2e-9 * entries / whole.time.value},
      .energy_per_entry = energy_of(whole.activity, module.device).total() * (1 / entries),
      .bottleneck = fills_link ? "link" : bottleneck_of(module, alone),
      .row_hit_rate = alone.activity.row_hit_rate(),
      .merge_rate = static_cast<double>(alone.merged) / slots,
      .cache_hit_rate = static_cast<double>(alone.cache_hits) / slots};
}

FoldedMatrix load_folded(const std::string& name, const StudyHost& host) {
  cpu::ThreadPool workers{host.threads};
  auto csr = spmv::load_matrix(name, host.free_bytes, workers).csr;
  if (csr.view().entries() == 0) throw InputError(fmt::format("{} has no entries.", name));
  if (csr.is_complex) csr = real_form(csr.view());
  return {csr.view(), workers};
}

/// Each run has its own image of the memory, its stream, and its cache.
int runs_at_once(const std::string& name, const FoldedMatrix& matrix, const StudyHost& host) {
  const auto slots = static_cast<double>(matrix.indices().size());
  const auto sides = static_cast<double>(matrix.rows() + std::ssize(matrix.x()));
  const double shared = 16 * slots + 16 * sides, each = 24 * slots + 40 * sides;
  if (shared + each > host.free_bytes) {
    throw InputError(fmt::format("Simulating {} needs {:.4g} GB, and {:.4g} GB of memory are free.",
                                 name, (shared + each) / 1e9, host.free_bytes / 1e9));
  }
  return static_cast<int>(std::min<double>(host.threads, (host.free_bytes - shared) / each));
}

}  // namespace

std::vector<GatherResult> study_matrix(const std::string& matrix,
                                       const std::vector<Module>& modules, bool scatters,
                                       const StudyHost& host) {
  const FoldedMatrix folded = load_folded(matrix, host);
  const Index slots = std::ssize(folded.indices());
  std::vector<GatherResult> results;
  for (const Module& module : modules) {
    check_capacity(module, std::ssize(folded.x()), slots);
    const MemoryWiring wiring{.device = module.device.name,
                              .channels = module.channels,
                              .width_bits = module.device.bus_bits,
                              .is_cached = !module.link};
    results.push_back(
        {.matrix = matrix, .entries = folded.entries(), .slots = slots, .memory = wiring});
    if (module.link) results.back().link_gb_s = module.link->bandwidth / 1e9;
  }
  std::atomic<int> done = 0;
  cpu::ThreadPool workers{runs_at_once(matrix, folded, host)};
  workers.parallel_for(std::ssize(modules), [&](Index which, int worker) {
    results[which].score = score_of(folded, modules[which], scatters);
    const double share = ++done / static_cast<double>(modules.size());
    if (worker == 0 && host.progress) host.progress(share);
  });
  return results;
}

}  // namespace perwatt::memsim
