#include "commands/hpl/hpl_dat.hpp"

#include <fmt/format.h>

#include <limits>

#include "core/line_reader.hpp"
#include "core/parse.hpp"
#include "core/text.hpp"

namespace perwatt {
namespace {

constexpr int netlib_lines = 31;
constexpr int name_line = 3;
constexpr long any = std::numeric_limits<int>::max();

/// One of the options on lines 14 to 31.
struct AlgorithmOption {
  /// The name for messages, which neighbouring options may share.
  const char* name;
  const char* label;
  /// A line with a count comes first.
  bool is_list = false;
  /// netlib's highest code.
  long most = any;
};

constexpr AlgorithmOption algorithm_options[] = {
    {"panel factorisation", "PFACTs", true}, {"panel recursion", "NBMINs", true},
    {"panel recursion", "NDIVs", true},      {"panel recursion", "RFACTs", true},
    {"broadcast", "BCASTs", true},           {"look-ahead depth", "DEPTHs", true},
    {"row swapping", "SWAP", false, 2},      {"row swapping", "the swapping threshold"},
    {"storage of L1 and U", "L1's form"},    {"storage of L1 and U", "U's form"},
    {"equilibration", "the equilibration"},  {"alignment", "the alignment"}};

/// A line's meaning comes from its place: its values come first, and the rest is comment.
class Fields {
 public:
  explicit Fields(const Path& file) : file_(file), lines_(file) {}

  const std::vector<std::string>& next(std::string_view what) {
    std::string line;
    do {
      if (!lines_.next(line)) fail_at_end(what);
      words_ = split(replaced(line, "\t", " "), ' ');
    } while (words_.empty() && lines_.number() > name_line);
    return words_;
  }

  std::vector<long> integers(std::string_view what, long count, long least, long most) {
    next(what);
    std::vector<long> values;
    for (const std::string& word : words_) {
      const auto value = parse_integer(word);
      if (std::ssize(values) == count || (!value && !values.empty())) break;
      if (!value) fail(fmt::format("expected {} as a whole number, and found '{}'", what, word));
      if (*value < least || *value > most)
        fail(fmt::format("{} must be from {} to {}, not {}", what, least, most, *value));
      values.push_back(*value);
    }
    if (std::ssize(values) < count) {
      fail(fmt::format("the count above asks for {} {}, and this line starts with {}", count, what,
                       values.size()));
    }
    return values;
  }

  long integer(std::string_view what, long least, long most) {
    return integers(what, 1, least, most)[0];
  }

  std::vector<long> list(std::string_view what, long least) {
    return integers(what, integer(fmt::format("the number of {}", what), 1, any), least, any);
  }

  [[noreturn]] void fail(const std::string& fault) const { fail_at(file_, lines_.number(), fault); }

  /// If the file then ends early, this is the line to blame.
  void doubt(const std::string& fault) { doubt_ = {lines_.number(), fault + ", and "}; }

 private:
  [[noreturn]] void fail_at_end(std::string_view what) const {
    fail_at(file_, doubt_.first > 0 ? doubt_.first : lines_.number() + 1,
            fmt::format("{}the file ends after {} lines, without {}. netlib's HPL.dat has {}; "
                        "other dialects, such as HPL-GPU's, are not read",
                        doubt_.second, lines_.number(), what, netlib_lines));
  }

  const Path& file_;
  std::pair<int, std::string> doubt_;
  LineReader lines_;
  std::vector<std::string> words_;
};

void read_output(Fields& fields, HplDat& dat) {
  const auto& name = fields.next("the name of the output file");
  dat.output_file = name.empty() ? "" : name[0];
  const long device = fields.integer("the output device", -any, any);
  dat.device = HplDat::Device::file;
  if (device == 6) dat.device = HplDat::Device::standard_output;
  if (device == 7) dat.device = HplDat::Device::standard_error;
  if (dat.device == HplDat::Device::file && dat.output_file.empty())
    fields.fail("this device is a file, and line 3 names none");
}

std::vector<std::pair<int, int>> read_grids(Fields& fields) {
  const auto ps = fields.list("Ps", 1);
  const auto qs = fields.integers("Qs", std::ssize(ps), 1, any);
  std::vector<std::pair<int, int>> grids;
  for (std::size_t i = 0; i < ps.size(); ++i) {
    if (ps[i] * qs[i] > any) fields.fail(fmt::format("{} x {} is too many ranks", ps[i], qs[i]));
    grids.emplace_back(ps[i], qs[i]);
  }
  return grids;
}

}  // namespace

HplDat read_hpl_dat(const Path& file) {
  Fields fields{file};
  HplDat dat;
  for (int line = 1; line < name_line; ++line) fields.next("a title");
  read_output(fields, dat);
  dat.sizes = fields.list("Ns", 1);
  dat.block_sizes = fields.list("NBs", 1);
  dat.is_column_major = fields.integer("PMAP", 0, 1) == 1;
  dat.grids = read_grids(fields);
  const std::string word = fields.next("the threshold")[0];
  const auto threshold = parse_number(word);
  if (!threshold)
    fields.fail(fmt::format("expected the threshold, such as 16.0, and found '{}'", word));
  dat.threshold = *threshold;
  // Vendors add codes of their own, so any value will do.
  for (const auto& [name, label, is_list, most] : algorithm_options) {
    if (is_list) {
      fields.list(label, -any);
    } else {
      const long value = fields.integer(label, -any, any);
      if (value > most)
        fields.doubt(fmt::format("{} is {}, which netlib does not know", label, value));
    }
    add_once(dat.unused_options, name);
  }
  return dat;
}

}  // namespace perwatt
