#pragma once

#include "backends/module.hpp"
#include "perwatt/communicator.hpp"

namespace perwatt {

/// One MPI library. They differ in their binary interfaces, so each has a module.
class MpiModule : public Module {
 public:
  virtual Communicator& start() = 0;
  virtual void finish() = 0;
  virtual void abort(int exit_status) = 0;
};

}  // namespace perwatt
