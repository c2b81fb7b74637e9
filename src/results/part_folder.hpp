#pragma once

#include <map>
#include <vector>

#include "core/file.hpp"
#include "results/node_part.hpp"

namespace perwatt {

/// A part as the text of a result of `measure`, and back.
[[nodiscard]] std::string part_text(const NodePart& part);
[[nodiscard]] NodePart parse_part(const std::string& text);

/// A folder that all of a job's nodes share, in which each keeps its part of the result as an
/// ordinary result file.
class PartFolder {
 public:
  explicit PartFolder(Path folder) : folder_(std::move(folder)) {}

  [[nodiscard]] const Path& path() const { return folder_; }

  /// Creates the folder, and names a new part in it. Throws InputError if it cannot.
  [[nodiscard]] Path new_part(const std::string& node) const;

  /// The parts as they are now. If the ranks went on to measure a second command, those of the
  /// first. Throws InputError, naming the file, for one that is damaged or of another format.
  [[nodiscard]] std::vector<NodePart> read();

  /// Marks the parts of the last read as those of a result that is done with, though they stay.
  void set_read_parts_aside();
  /// Makes reads pass over the parts that have been set aside.
  void skip_parts_set_aside() { skips_set_aside_ = true; }

  /// When a read last found a part new or changed.
  [[nodiscard]] Seconds last_news() const { return last_news_; }

  /// Removes the parts of the last read and any `other` file, and the folder if it is then empty.
  void remove_read_parts(const Path& other = {});

 private:
  struct Known {
    std::filesystem::file_time_type modified;
    NodePart part;
  };

  Path folder_;
  std::map<Path, Known> known_;
  std::vector<Path> last_read_;
  Seconds last_news_ = now();
  bool skips_set_aside_ = false;
};

}  // namespace perwatt
