#pragma once

#include <optional>
#include <string>

#include "core/file.hpp"
#include "perwatt/nbody.hpp"

namespace perwatt::nbody {

/// Rises when a reader of the old files would be misled.
constexpr int snapshot_format = 1;

struct Snapshot {
  State state;
  /// A file keeps only the physics, the precision and the kernel from these.
  Options options;
  long step = 0;
  long last_step = 0;
  long steps_between = 1;
  /// The totals at step 0, against which errors are measured.
  Totals initial;
  double worst_energy_error = 0;

  [[nodiscard]] double time() const { return static_cast<double>(step) * options.time_step; }
};

/// These convert between a step and a name such as "snapshot_000120.h5".
[[nodiscard]] std::string snapshot_name(long step);
[[nodiscard]] std::optional<long> step_of(const Path& file);

[[nodiscard]] std::string hdf5_bytes(const Snapshot& snapshot, const std::vector<Force>& forces);
/// Returns the XDMF text that ParaView opens, which refers to the HDF5 file beside it.
[[nodiscard]] std::string xdmf_text(const Snapshot& snapshot);

/// Throws InputError, naming the file, if it is missing, damaged or of a newer format.
[[nodiscard]] Snapshot read_snapshot(const Path& file);

/// Decides by the file's name, or by its first bytes unless it is a pipe.
[[nodiscard]] bool is_hdf5(const Path& file);

}  // namespace perwatt::nbody
