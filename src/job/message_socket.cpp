#include "job/message_socket.hpp"
#include "core/user.hpp"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <poll.h>
#include <sys/eventfd.h>
#include <vector>

namespace perwatt {
namespace {

/// `attach` is bind or connect.
File socket_at(const std::string& name, int (*attach)(int, const sockaddr*, socklen_t)) {
  sockaddr_un address{.sun_family = AF_UNIX};
  name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
  File socket{::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0)};
  if (socket &&
      attach(socket.descriptor(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0)
    return socket;
  return {};
}

}  // namespace

File listen_at(const std::string& name) {
  File socket = socket_at(name, ::bind);
  if (socket && ::listen(socket.descriptor(), SOMAXCONN) == 0) return socket;
  return {};
}

File connect_to(const std::string& name) { return socket_at(name, ::connect); }

bool is_same_user(const File& connection) {
  const auto peer = peer_credentials(connection.descriptor());
  return peer && peer->uid == ::geteuid();
}

File accept_same_user(const File& listener) {
  File connection{::accept4(listener.descriptor(), nullptr, nullptr, SOCK_CLOEXEC)};
  if (connection && is_same_user(connection)) return connection;
  return {};
}

void send_message(const File& connection, const Message& message) {
  const auto bytes = Message::to_cbor(message);
  ::send(connection.descriptor(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

Message receive_message(const File& connection) {
  const auto size = ::recv(connection.descriptor(), nullptr, 0, MSG_PEEK | MSG_TRUNC);
  if (size <= 0) return {};
  std::vector<std::uint8_t> bytes(size);
  if (::recv(connection.descriptor(), bytes.data(), bytes.size(), 0) != size) return {};
  return Message::from_cbor(bytes);
}

SocketPoller::SocketPoller(const std::stop_token& stop)
    : wake_up_(::eventfd(0, EFD_CLOEXEC)),
      on_stop_(stop, [this] { ::eventfd_write(wake_up_.descriptor(), 1); }) {}

std::vector<bool> SocketPoller::wait(const std::vector<int>& sockets) const {
  std::vector<pollfd> watched{{wake_up_.descriptor(), POLLIN}};
  for (const int socket : sockets) watched.push_back({socket, POLLIN});
  ::poll(watched.data(), watched.size(), -1);
  std::vector<bool> is_ready(sockets.size());
  for (std::size_t i = 0; i < sockets.size(); ++i) is_ready[i] = watched[i + 1].revents != 0;
  return is_ready;
}

}  // namespace perwatt
