#pragma once

#include <string>

#include "core/file.hpp"
#include "memsim/channel.hpp"

namespace perwatt::memsim {

/// Writes a line for each accepted request and each command. Each channel's lines ascend in time.
class CommandLog {
 public:
  /// Throws InputError if the file cannot be written.
  CommandLog(Path file, const Device& device);

  void accepted(Cycle cycle, const Request& request);
  void issued(int channel, const IssuedCommand& issued);
  /// Throws Error if the file did not take everything.
  void flush();

 private:
  void add_line(Cycle cycle, const char* event, Location location, const Request* request);

  Path path_;
  Device device_;
  File file_;
  std::string unwritten_;
};

}  // namespace perwatt::memsim
