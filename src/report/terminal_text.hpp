#pragma once

#include <string>
#include <vector>

#include "report/table.hpp"
#include "results/checkup.hpp"
#include "results/comparison.hpp"
#include "results/fft_result.hpp"
#include "results/green500.hpp"
#include "results/linpack_result.hpp"
#include "results/nbody_result.hpp"
#include "results/run_series.hpp"
#include "results/tuning.hpp"

namespace perwatt {

/// Each result as it is printed.
[[nodiscard]] std::string terminal_text(const RunSeries& series, bool has_plot = true);
/// Time, energy and what that covers.
[[nodiscard]] std::string one_line_text(const Measurement& measurement);
[[nodiscard]] std::string terminal_text(const LinpackResult& linpack);
[[nodiscard]] std::string terminal_text(const LinpackForecast& forecast);
[[nodiscard]] std::string terminal_text(const NbodyBench& bench);
[[nodiscard]] std::string terminal_text(const NbodyRun& run);
[[nodiscard]] std::string terminal_text(const FftResult& fft);
[[nodiscard]] std::string terminal_text(const Tuning& tuning);
/// The warnings, the caveats and the job line, which go between a tuning's text and its verdict.
[[nodiscard]] std::string advice_text(const Tuning& tuning);
[[nodiscard]] std::string terminal_text(const Comparison& comparison);
[[nodiscard]] std::string terminal_text(const Checkup& checkup);
[[nodiscard]] std::string terminal_text(const Green500& green);

[[nodiscard]] std::vector<Row> energy_rows(const Measurement& measurement,
                                           const std::optional<Interval>& interval);
[[nodiscard]] std::vector<Row> metric_rows(const SeriesSummary& summary);
[[nodiscard]] Row time_row(const WorkloadResult& workload);
/// For a `share` of the measurement, which may hold a batch.
void add_energy_rows(const WorkloadResult& workload, double share, std::vector<Row>& rows);
[[nodiscard]] std::string coverage_text(const std::string& covers, const std::string& omits);
[[nodiscard]] std::string warning_lines(const std::vector<std::string>& warnings);

}  // namespace perwatt
