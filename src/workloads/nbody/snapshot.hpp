#pragma once

#include <optional>
#include <string>

#include "core/file.hpp"
#include "perwatt/nbody.hpp"

namespace perwatt::nbody {

/// Rises when a reader of the old files would be misled.
constexpr int snapshot_format = 1;

/// A run at one of its steps.
struct Snapshot {
  State state;
  /// Of these a file keeps the physics, the precision and the kernel.
  Options options;
  long step = 0;
  long last_step = 0;
  long steps_between = 1;
  /// At step 0, against which errors are measured.
  Totals initial;
  double worst_energy_error = 0;

  [[nodiscard]] double time() const { return static_cast<double>(step) * options.time_step; }
};

/// Such as "snapshot_000120.h5", and back.
[[nodiscard]] std::string snapshot_name(long step);
[[nodiscard]] std::optional<long> step_of(const Path& file);

[[nodiscard]] std::string hdf5_bytes(const Snapshot& snapshot, const std::vector<Force>& forces);
/// What ParaView opens; it refers to the HDF5 file beside it.
[[nodiscard]] std::string xdmf_text(const Snapshot& snapshot);

/// Throws InputError, naming the file, if it is missing, damaged or of a newer format.
[[nodiscard]] Snapshot read_snapshot(const Path& file);

/// By its name, or by its first bytes unless it is a pipe.
[[nodiscard]] bool is_hdf5(const Path& file);

}  // namespace perwatt::nbody
