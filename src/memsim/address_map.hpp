#pragma once

#include <bit>

#include "memsim/device.hpp"

namespace perwatt::memsim {

struct Location {
  int channel = 0;
  /// Banks are numbered within the channel, by rank and then by group.
  int bank = 0;
  int row = 0;
  int column = 0;
};

/// Cuts addresses into fields. Bits beyond the memory's size are ignored.
class AddressMap {
 public:
  explicit AddressMap(const Device& device)
      : counts_{device.channels, device.addressed_ranks(),
                device.groups,   device.banks_per_group,
                device.rows,     device.columns} {
    int shift = std::countr_zero<unsigned>(device.burst_bytes());
    for (auto field = device.mapping.rbegin(); field != device.mapping.rend(); ++field) {
      shifts_[static_cast<int>(*field)] = shift;
      shift += std::countr_zero<unsigned>(count(*field));
    }
  }

  [[nodiscard]] Location locate(Address address) const {
    const auto value = [&](Field field) {
      return static_cast<int>((address >> shifts_[static_cast<int>(field)]) & (count(field) - 1));
    };
    const int group = value(Field::rank) * count(Field::group) + value(Field::group);
    return {.channel = value(Field::channel),
            .bank = group * count(Field::bank) + value(Field::bank),
            .row = value(Field::row),
            .column = value(Field::column)};
  }

 private:
  [[nodiscard]] int count(Field field) const { return counts_[static_cast<int>(field)]; }

  std::array<int, 6> counts_;
  std::array<int, 6> shifts_{};
};

}  // namespace perwatt::memsim
