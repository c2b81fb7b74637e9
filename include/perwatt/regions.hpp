#pragma once

#include "perwatt/regions.h"

namespace perwatt {

/// Keeps a region open for a scope; see regions.h. `name` must outlive it.
class Region {
 public:
  explicit Region(const char* name) noexcept : name_(name) { perwatt_region_begin(name_); }
  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;
  ~Region() { perwatt_region_end(name_); }

  void add_work(double amount) const noexcept { perwatt_region_work(name_, amount); }

 private:
  const char* name_;
};

}  // namespace perwatt
