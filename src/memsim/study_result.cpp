#include "memsim/study_result.hpp"

#include <algorithm>

#include "core/statistics.hpp"

namespace perwatt {
namespace {

std::optional<GatherSpread> spread_of_memory(const GatherStudy& study, std::size_t which) {
  std::vector<double> throughputs, rates, energies;
  for (const auto& of_matrix : study.results) {
    const auto& score = of_matrix[which].score;
    if (!score) return std::nullopt;
    throughputs.push_back(score->throughput);
    energies.push_back(score->energy_per_entry.value);
    if (score->gflops) rates.push_back(*score->gflops);
  }
  const auto fills_link = [&](double rate) { return rate >= study.settings.link.bandwidth; };
  return GatherSpread{
      .memory = study.results[0][which].memory,
      .matrices = static_cast<int>(throughputs.size()),
      .above_link = static_cast<int>(std::ranges::count_if(throughputs, fills_link)),
      .least_throughput = std::ranges::min(throughputs),
      .median_throughput = median(throughputs),
      .most_throughput = std::ranges::max(throughputs),
      .median_gflops = rates.empty() ? std::nullopt : std::optional{median(rates)},
      .median_energy_per_entry = {median(energies)}};
}

}  // namespace

bool GatherStudy::is_verified() const {
  return results.empty() || spreads().size() == results[0].size();
}

std::vector<GatherSpread> GatherStudy::spreads() const {
  std::vector<GatherSpread> spreads;
  for (std::size_t which = 0; !results.empty() && which < results[0].size(); ++which) {
    if (const auto spread = spread_of_memory(*this, which)) spreads.push_back(*spread);
  }
  return spreads;
}

}  // namespace perwatt
