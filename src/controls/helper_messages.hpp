#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "controls/knob.hpp"
#include "results/setting.hpp"

/// perwatt and its helper exchange lines of JSON on a socket. The helper first sends its version.
/// Then each request, which names its "action", gets one reply. A reply with an "error" is a
/// refusal or a failure.
namespace perwatt::helper {

using Message = nlohmann::json;

class Connection {
 public:
  explicit Connection(File socket) : socket_(std::move(socket)) {}

  /// Returns false if the other side has gone, or has not read for some seconds.
  bool send(const Message& message) const;
  /// Returns nothing if the deadline comes first, or if the connection is closed. A line of over a
  /// mebibyte closes it.
  [[nodiscard]] std::optional<std::string> receive_line(std::optional<Seconds> deadline = {});
  [[nodiscard]] bool is_closed() const { return is_closed_; }

 private:
  File socket_;
  std::string received_;
  bool is_closed_ = false;
};

// The readers throw nlohmann::json::exception for a message of another shape.

/// The message leaves out the GPUs' device files, which the helper finds out for itself.
[[nodiscard]] Message to_message(const Job& job);
[[nodiscard]] Job job_from(const Message& message);

/// The message holds what it takes to check and describe values. The control that arrives cannot
/// save or set, and reads back what the original did when it was sent.
[[nodiscard]] Message to_message(const DeviceControl& device);
[[nodiscard]] DeviceControl device_control_from(const Message& message);

/// The numbers of the hardware knobs that are not left as found.
[[nodiscard]] Message to_message(const Setting& setting);
[[nodiscard]] Setting setting_from(const Message& message);

}  // namespace perwatt::helper
