#pragma once

#include <memory>

#include "core/host.hpp"
#include "workloads/fft/problem.hpp"
#include "workloads/fft/target.hpp"

namespace perwatt::fft {

/// Returns the back end that the options name, with the memory that is free to one of
/// `ranks_on_node`.
[[nodiscard]] std::shared_ptr<Target> open_target(const OpenBackend& backend, const Host& host,
                                                  int threads, int ranks_on_node = 1);

/// Throws InputError if so many bytes are not free on the target.
void require_room(Target& target, double bytes);

/// Returns a cached, tuned or untuned plan, as the options say. An array that is too large to tune
/// beside the caller's gets the untuned plan.
[[nodiscard]] std::unique_ptr<Plan> make_plan(const Problem& problem,
                                              std::shared_ptr<Target> target,
                                              const Options& options);

/// Throws InputError unless these suit the plan. A rank with an empty box may pass no input.
void require_arrays(const Plan& plan, bool in_place, const void* input, const void* output,
                    const void* workspace);

}  // namespace perwatt::fft
