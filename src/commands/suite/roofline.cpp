#include <algorithm>
#include <map>

#include "commands/suite/section.hpp"
#include "core/statistics.hpp"

namespace perwatt::report {
namespace {

/// The devices of one model in one file make one roof, of their medians.
struct Roof {
  std::vector<double> peaks;
  std::vector<double> bandwidths;
  /// By workload.
  std::map<std::string, std::vector<double>> intensities;
  std::map<std::string, std::vector<double>> rates;
};

std::string roof_name(const Entry& entry) { return entry.label(entry["device"].text()); }

std::map<std::string, Roof> roofs_of(const Entries& devices, const Entries& results) {
  std::map<std::string, Roof> roofs;
  for (const Entry& device : devices) {
    const Number peak = device["fma_peak_gflops"].maybe();
    const Number bandwidth = device["memory_bandwidth_gb_s"].maybe();
    if (!(peak > 0 && bandwidth > 0)) continue;
    roofs[roof_name(device)].peaks.push_back(*peak);
    roofs[roof_name(device)].bandwidths.push_back(*bandwidth);
  }
  for (const Entry& result : results) {
    if (!(result.score("gflops") > 0 && result.score("flops_per_byte") > 0)) continue;
    const std::string name =
        result["workload"].text() + (result["precision"].text() == "single" ? " (FP32)" : "");
    roofs[roof_name(result)].intensities[name].push_back(*result.score("flops_per_byte"));
    roofs[roof_name(result)].rates[name].push_back(*result.score("gflops"));
  }
  return roofs;
}

}  // namespace

Chart roofline(const Entries& devices, const Entries& results) {
  const auto roofs = roofs_of(devices, results);
  std::vector<double> reach{0.1, 100};
  for (const auto& [name, roof] : roofs) {
    for (const auto& workload : roof.intensities) reach.push_back(median(workload.second));
  }
  const auto [least, most] = std::ranges::minmax(reach);
  Chart chart{.title = "Roofline",
              .x = {"Arithmetic intensity", "flop per byte", Scale::logarithmic},
              .y = {"Rate", "Gflop/s", Scale::logarithmic},
              .caption =
                  "A roof is the measured memory bandwidth and FP64 FMA peak. Work in FP32, or "
                  "within the caches, can rise above it.",
              .is_wide = true};
  for (const auto& [name, roof] : roofs) {
    const int colour = static_cast<int>(chart.series.size() / 2);
    Series limit{name, Look::line, colour}, points{"Its workloads", Look::named, colour};
    if (!roof.peaks.empty()) {
      const double peak = median(roof.peaks), bandwidth = median(roof.bandwidths);
      for (const double x :
           {least / 2, std::clamp(peak / bandwidth, least / 2, most * 2), most * 2})
        limit.points.push_back({x, std::min(peak, x * bandwidth)});
    }
    for (const auto& [workload, rates] : roof.rates)
      points.points.push_back({median(roof.intensities.at(workload)), median(rates), workload});
    chart.series.insert(chart.series.end(), {limit, points});
  }
  if (devices.size() > roofs.size())
    chart.caption += " Figures are medians over the devices of a model.";
  return chart;
}

}  // namespace perwatt::report
