#include "commands/nbody/snapshot_folder.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/file_guard.hpp"
#include "core/output_file.hpp"
#include "core/user.hpp"

namespace perwatt::cli {
namespace {

std::optional<Path> last_snapshot(const Path& folder) {
  const auto files = list_folder(folder, "");
  // Snapshots are what --restart reads, so no output may replace one.
  for (const Path& file : files) {
    if (nbody::step_of(file)) claim_file(file, an_input);
  }
  const auto last = std::ranges::max_element(files, {}, nbody::step_of);
  return last != files.end() && nbody::step_of(*last) ? std::optional{*last} : std::nullopt;
}

}  // namespace

SnapshotFolder::SnapshotFolder(Path folder, long first_step) : folder_(std::move(folder)) {
  const UsersFileRights as_user;
  if (const auto last = last_snapshot(folder_); last && nbody::step_of(*last) >= first_step) {
    throw InputError(
        fmt::format("{} is there already. Name another folder with --output, or go on "
                    "from there with --restart {}.",
                    last->string(), folder_.string()));
  }
  std::error_code failure;
  create_directories(folder_, failure);
  if (failure)
    throw InputError(fmt::format("Cannot make {}: {}.", folder_.string(), failure.message()));
  const OutputFile trial{folder_ / nbody::snapshot_name(first_step)};
}

void SnapshotFolder::write(const nbody::Snapshot& snapshot,
                           const std::vector<nbody::Force>& forces) const {
  Path file = folder_ / nbody::snapshot_name(snapshot.step);
  OutputFile{file}.write(hdf5_bytes(snapshot, forces));
  OutputFile{file.replace_extension(".xdmf")}.write(xdmf_text(snapshot));
}

Path snapshot_at(const Path& path) {
  const UsersFileRights as_user;
  if (!is_directory(path)) return path;
  if (const auto last = last_snapshot(path)) return *last;
  throw InputError(fmt::format("There is no snapshot in {}.", path.string()));
}

}  // namespace perwatt::cli
