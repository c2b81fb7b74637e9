#pragma once

#include <map>
#include <optional>
#include <string>

namespace perwatt {

using Environment = std::map<std::string, std::string>;

[[nodiscard]] Environment own_environment();

/// The environment of the user who started perwatt. Under sudo, which hands on only a few
/// variables, it is the one that sudo itself was started with, and whatever has been set since.
/// It may describe the job and go to that user's commands. It must never steer what root loads.
[[nodiscard]] Environment users_environment();

/// A variable of that environment, unless it is unset or empty.
[[nodiscard]] std::optional<std::string> users_variable(const std::string& name);

/// Under sudo, copies the user's variables that only restrict what perwatt uses, such as the
/// visible GPUs, into this process. Call it before any thread starts.
void adopt_users_limits();

}  // namespace perwatt
