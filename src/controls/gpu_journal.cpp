#include "controls/gpu_journal.hpp"

#include <unistd.h>

#include "controls/journal.hpp"

namespace perwatt {

std::vector<SavedState> journaled_states(const Host& host, const std::string& device) {
  std::vector<SavedState> states;
  for (const JournalFile& file : list_journals(host)) {
    if (file.author != 0 && file.author != ::geteuid()) continue;
    try {
      const Journal journal = read_journal(file.path);
      for (const SavedState& saved : journal.saved) {
        if (saved.device == device && journal.boot_id == Host::boot_id()) states.push_back(saved);
      }
    } catch (const Error&) {
      continue;  // A damaged journal vouches for nothing, and is reported when knobs are taken.
    }
  }
  return states;
}

}  // namespace perwatt
