#pragma once

#include <string>
#include <string_view>

#include "core/index.hpp"

namespace perwatt::spmv {

enum class Field { real, integer, pattern, complex };
enum class Symmetry { general, symmetric, skew, hermitian };

/// What is wrong with a line, without a full stop. Whoever knows its number makes the InputError.
struct LineFault {
  std::string text;
};

struct MarketHeader {
  bool is_array = false;
  Field field = Field::real;
  Symmetry symmetry = Symmetry::general;
  Index rows = 0;
  Index columns = 0;
  /// The number of entry lines that follow the header.
  Index entries = 0;

  /// Returns the number of reals that are kept for each entry.
  [[nodiscard]] Index parts() const { return field == Field::complex ? 2 : 1; }

  /// Returns false if the line is not a banner. This and `read_sizes` throw LineFault.
  bool read_banner(std::string_view line);
  void read_sizes(std::string_view line);
};

}  // namespace perwatt::spmv
