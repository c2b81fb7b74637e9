#pragma once

#include "core/file.hpp"
#include "workloads/nbody/snapshot.hpp"

namespace perwatt::cli {

/// Where a run keeps its snapshots. Each appears whole or not at all, and none is replaced.
class SnapshotFolder {
 public:
  /// Makes the folder. Throws InputError if it cannot be written, or has snapshots from
  /// `first_step` on.
  SnapshotFolder(Path folder, long first_step);

  void write(const nbody::Snapshot& snapshot, const std::vector<nbody::Force>& forces) const;

 private:
  Path folder_;
};

/// `path` itself, unless it is a folder: then the last snapshot in it.
[[nodiscard]] Path snapshot_at(const Path& path);

}  // namespace perwatt::cli
