#include "workloads/spmv/sources/market_lines.hpp"

#include <fast_float/fast_float.h>
#include <fmt/format.h>

#include <cmath>

namespace perwatt::spmv {
namespace {

bool is_break(char c) { return c == '\n' || c == '\r'; }
bool is_digit(char c) { return static_cast<unsigned char>(c - '0') < 10; }
bool is_gap(char c) { return c == ' ' || c == '\t' || c == ',' || c == ';'; }

/// The line break at the end of the text stops every scan.
class LineParser {
 public:
  LineParser(std::string_view text, const MarketHeader& header, ParsedLines& parsed)
      : at_(text.data()), end_(at_ + text.size()), header_(header), parsed_(parsed) {}

  void parse() {
    for (; at_ < end_; ++parsed_.lines) {
      line_ = at_;
      has_other_separator_ = false;
      skip_gaps();
      if (!is_at_end()) entry();
      while (!is_break(*at_)) ++at_;
      at_ += *at_ == '\r' && at_ + 1 < end_ && at_[1] == '\n' ? 2 : 1;
    }
  }

 private:
  [[nodiscard]] bool is_at_end() const { return is_break(*at_) || *at_ == '%'; }
  static bool is_no_break_space(const char* at) { return at[0] == '\xC2' && at[1] == '\xA0'; }
  static bool ends_word(const char* at) {
    return is_gap(*at) || is_break(*at) || *at == '%' || is_no_break_space(at);
  }

  void skip_gaps() {
    while (is_gap(*at_) || is_no_break_space(at_)) at_ += is_gap(*at_) ? 1 : 2;
  }

  /// If blanks separate the line's other fields, a comma is a decimal comma, which is refused.
  void skip_separator() {
    const bool is_comma = *at_ == ',';
    skip_gaps();
    if (is_at_end()) return;
    if (is_comma && has_other_separator_) fail_to_read();
    has_other_separator_ = !is_comma;
  }

  [[noreturn, gnu::cold]] void fail_to_read() const {
    const std::string_view line{line_, std::find_if(line_, end_, is_break)};
    throw LineFault{fmt::format(
        "expected {}{}, not '{:.80}'{}",
        header_.is_array                  ? ""
        : header_.field == Field::pattern ? "a row and a column"
                                          : "a row, a column and ",
        std::array{"a number", "an integer", "", "two numbers"}[static_cast<int>(header_.field)],
        line, line.find(',') != std::string_view::npos ? "; decimals take a point" : "")};
  }

  Column index(Index count, const char* what) {
    const char *first = at_, *at = at_;
    std::uint64_t value = 0;
    for (; is_digit(*at); ++at) value = 10 * value + (*at - '0');
    if (at == first || !ends_word(at)) fail_to_read();
    if (value - 1 >= static_cast<std::uint64_t>(count) || at - first > 18)
      throw LineFault{
          fmt::format("{} {:.30} is outside 1 to {}", what, std::string_view{first, at}, count)};
    at_ = at;
    skip_separator();
    return static_cast<Column>(value - 1);
  }

  /// Fortran writes 1.5D+03, and drops the letter before an exponent of three digits.
  [[gnu::noinline]] double fortran_number(const char* first, const char* exponent) {
    if (std::string_view{"dDqQ"}.find(*exponent) != std::string_view::npos) {
      at_ = exponent + 1;
    } else if (*exponent == '+' || *exponent == '-') {
      at_ = exponent;
    } else {
      fail_to_read();
    }
    std::string text = std::string{first, exponent} + 'e';
    while (!ends_word(at_)) text += *at_++;
    double value = 0;
    const char* end = text.data() + text.size();
    if (fast_float::from_chars(text.data(), end, value).ptr != end) fail_to_read();
    return value;
  }

  double number() {
    const char* first = at_ + (*at_ == '+' && at_[1] != '-' ? 1 : 0);
    double value = 0;
    at_ = fast_float::from_chars(first, end_, value).ptr;
    if (at_ == first) fail_to_read();
    if (!ends_word(at_)) value = fortran_number(first, at_);
    if (header_.field == Field::integer && value != std::trunc(value)) fail_to_read();
    if (std::isinf(value) && is_digit(at_[-1]))
      throw LineFault{"a number is too large for double precision"};
    skip_separator();
    return value;
  }

  void entry() {
    if (parsed_.totals.entries++ == header_.entries)
      throw LineFault{
          fmt::format("the header promises {} entries, and this is one more", header_.entries)};
    if (!header_.is_array) {
      const Column row = index(header_.rows, "row");
      parsed_.positions.push_back({row, index(header_.columns, "column")});
    }
    if (header_.field != Field::pattern) parsed_.values.push_back(number());
    if (header_.field == Field::complex) parsed_.values.push_back(number());
    if (!is_at_end()) fail_to_read();
    if (header_.symmetry != Symmetry::general && !header_.is_array) check_symmetry();
  }

  void check_symmetry() {
    const auto [row, column] = parsed_.positions.back();
    parsed_.totals.triangles |= (row > column ? 1 : 0) | (row < column ? 2 : 0);
    if (parsed_.totals.triangles == 3)
      throw LineFault{
          "there are entries on both sides of the diagonal; a file with a symmetry holds one "
          "triangle, so call this one general"};
    if (header_.symmetry != Symmetry::skew || row != column) return;
    if (header_.field == Field::pattern || parsed_.values.back() != 0 ||
        parsed_.values.end()[-header_.parts()] != 0)
      throw LineFault{"a skew-symmetric matrix has zeros on its diagonal"};
  }

  const char* at_;
  const char* end_;
  const char* line_ = nullptr;
  bool has_other_separator_ = false;
  const MarketHeader header_;
  ParsedLines& parsed_;
};

}  // namespace

void parse_lines(std::string_view text, const MarketHeader& header, LinesBefore before,
                 ParsedLines& parsed) {
  // The parser works on a local copy, since the results of neighbouring threads share a cache line.
  ParsedLines own{std::move(parsed.positions), std::move(parsed.values), before};
  own.positions.clear();
  own.values.clear();
  try {
    LineParser{text, header, own}.parse();
  } catch (const LineFault& fault) {
    own.fault = fault;
  }
  parsed = std::move(own);
}

}  // namespace perwatt::spmv
