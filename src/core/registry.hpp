#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

namespace perwatt {

/// A namespace-scope Registration adds one `Entry`, which has a `name`, to the list of its kind.
template <class Entry>
class Registration {
 public:
  explicit Registration(const Entry& entry) {
    entries().insert(std::ranges::upper_bound(entries(), entry.name, {}, &Entry::name), entry);
  }

  /// The entries are sorted by name, so that nothing depends on the order of linking.
  static const std::vector<Entry>& all() { return entries(); }

  static const Entry* find(std::string_view name) {
    const auto found = std::ranges::find(entries(), name, &Entry::name);
    return found == entries().end() ? nullptr : &*found;
  }

 private:
  static std::vector<Entry>& entries() {
    static std::vector<Entry> list;
    return list;
  }
};

}  // namespace perwatt
