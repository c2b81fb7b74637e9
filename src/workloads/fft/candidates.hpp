#pragma once

#include <optional>
#include <string>

#include "workloads/fft/factors.hpp"

namespace perwatt::fft {

/// One way to do a problem.
struct Candidate {
  std::vector<Factorization> factorizations;
  Program program;
};

/// With the likeliest shapes; none if the target cannot do one of its passes.
[[nodiscard]] std::optional<Candidate> candidate_for(const Problem& problem,
                                                     std::vector<Factorization> factorizations,
                                                     const Target& target);
/// The untuned plan.
[[nodiscard]] Candidate first_candidate(const Problem& problem, const Target& target);

/// A line of numbers that says all that a tuner chose, and back. Only what the target would have
/// offered for this problem is taken.
[[nodiscard]] std::string recipe_of(const Candidate& candidate);
[[nodiscard]] std::optional<Candidate> from_recipe(const std::string& recipe,
                                                   const Problem& problem, const Target& target);

[[nodiscard]] std::vector<std::string> describe(const Program& program, const Target& target);

/// Searches from the untuned plan, one choice at a time, until nothing helps or the time is up.
/// A candidate counts only if its answer is right. Throws Error if the first one's is not.
[[nodiscard]] Candidate tune(const Problem& problem, Target& target, const Options& options);

}  // namespace perwatt::fft
