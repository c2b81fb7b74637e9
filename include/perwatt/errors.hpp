#pragma once

#include <stdexcept>

#include "perwatt/export.h"

namespace perwatt {

/// Something failed. The message gives the fact and, where there is one, the remedy.
class PERWATT_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The request cannot be met as it stands, and nothing was done.
class PERWATT_API InputError : public Error {
 public:
  using Error::Error;
};

}  // namespace perwatt
