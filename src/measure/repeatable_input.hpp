#pragma once

#include <sys/types.h>

#include "core/file.hpp"

namespace perwatt {

/// Gives each of several runs the same stdin. A file is rewound and a terminal is left alone. Only
/// the first run could have data from a pipe, so that is refused; an idle pipe, as under ssh or
/// a batch system, becomes an empty input.
class RepeatableInput {
 public:
  /// Throws InputError if piped data is waiting.
  RepeatableInput();

  /// The descriptor that the next run should read.
  [[nodiscard]] int rewind() const;
  /// Throws InputError if piped data has arrived since, which the runs so far did not see.
  void require_no_piped_data() const;

 private:
  off_t start_;
  File empty_input_;
};

}  // namespace perwatt
