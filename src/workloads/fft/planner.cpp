#include "workloads/fft/planner.hpp"

#include <fmt/format.h>

#include "backends/cpu/topology.hpp"
#include "core/memory.hpp"
#include "workloads/fft/candidates.hpp"
#include "workloads/fft/plan_cache.hpp"
#include "workloads/fft/test_signal.hpp"

namespace perwatt::fft {
namespace {

class LocalPlan final : public Plan {
 public:
  LocalPlan(std::shared_ptr<Target> target, Program program, bool in_place, Origin origin)
      : target_(std::move(target)),
        program_(std::move(program)),
        executable_(target_->build(program_)),
        in_place_(in_place),
        origin_(origin) {}

  [[nodiscard]] std::size_t workspace_bytes() const override { return program_.workspace_bytes(); }

  void execute(const void* input, void* output, void* workspace, void* stream) const override {
    require_arrays(*this, in_place_, input, output, workspace);
    executable_->run(input, output, workspace, stream);
  }

  [[nodiscard]] std::vector<std::string> description() const override {
    return describe(program_, *target_);
  }
  [[nodiscard]] Origin origin() const override { return origin_; }

 private:
  std::shared_ptr<Target> target_;
  Program program_;
  std::unique_ptr<Executable> executable_;
  bool in_place_;
  Origin origin_;
};

}  // namespace

std::shared_ptr<Target> open_target(const OpenBackend& backend, const Host& host, int threads,
                                    int ranks_on_node) {
  if (backend.module != nullptr) return make_gpu_target(backend);
  return make_cpu_target(cpu::thread_count(threads), memory_budget(host).available / ranks_on_node);
}

void require_arrays(const Plan& plan, bool in_place, const void* input, const void* output,
                    const void* workspace) {
  if (input != nullptr && (input == output) != in_place)
    throw InputError(in_place ? "This plan works in place, on one array."
                              : "This plan needs two arrays; set in_place for one.");
  if (workspace == nullptr && plan.workspace_bytes() > 0)
    throw InputError("This plan needs a workspace.");
}

void require_room(Target& target, double bytes) {
  if (const auto free = static_cast<double>(target.memory().free_bytes()); bytes > free) {
    throw InputError(fmt::format("This transform needs {:.4g} GB, and {:.4g} GB {} are free.",
                                 bytes / 1e9, free / 1e9,
                                 target.is_gpu() ? "of the GPU" : "of memory"));
  }
}

std::unique_ptr<Plan> make_plan(const Problem& problem, std::shared_ptr<Target> target,
                                const Options& options) {
  if (!(options.tuning_seconds >= 0)) throw InputError("The time for tuning cannot be negative.");
  Candidate candidate = first_candidate(problem, *target);
  // The tables of a convolution take about as much as the workspace of one line.
  Index table_bytes = 0;
  for (const Pass& pass : candidate.program.passes)
    table_bytes = std::max(table_bytes, 48 * pass.padded + (pass.is_real_pass ? 8 * pass.n : 0));
  require_room(*target, static_cast<double>(table_bytes));
  const auto make = [&](const Candidate& chosen, Origin origin) {
    return std::make_unique<LocalPlan>(target, chosen.program, problem.in_place, origin);
  };
  // The tuner could not check its candidates on inputs that overlap, such as sliding windows.
  if (options.tuning_seconds == 0 || problem.overlaps(false))
    return make(candidate, Origin::untuned);
  // The key holds the time limit's power of ten, so that a hurried search cannot stand in for a
  // thorough one.
  const std::string key = fmt::format("{}; {}; {:.0f}; {}", target->identity(), problem.key(),
                                      std::ceil(std::log10(options.tuning_seconds)),
                                      options.cost ? options.cost_name : "time");
  if (const auto entry = options.uses_cache ? read_cached(key) : std::nullopt) {
    if (const auto cached = from_recipe(entry->recipe, problem, *target)) {
      target->adopt(entry->compiled);
      return make(*cached, Origin::cached);
    }
  }
  const auto beside = static_cast<double>(2 * (table_bytes + candidate.program.workspace_bytes()));
  if (TestSignal::bytes_needed(problem, target->is_gpu()) + beside >
          static_cast<double>(target->memory().free_bytes()) ||
      TestSignal::bytes_needed(problem, false) > memory_budget(Host::from_environment()).available)
    return make(candidate, Origin::untuned);
  const bool is_worth_threads = candidate.program.uses_threads;
  candidate = tune(problem, *target, options);
  if (target->has_lacked_threads()) {
    candidate.program.uses_threads = is_worth_threads;
  } else if (options.uses_cache) {
    write_cached(key, {recipe_of(candidate), target->compiled(candidate.program)});
  }
  return make(candidate, Origin::tuned);
}

}  // namespace perwatt::fft
