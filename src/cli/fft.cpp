#include <fmt/format.h>

#include <cmath>

#include "cli/output.hpp"
#include "cli/workload_options.hpp"
#include "core/parse.hpp"
#include "core/registry.hpp"
#include "harness/harness.hpp"
#include "perwatt/regions.hpp"
#include "report/progress.hpp"
#include "report/terminal_text.hpp"
#include "workloads/fft/candidates.hpp"
#include "workloads/fft/distributed.hpp"

namespace perwatt::cli {
namespace {

std::vector<std::size_t> fft_size(const std::string& given) {
  std::vector<std::size_t> size;
  const std::string text = replaced(lower_case(given), "×", "x");
  for (const std::string& side : split(text, 'x'))
    size.push_back(std::max<long>(parse_integer(side).value_or(-1), -1));
  if (std::ranges::count(size, std::size_t(-1)) > 0 ||
      std::ssize(size) != std::ranges::count(text, 'x') + 1)
    throw InputError(fmt::format(
        "--size takes lengths such as 1024 or 128x128x128, each at most 2^31, not '{}'.", given));
  return size;
}

class Fft {
 public:
  explicit Fft(Arguments& arguments)
      : workload_(arguments, "cpu or cuda (default: the GPU, else cpu)") {
    arguments.texts("--size", "NxNxN", sizes_,
                    "One to three lengths; list several with commas (default: 128x128x128)");
    arguments.integer("--batch", batch_, 1, std::numeric_limits<long>::max(),
                      "Transforms in one execution");
    arguments.choice("--precision", {"single", "double"}, precision_, "Default: double");
    arguments.flag("--real", is_real_, "From reals to half a spectrum, or with --inverse back");
    arguments.flag("--inverse", is_inverse_, "Go from the spectrum to the signal");
    arguments.flag("--in-place", in_place_, "Write over the input");
    arguments.choice("--tune", {"time", "energy", "none"}, objective_,
                     "What the plan is chosen for (default: time)");
    arguments.number("--tune-time", "SECONDS", tuning_seconds_, "For each size (default: 5)");
    arguments.flag("--no-cache", ignores_cache_, "Tune afresh, and keep nothing");
    arguments.choice("--split", {"slabs", "pencils"}, split_,
                     "Over MPI (default: slabs, while each rank gets one)");
    arguments.integer("--runs", runs_, 1, 100'000, "Report the median of so many (default: 5)");
    arguments.integer("--repeat", repeats_, 1, 1'000'000'000,
                      "Executions in each run (default: some tenths of a second)");
  }

  [[nodiscard]] ExitStatus run(const Context& context) const {
    return workload_.run(
        context, [&](const Context& own, const Cluster& cluster) { return report(own, cluster); });
  }

 private:
  [[nodiscard]] ExitStatus report(const Context& context, const Cluster& cluster) const {
    const ResultFile file{context};
    const std::vector<fft::Transform> all = transforms();
    const OpenBackend backend = workload_.open_gpu_or_cpu("fft", context.host, cluster);
    const auto target =
        fft::open_target(backend, context.host, workload_.threads(), cluster.ranks_on_node());
    for (const fft::Transform& transform : all)
      require_fit(problem_of(transform), *target, context.host, cluster);
    std::vector<FftResult> results;
    ExitStatus exit_status;
    if (cluster.is_first()) print(simulation_notice(context.host));
    for (const fft::Transform& transform : all) {
      const auto checkpoint = [&](const FftResult& so_far) {
        file.checkpoint(followed_by(results, so_far));
      };
      const FftResult& result =
          results.emplace_back(measure(transform, backend, target, cluster, checkpoint));
      if (!result.workload.verified) exit_status = {1};
      if (!cluster.is_first()) continue;
      print(terminal_text(result));
      tell(warning_lines(result.workload.measurement.warnings));
      if (!result.workload.verified)
        complain(
            "The transform is wrong, so it gets no score. Suspect the hardware, or its voltage.");
      results.size() < all.size() ? file.checkpoint(results) : file.save(results);
    }
    return exit_status;
  }

  [[nodiscard]] std::vector<fft::Transform> transforms() const {
    std::vector<fft::Transform> all;
    for (const std::string& size : split(sizes_.empty() ? "128x128x128" : join(sizes_, ","), ',')) {
      all.push_back({fft_size(size), static_cast<std::size_t>(batch_),
                     precision_ == "single" ? fft::Precision::fp32 : fft::Precision::fp64,
                     is_real_ ? fft::Domain::real : fft::Domain::complex,
                     is_inverse_ ? fft::Direction::inverse : fft::Direction::forward, in_place_});
      std::ignore = problem_of(all.back());
    }
    if (all.empty()) throw InputError("--size is empty.");
    return all;
  }

  /// With the workspace, and across ranks the arrays between the exchanges too.
  static void require_fit(const fft::Problem& problem, fft::Target& target, const Host& host,
                          const Cluster& cluster) {
    const int ranks = cluster.world().size();
    const auto beside =
        static_cast<double>(ranks > 1 ? 4 * problem.array_bytes(true)
                                      : first_candidate(problem, target).program.workspace_bytes());
    require_room(target,
                 (fft::TestSignal::bytes_needed(problem, target.is_gpu()) + beside) / ranks);
    if (target.is_gpu())
      require_room(*fft::open_target({}, host, 1, cluster.ranks_on_node()),
                   fft::TestSignal::bytes_needed(problem, false) / ranks);
  }

  [[nodiscard]] fft::Options planning(const Cluster& cluster) const {
    fft::Options options{.tuning_seconds = objective_ == "none" ? 0 : tuning_seconds_.value_or(5),
                         .uses_cache = !ignores_cache_};
    if (objective_ != "energy") return options;
    if (cluster.world().size() > 1)
      throw InputError("--tune energy is for one rank, since the ranks of a node share its meter.");
    options.cost = [&cluster](const std::function<void()>& work) {
      const Measurement measured = cluster.measure(work);
      if (!measured.energy)
        throw Error("Energy cannot be tuned for. " + measured.why_no_energy.text());
      return measured.energy->value;
    };
    return options;
  }

  /// By the kind of device and never by timing, so that trials do equal work.
  [[nodiscard]] long repeats_for(const fft::Problem& problem, bool is_gpu,
                                 const Cluster& cluster) const {
    const auto cpus =
        static_cast<double>(cluster.world().all_gather(std::vector{affinity_mask().size()})[0]);
    const double flops = (is_gpu ? 2e12 : 3e9 * cpus) * cluster.world().size();
    return repeats_ > 0
               ? repeats_
               : std::lround(std::clamp(flops / (problem.flops() + 1), 1.0, is_gpu ? 1e5 : 1e6));
  }

  [[nodiscard]] std::pair<std::unique_ptr<fft::Plan>, std::optional<fft::RankBoxes>> make(
      const fft::Problem& problem, const std::shared_ptr<fft::Target>& target,
      const Cluster& cluster) const {
    if (cluster.world().size() == 1)
      return {make_plan(problem, target, planning(cluster)), std::nullopt};
    using enum fft::Decomposition;
    auto plan = make_distributed_plan(problem, target, cluster.world(), planning(cluster),
                                      !split_             ? automatic
                                      : split_ == "slabs" ? slabs
                                                          : pencils);
    const fft::RankBoxes boxes = boxes_of(problem, *plan);
    return {std::move(plan), boxes};
  }

  /// In place, the values grow by √N each time, and would soon be infinite and cheap to move.
  static long executions_before_overflow(const fft::Problem& problem) {
    const double bits = problem.is_fp32 ? 100 : 900;
    return std::max(std::lround(2 * bits / std::log2(problem.points() + 1)) - 1, 1L);
  }

  [[nodiscard]] FftResult measure(const fft::Transform& transform, const OpenBackend& backend,
                                  const std::shared_ptr<fft::Target>& target,
                                  const Cluster& cluster,
                                  const Checkpoint<FftResult>& checkpoint) const {
    const fft::Problem problem = problem_of(transform);
    ProgressLine progress{cluster.is_first()};
    progress.begin("Planning");
    const Seconds start = now();
    const auto planned = make(problem, target, cluster);
    const fft::Plan& plan = *planned.first;
    FftResult result{{},
                     backend.device.name,
                     transform.size,
                     batch_,
                     cluster.world().size(),
                     problem.is_fp32,
                     is_real_,
                     is_inverse_,
                     in_place_,
                     static_cast<double>(problem.array_bytes(false) + problem.array_bytes(true)),
                     static_cast<double>(plan.workspace_bytes()),
                     std::array{"untuned", "tuned", "cached"}[static_cast<int>(plan.origin())],
                     now() - start,
                     plan.description()};
    progress.begin("Timing");
    fft::TestSignal test_signal = planned.second ? fft::TestSignal{*planned.second, *target}
                                                 : fft::TestSignal{problem, *target};
    const auto workspace = target->memory().allocate(static_cast<Index>(plan.workspace_bytes()));
    const long repeats = repeats_for(problem, target->is_gpu(), cluster);
    const long before_overflow = executions_before_overflow(problem);
    const auto execute = [&](long times) {
      for (long left = times; left > 0; --left) {
        if (in_place_ && left % before_overflow == 1 % before_overflow) test_signal.reset();
        plan.execute(test_signal.input(), test_signal.output(), workspace.get());
      }
      target->memory().wait();
    };
    const Workload workload{
        .backend = backend.name,
        .flops = problem.flops(),
        .prepare =
            [&] { progress.step(runs_), execute(1), test_signal.reset(), target->memory().wait(); },
        .execute =
            [&] {
              const Region region{"fft.execute"};
              execute(repeats);
              region.add_work(problem.flops() * static_cast<double>(repeats) /
                              cluster.world().size());
              return static_cast<double>(repeats);
            },
        .error = [&] { return test_signal.error(cluster.world()); },
        .error_limit = fft::error_limit(problem.is_fp32)};
    return with_workload(result, workload, cluster, runs_, checkpoint);
  }

  WorkloadOptions workload_;
  std::vector<std::string> sizes_;
  long batch_ = 1, runs_ = 5, repeats_ = 0;
  bool is_real_ = false, is_inverse_ = false, in_place_ = false, ignores_cache_ = false;
  std::optional<std::string> precision_, objective_, split_;
  std::optional<double> tuning_seconds_;
};

const Registration<Command> fft_command{
    {.name = "fft",
     .summary = "Tune and time Fourier transforms, on one device or many",
     .examples = "  perwatt fft --size 128x128x128\n"
                 "  perwatt fft --size 1000,1009,1024 --batch 32 --precision single --real\n"
                 "  perwatt fft --size 4096x4096 --tune energy\n"
                 "  mpirun -n 8 perwatt fft --size 512x512x512 --split pencils",
     .declare = declare<Fft>}};

}  // namespace
}  // namespace perwatt::cli
