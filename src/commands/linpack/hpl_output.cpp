#include "commands/linpack/hpl_output.hpp"

#include <fmt/format.h>

#include <utility>
#include "cli/output.hpp"
#include "core/file_guard.hpp"
#include "core/text.hpp"
#include "report/figures.hpp"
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

void HplOutput::add(const HplRun& run, const Json& entry) {
  ++runs_;
  if (run.passed) ++passed_;
  std::string text = hpl_run_text(run);
  if (const Json& efficiency = entry.at("gflops_per_w"); !efficiency.is_null()) {
    text += printable(fmt::format("perwatt energy: {}, {} Gflop/s per watt; covers {}",
                                  figure(entry.at("energy_j").get<Joules>()),
                                  figure(efficiency.get<double>()),
                                  report::coverage({entry, dat_.output_file}))) +
            "\n";
  }
  write(text);
}

void HplOutput::close() { write(hpl_summary_text(passed_, runs_ - passed_, 0)); }

void HplOutput::write(const std::string& text) {
  if (file_) {
    log_ += text;
    file_->write(file_->is_stream() ? std::exchange(log_, "") : log_);
  } else if (dat_.device == HplDat::Device::standard_error) {
    tell(text);
  } else {
    print(text);
  }
}

}  // namespace perwatt::cli
