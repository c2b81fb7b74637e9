#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "core/file.hpp"

// Messages between the ranks of one node. The sockets are abstract, so they need no folder and
// vanish with their holders. Anyone on the node can reach them, so each end checks the other's
// user.
namespace perwatt {

using Message = nlohmann::json;

/// On failure these return a File that is false, and errno says why.
[[nodiscard]] File listen_at(const std::string& name);
[[nodiscard]] File connect_to(const std::string& name);

[[nodiscard]] bool is_same_user(const File& connection);
/// False for a caller who is another user.
[[nodiscard]] File accept_same_user(const File& listener);

void send_message(const File& connection, const Message& message);
/// Null if the other end is gone.
[[nodiscard]] Message receive_message(const File& connection);

}  // namespace perwatt
