#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "core/parse.hpp"
#include "core/registry.hpp"
#include "harness/workload_options.hpp"
#include "perwatt/regions.hpp"
#include "report/terminal/progress.hpp"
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
    refuse_value("--size", "lengths such as 1024 or 128x128x128, each at most 2^31", given);
  return size;
}

class Fft {
 public:
  explicit Fft(Arguments& arguments) : workload_(arguments) {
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
    return workload_.run("fft", context, [&](Harness& harness) { run_sizes(harness); });
  }

 private:
  void run_sizes(Harness& harness) const {
    const std::vector<fft::Transform> all = transforms();
    const OpenBackend backend = workload_.open_gpu_or_cpu("fft", harness);
    const auto target = fft::open_target(backend, harness.host(), workload_.threads(),
                                         harness.cluster().ranks_on_node());
    for (const fft::Transform& transform : all)
      require_fit(problem_of(transform), *target, harness.host(), harness.cluster());
    for (const fft::Transform& transform : all) {
      measure(transform, backend, target, harness);
      harness.end_case();
    }
  }

  [[nodiscard]] std::vector<fft::Transform> transforms() const {
    std::vector<fft::Transform> all;
    for (const std::string& size : split(sizes_.empty() ? "128x128x128" : join(sizes_, ","), ',')) {
      all.push_back(
          {.size = fft_size(size),
           .batch = static_cast<std::size_t>(batch_),
           .precision = precision_ == "single" ? fft::Precision::fp32 : fft::Precision::fp64,
           .domain = is_real_ ? fft::Domain::real : fft::Domain::complex,
           .direction = is_inverse_ ? fft::Direction::inverse : fft::Direction::forward,
           .in_place = in_place_});
      std::ignore = problem_of(all.back());
    }
    if (all.empty()) throw InputError("--size is empty.");
    return all;
  }

  /// The arrays must fit together with the workspace or, over MPI, the buffers of the exchanges.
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

  [[nodiscard]] std::unique_ptr<fft::Plan> make(const fft::Problem& problem,
                                                const std::shared_ptr<fft::Target>& target,
                                                const Cluster& cluster) const {
    if (cluster.world().size() == 1) return make_plan(problem, target, planning(cluster));
    using enum fft::Decomposition;
    auto split = automatic;
    if (split_) split = split_ == "slabs" ? slabs : pencils;
    return make_distributed_plan(problem, target, cluster.world(), planning(cluster), split);
  }

  /// In place, the values grow by √N in each execution, and infinite values would be cheap to move.
  /// The input is therefore reset before it overflows, and before the last execution, which is
  /// checked.
  void execute_often(const fft::Plan& plan, const fft::Problem& problem,
                     fft::TestSignal& test_signal, void* workspace, long times) const {
    const double exponent_bits = problem.is_fp32 ? 100 : 900;
    const long between_resets =
        std::max(std::lround(2 * exponent_bits / std::log2(problem.points() + 1)) - 1, 1L);
    for (long later = times - 1; later >= 0; --later) {
      if (in_place_ && later % between_resets == 0) test_signal.reset();
      plan.execute(test_signal.input(), test_signal.output(), workspace);
    }
  }

  [[nodiscard]] long repeats_for(const fft::Problem& problem, bool is_gpu,
                                 const Harness& harness) const {
    const WorkBudget flops{.of_gpu = 2e12, .of_each_cpu = 3e9, .most_repeats = is_gpu ? 1e5 : 1e6};
    return harness.repeats_for(repeats_, problem.flops() + 1, is_gpu, flops);
  }

  [[nodiscard]] Json fields(const fft::Transform& transform, const fft::Plan& plan,
                            const Cluster& cluster) const {
    return {
        {"size", transform.size},
        {"transforms", batch_},
        {"ranks", cluster.world().size()},
        {"precision", precision_.value_or("double")},
        {"real", is_real_},
        {"inverse", is_inverse_},
        {"in_place", in_place_},
        {"workspace_bytes", plan.workspace_bytes()},
        {"plan_origin", std::array{"untuned", "tuned", "cached"}[static_cast<int>(plan.origin())]},
        {"plan", plan.description()}};
  }

  void measure(const fft::Transform& transform, const OpenBackend& backend,
               const std::shared_ptr<fft::Target>& target, Harness& harness) const {
    const Cluster& cluster = harness.cluster();
    const fft::Problem problem = problem_of(transform);
    ProgressLine progress{cluster.is_first()};
    progress.begin("Planning");
    const Seconds start = now();
    const auto planned = make(problem, target, cluster);
    const fft::Plan& plan = *planned;
    const Seconds planning_time = now() - start;
    progress.begin("Timing");
    const auto* distributed = dynamic_cast<const fft::DistributedPlan*>(&plan);
    fft::TestSignal test_signal = distributed != nullptr
                                      ? fft::TestSignal{problem, *distributed, *target}
                                      : fft::TestSignal{problem, *target};
    const auto workspace = target->memory().allocate(static_cast<Index>(plan.workspace_bytes()));
    const long repeats = repeats_for(problem, target->is_gpu(), harness);
    const auto execute = [&](long times) {
      execute_often(plan, problem, test_signal, workspace.get(), times);
      target->memory().wait();
    };
    Workload workload{
        .backend = backend.name,
        .problem = fmt::format("{}", fmt::join(transform.size, "x")),
        .flops = problem.flops(),
        .bytes = static_cast<double>(problem.array_bytes(false) + problem.array_bytes(true)),
        .runs = runs_,
        .error_limit = fft::error_limit(problem.is_fp32)};
    workload.prepare = [&] {
      progress.step(runs_);
      execute(1);
      test_signal.reset();
      target->memory().wait();
    };
    workload.execute = [&] {
      const Region region{"fft.execute"};
      execute(repeats);
      region.add_work(problem.flops() * static_cast<double>(repeats) / cluster.world().size());
      return static_cast<double>(repeats);
    };
    workload.error = [&] { return test_signal.error(cluster.world()); };
    workload.fields = [&](const WorkloadResult& result) {
      Json own = fields(transform, plan, cluster);
      own.update(Json{{"device", backend.device.name},
                      {"planning_time_s", planning_time},
                      {"bandwidth_gb_s", result.per_second(workload.bytes / 1e9)},
                      {"error", result.error}});
      return own;
    };
    harness.run(workload);
  }

  WorkloadOptions workload_;
  std::vector<std::string> sizes_;
  long batch_ = 1, runs_ = 5, repeats_ = 0;
  bool is_real_ = false, is_inverse_ = false, in_place_ = false, ignores_cache_ = false;
  std::optional<std::string> precision_, objective_, split_;
  std::optional<double> tuning_seconds_;
};

std::string fft_in_suite(SuiteSize size) {
  if (size.scale == SuiteSize::Scale::small)
    return fmt::format("fft --tune none --runs 1 --size {}",
                       size.is_gpu ? "8x8 --repeat 2" : "64x64x64 --repeat 50");
  // The arrays must be far larger than the caches, which grow with the CPUs.
  const int side = size.scale == SuiteSize::Scale::full || size.cpus > 32 ? 512 : 256;
  return fmt::format("fft --size {0}x{0}x{0}", side);
}

const Registration<Benchmark> fft_benchmark{
    {.name = "fft", .position = 2, .suite_command = fft_in_suite}};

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
