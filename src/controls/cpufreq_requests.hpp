#pragma once

#include <optional>
#include <string>
#include <vector>

#include "controls/cpufreq_policy.hpp"

/// A policy's limit files take a request, but show the limit in force, which is the strictest of
/// that request and those of the thermal code, the firmware and the driver. What is written back
/// must be the request, or a passing limit would become a lasting one.
namespace perwatt::cpufreq {

/// Explains why the requests of these policies cannot be found out, if reading alone shows that.
[[nodiscard]] std::optional<Unavailable> why_requests_are_hidden(
    const Host& host, const std::vector<Policy>& policies);

/// Saves what reading shows, so a request may still be unknown. Its restorer is registered here.
[[nodiscard]] SavedState save_requests(const Host& host, const Policy& policy);

/// A warning if these policies may hide a limit of the site's, which any write would lift.
[[nodiscard]] std::optional<std::string> notice_of_hidden_limit(
    const Host& host, const std::vector<Policy>& policies);

/// Finds each unknown request, by lifting it for a moment to see whether the limit moves. Throws
/// Error if a request stays hidden.
void probe_requests(const Host& host, std::vector<SavedState>& states);

/// Writes the saved request for the upper limit again, if there was one.
void renew_upper_request(const Host& host, const SavedState& saved);

}  // namespace perwatt::cpufreq
