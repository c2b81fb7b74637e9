#include "workloads/spmv/sources/market_lines.hpp"

#include <fmt/format.h>

#include "core/parse.hpp"
#include "core/text.hpp"
#include "workloads/spmv/csr.hpp"

namespace perwatt::spmv {
namespace {

std::vector<std::string> words_of(std::string_view line) {
  return split(replaced(replaced(replaced(line, "\t", " "), "\u00A0", " "), ",", " "), ' ');
}

int choice_among(const std::vector<std::string>& known, const std::string& word) {
  const auto found = std::ranges::find(known, word);
  if (found == known.end())
    throw LineFault{fmt::format("the banner has '{:.40}' for one of: {}", word, join(known, ", "))};
  return static_cast<int>(found - known.begin());
}

}  // namespace

bool MarketHeader::read_banner(std::string_view line) {
  line.remove_prefix(std::min(line.find_first_not_of("% \t"), line.size()));
  auto words = words_of(lower_case(line));
  if (words.empty() || words[0] != "matrixmarket") return false;
  words.resize(std::max<std::size_t>(words.size(), 5));
  choice_among({"matrix"}, words[1]);
  is_array = choice_among({"coordinate", "array"}, words[2]) == 1;
  // SciPy writes this field for unsigned arrays.
  if (words[3] == "unsigned-integer") words[3] = "integer";
  if (words[3] == "double") words[3] = "real";
  field = Field{choice_among({"real", "integer", "pattern", "complex"}, words[3])};
  symmetry =
      Symmetry{choice_among({"general", "symmetric", "skew-symmetric", "hermitian"}, words[4])};
  if (is_array && field == Field::pattern) throw LineFault{"an array cannot be a pattern"};
  return true;
}

void MarketHeader::read_sizes(std::string_view line) {
  std::vector<Index> sizes;
  for (const std::string& word : words_of(line.substr(0, line.find('%'))))
    sizes.push_back(parse_integer(word).value_or(-1));
  if (sizes.size() != (is_array ? 2 : 3) || std::ranges::min(sizes) < 0) {
    throw LineFault{fmt::format("expected the numbers of {}, not '{:.60}'",
                                is_array ? "rows and columns" : "rows, columns and entries", line)};
  }
  rows = sizes[0];
  columns = sizes[1];
  if (std::max(rows, columns) > longest_side / parts())
    throw LineFault{
        fmt::format("a matrix has at most {} rows and columns", longest_side / parts())};
  if (symmetry != Symmetry::general && rows != columns)
    throw LineFault{"a matrix with a symmetry must be square"};
  entries = !is_array ? sizes[2]
            : symmetry == Symmetry::general
                ? rows * columns
                : rows * (rows + (symmetry == Symmetry::skew ? -1 : 1)) / 2;
}

}  // namespace perwatt::spmv
