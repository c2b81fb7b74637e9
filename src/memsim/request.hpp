#pragma once

#include "memsim/address_map.hpp"

namespace perwatt::memsim {

/// A request to read or write one burst.
struct Request {
  Address address = 0;
  Location location;
  bool is_write = false;
  /// The caller's own pointer, which comes back with the request's command.
  void* owner = nullptr;
  /// When it was accepted; for a write in a bank's queue, when it got there.
  Cycle since = 0;
  /// The reads that this one answers, itself included.
  std::int64_t merged_reads = 1;
};

}  // namespace perwatt::memsim
