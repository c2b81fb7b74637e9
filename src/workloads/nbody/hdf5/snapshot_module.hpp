#pragma once

#include <map>
#include <string>
#include <vector>

#include "backends/module.hpp"

namespace perwatt::nbody {

struct SnapshotContent {
  struct Array {
    std::size_t columns = 1;
    std::vector<double> values;
  };

  /// Attributes of the root.
  std::map<std::string, double> numbers;
  std::map<std::string, std::string> texts;
  /// Datasets of the group "particle".
  std::map<std::string, Array> arrays;
};

/// HDF5 and the thirty libraries beneath it would double the start-up time of every command.
class SnapshotModule : public Module {
 public:
  /// Returns the bytes of the file; the same content gives the same bytes.
  virtual std::string encode(const SnapshotContent& content) = 0;
  /// Reads the attributes, and those of `arrays` that the file has. An exception's text is a phrase
  /// that says what is wrong.
  virtual SnapshotContent decode(const std::string& file, const std::vector<std::string>& arrays,
                                 std::size_t most_rows) = 0;
};

}  // namespace perwatt::nbody
