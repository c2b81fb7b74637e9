#include "cli/hpl_output.hpp"

#include <fmt/format.h>

#include "cli/output.hpp"
#include "core/file_guard.hpp"
#include "core/text.hpp"
#include "report/figures.hpp"
#include "report/terminal_text.hpp"
#include "workloads/linpack/residual.hpp"

namespace perwatt::cli {

HplOutput::HplOutput(const HplDat& dat, const std::string& notice) : dat_(dat) {
  if (dat.device == HplDat::Device::file) {
    claim_file(dat.output_file, "the log of the HPL.dat");
    file_.emplace(dat.output_file);
  }
  log_ = fmt::format("{}perwatt " PERWATT_VERSION " has one algorithm, and no use for: {}.\n",
                     notice, join(dat.unused_options, "; "));
  if (dat.threshold <= 0 || dat.threshold > linpack::residual_limit)
    log_ += fmt::format("It checks every residual, against {} and not {}.\n",
                        linpack::residual_limit, dat.threshold);
  // An earlier log stays until this one has a run to show.
  if (!file_) write(std::exchange(log_, ""));
}

void HplOutput::add(HplRun run, const LinpackResult& result) {
  const WorkloadResult& workload = result.workload;
  const LinpackShape& shape = result.shape;
  run.n = shape.n, run.p = shape.p, run.q = shape.q;
  run.is_column_major = dat_.is_column_major, run.is_mixed = shape.is_mixed;
  run.seconds = workload.time().value, run.gflops = workload.gflops.value_or(0);
  run.residual = workload.error, run.passed = workload.verified;
  ++(run.passed ? passed_ : failed_);
  std::string text = hpl_run_text(run);
  if (const Measurement& metered = workload.measurement; workload.gflops_per_w) {
    text += printable(fmt::format("perwatt energy: {}, {} Gflop/s per watt; covers {}",
                                  figure(*metered.energy), figure(*workload.gflops_per_w),
                                  coverage_text(metered.covers, metered.omits))) +
            "\n";
  }
  write(text);
}

void HplOutput::close() { write(hpl_summary_text(passed_, failed_, 0)); }

void HplOutput::write(const std::string& text) {
  if (!file_) return dat_.device == HplDat::Device::standard_error ? tell(text) : print(text);
  log_ += text;
  file_->write(file_->is_stream() ? std::exchange(log_, "") : log_);
}

}  // namespace perwatt::cli
