#pragma once

#include "perwatt/regions.h"

namespace perwatt {

/// Keeps a region open for a scope. `name` must outlive it.
class ScopedRegion {
 public:
  explicit ScopedRegion(const char* name) : name_(name) { perwatt_region_begin(name_); }
  ScopedRegion(const ScopedRegion&) = delete;
  ScopedRegion& operator=(const ScopedRegion&) = delete;
  ~ScopedRegion() { perwatt_region_end(name_); }

  void add_work(double amount) const { perwatt_region_work(name_, amount); }

 private:
  const char* name_;
};

}  // namespace perwatt
