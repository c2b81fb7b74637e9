#include "measure/repeatable_input.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "perwatt/errors.hpp"

namespace perwatt {

RepeatableInput::RepeatableInput() : start_(::lseek(STDIN_FILENO, 0, SEEK_CUR)) {
  if (start_ < 0 && ::isatty(STDIN_FILENO) == 0) empty_input_ = File::open("/dev/null", O_RDONLY);
  require_no_piped_data();
}

int RepeatableInput::rewind() const {
  if (start_ >= 0) ::lseek(STDIN_FILENO, start_, SEEK_SET);
  return empty_input_ ? empty_input_.descriptor() : STDIN_FILENO;
}

void RepeatableInput::require_no_piped_data() const {
  int waiting = 0;
  if (empty_input_ && ::ioctl(STDIN_FILENO, FIONREAD, &waiting) == 0 && waiting > 0) {
    throw InputError(
        "Data is piped to stdin, and only one of the runs could read it. Save it to a file and "
        "give that with < FILE, or use < /dev/null if the command needs none.");
  }
}

}  // namespace perwatt
