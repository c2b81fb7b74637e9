#pragma once

#include "controls/helper_messages.hpp"
#include "core/host.hpp"
#include "helper/caller.hpp"

namespace perwatt::helper {

/// Answers the caller's requests until the connection closes, and then puts every setting back.
void serve(const Host& host, const Caller& caller, Connection connection);

}  // namespace perwatt::helper
