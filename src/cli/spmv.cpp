#include <fmt/format.h>

#include <numeric>

#include "backends/limits.hpp"
#include "cli/output.hpp"
#include "cli/spmv_trial.hpp"
#include "cli/workload_options.hpp"
#include "core/memory.hpp"
#include "core/registry.hpp"
#include "report/progress.hpp"
#include "report/spmv_text.hpp"
#include "report/terminal_text.hpp"
#include "workloads/spmv/sources/generators.hpp"
#include "workloads/spmv/sources/market_file.hpp"

namespace perwatt::cli {
namespace {

class Spmv {
 public:
  explicit Spmv(Arguments& arguments)
      : workload_(arguments, "cpu or cuda (default: the GPU, else cpu)") {
    arguments.input("--vector", "X.mtx", vector_,
                    "x (default: seeded values; with --output, ones)");
    arguments.text("--output", "Y.mtx", output_, "Write y = Ax");
    arguments.choice("--precision", {"single", "double"}, precision_, "Default: double");
    arguments.choice(
        "--layout", {"auto", "trial", "all", "csr", "sliced", "tiled"}, layout_,
        "auto goes by the statistics, trial by timing, and all compares (default: auto)");
    arguments.integer("--runs", runs_, 1, 100'000, "Report the median of so many (default: 5)");
    arguments.integer("--repeat", repeats_, 1, 1'000'000'000,
                      "Products in each run (default: some tenths of a second)");
  }

  [[nodiscard]] ExitStatus run(const Context& context) const {
    return workload_.run(
        context, [&](const Context& own, const Cluster& cluster) { return report(own, cluster); });
  }

 private:
  [[nodiscard]] ExitStatus report(const Context& context, const Cluster& cluster) const {
    const ResultFile file{context};
    const std::optional<OutputFile> output = check_files(context, cluster);
    SpmvTrial trial = prepare(context.host, cluster);
    SpmvStudy study;
    trial.checkpoint = [&](const SpmvResult& so_far) {
      file.checkpoint(SpmvStudy{followed_by(study.results, so_far)});
    };
    ExitStatus exit_status;
    if (cluster.is_first()) print(simulation_notice(context.host));
    for (const std::string& name : context.operands) {
      const SpmvOutcome outcome = measure(name, trial, context.host);
      const bool is_right = std::ranges::all_of(
          outcome.layouts, [](const SpmvResult& layout) { return layout.workload.verified; });
      if (!is_right) exit_status = {1};
      if (!cluster.is_first()) continue;
      print((study.results.empty() ? "" : "\n") + terminal_text(outcome.layouts));
      tell(warning_lines(outcome.layouts[0].workload.measurement.warnings));
      if (!is_right)
        complain(
            "The product is wrong, so it gets no score. Suspect the hardware, or its voltage.");
      if (is_right && output)
        output->write(spmv::market_text(outcome.product.values, outcome.product.is_complex));
      study.results.insert(study.results.end(), outcome.layouts.begin(), outcome.layouts.end());
      &name == &context.operands.back() ? file.save(study) : file.checkpoint(study);
    }
    if (cluster.is_first()) print(summary_text(study));
    return exit_status;
  }

  /// Before any time is spent. Returns the file for y.
  [[nodiscard]] std::optional<OutputFile> check_files(const Context& context,
                                                      const Cluster& cluster) const {
    if (!cluster.is_first()) return std::nullopt;
    for (const std::string& name : context.operands) spmv::require_matrix(name);
    if (!output_) return std::nullopt;
    if (context.operands.size() > 1) throw InputError("--output is for one matrix.");
    return OutputFile{*output_};
  }

  [[nodiscard]] SpmvTrial prepare(const Host& host, const Cluster& cluster) const {
    const OpenBackend backend = workload_.open_gpu_or_cpu("spmv", host, cluster);
    SpmvTrial trial{cluster,
                    spmv::open_target(backend, workload_.threads()),
                    {.workload = {.backend = backend.name},
                     .device = backend.device.name,
                     .ranks = cluster.world().size(),
                     .is_single = precision_ == "single"},
                    {.times_layouts = layout_ == "trial"},
                    layout_ == "all",
                    static_cast<int>(runs_),
                    repeats_,
                    output_.has_value()};
    for (const spmv::Layout layout : spmv::all_layouts) {
      if (layout_ == spmv::name_of(layout)) trial.options.layout = layout;
    }
    const DeviceLimits limits{backend, host, workload_.threads(), cluster.world()};
    trial.blank.memory_bytes_per_s = limits.memory_bytes_per_s();
    return trial;
  }

  [[nodiscard]] SpmvOutcome measure(const std::string& name, const SpmvTrial& trial,
                                    const Host& host) const {
    const Group& ranks = trial.cluster.world();
    ProgressLine progress{trial.cluster.is_first()};
    progress.begin("Loading");
    const double free_bytes = memory_budget(host).available;
    spmv::MatrixShare matrix = spmv::load_matrix(name, free_bytes, trial.target->pool, ranks,
                                                 trial.cluster.ranks_on_node());
    const Index columns = matrix.csr.columns;
    spmv::DenseVector x;
    if (vector_) {
      x = spmv::load_vector(*vector_, free_bytes, trial.target->pool, ranks);
    } else {
      for (Index j = 0; j < columns; ++j)
        x.values.push_back(output_ ? 1 : spmv::seeded_value(-1, j));
    }
    if (const Index given = std::ssize(x.values) / (x.is_complex ? 2 : 1); given != columns) {
      throw InputError(fmt::format("{} has {} elements, and {} has {} columns.", *vector_, given,
                                   name, columns));
    }
    // A trial holds two layouts at once, and ranks hold their rows in two parts as well.
    const spmv::CsrView<double> own = matrix.csr.view();
    const double copies = trial.options.times_layouts || ranks.size() > 1 ? 1.3 : 1;
    const std::string lack =
        spmv::lack_of_room({own.rows(), columns, copies * static_cast<double>(own.entries()),
                            x.is_complex ? 2 : own.parts()},
                           free_bytes / trial.cluster.ranks_on_node());
    if (!lack.empty()) throw InputError(fmt::format("{}: {}.", name, lack));
    progress.begin("Timing");
    return run_trial(trial, name, std::move(matrix), x);
  }

  WorkloadOptions workload_;
  std::optional<std::string> vector_, output_, precision_, layout_;
  long runs_ = 5, repeats_ = 0;
};

const Registration<Command> spmv_command{
    {.name = "spmv",
     .summary = "Analyse sparse matrices and time their products with a vector",
     .examples = "  perwatt spmv matrix.mtx --vector x.mtx --output y.mtx\n"
                 "  perwatt spmv stencil banded uniform power-law dense-row\n"
                 "  perwatt spmv power-law:5e6:20 --layout all      (rows, and entries in a row)\n"
                 "  mpirun -n 8 perwatt spmv webbase-1M.tar.gz",
     .operands = "MATRIX...",
     .declare = declare<Spmv>}};

}  // namespace
}  // namespace perwatt::cli
