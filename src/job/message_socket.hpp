#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <stop_token>
#include <string>
#include <vector>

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
/// Accepts a connection. The File is false if the peer is another user.
[[nodiscard]] File accept_same_user(const File& listener);

void send_message(const File& connection, const Message& message);
/// Returns null if the other end has closed the connection.
[[nodiscard]] Message receive_message(const File& connection);

/// A poll(2) for a server's thread, which also returns when the thread is asked to stop.
class SocketPoller {
 public:
  explicit SocketPoller(const std::stop_token& stop);
  /// Says for each socket whether it has input or has been closed.
  [[nodiscard]] std::vector<bool> wait(const std::vector<int>& sockets) const;

 private:
  File wake_up_;
  std::stop_callback<std::function<void()>> on_stop_;
};

}  // namespace perwatt
