#pragma once

#include <string>
#include <vector>

#include "tune/plan.hpp"

namespace perwatt {

/// Models each region of a program by itself. Every run of the search has one setting throughout,
/// and so measures all regions at once; the phases are then given settings together, since they
/// share one slowdown limit.
class PhaseSearch {
 public:
  PhaseSearch(const TuningPlan& plan, const Tuning& tuning);

  /// Adds what a run at each setting would be worth to the regions.
  void add_acquisition(std::vector<double>& acquisition) const;

  /// A setting for each phase, with its predicted figures; none unless that beats `single`.
  /// Together they aim inside the `limit` on the slowdown.
  [[nodiscard]] std::optional<Trial> best(const Trial& single, std::optional<double> limit) const;

  /// Which regions are left alone, and why.
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }

 private:
  /// A region less the phases within it. The first segment is the time outside all phases.
  struct Segment {
    std::string region;
    std::size_t parent = 0;
    double calls = 0;
    std::vector<Observation> observations;
    Forecast forecast;
    /// The forecast's means.
    std::vector<double> times;
    std::vector<double> energies;
  };
  /// The index of a setting for each segment.
  using Assignment = std::vector<std::size_t>;
  struct Totals {
    double time = 0;
    double energy = 0;
  };

  void find_segments();
  void observe(std::size_t index);
  [[nodiscard]] Totals totals(const Assignment& assignment) const;
  [[nodiscard]] double cost(const Assignment& assignment, double longest) const;
  [[nodiscard]] Assignment improved(Assignment assignment, const std::vector<std::size_t>& choices,
                                    double longest) const;

  const TuningPlan& plan_;
  const Tuning& tuning_;
  Seconds switch_time_;
  std::vector<Segment> segments_;
  std::vector<std::string> notes_;
};

}  // namespace perwatt
