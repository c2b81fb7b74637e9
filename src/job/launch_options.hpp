#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace perwatt {

/// The options on a launcher's command line, up to the program that it starts.
class LaunchOptions {
 public:
  /// Slurm's and Flux's options follow getopt. MPI's have long names after one dash.
  enum class Syntax { getopt, mpirun };

  LaunchOptions(const std::vector<std::string>& words, std::size_t first, Syntax syntax);

  /// The value of the first of these spellings that is present. A flag has an empty value.
  [[nodiscard]] std::optional<std::string> text(std::initializer_list<const char*> names) const;
  /// The value as a number. Of a range such as 2-4, it is the upper end.
  [[nodiscard]] std::optional<int> count(std::initializer_list<const char*> names) const;

 private:
  std::map<std::string, std::string> values_;
};

}  // namespace perwatt
