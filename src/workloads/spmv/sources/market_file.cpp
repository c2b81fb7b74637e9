#include <fmt/format.h>

#include <deque>
#include <future>

#include "core/line_reader.hpp"
#include "core/text.hpp"
#include "workloads/spmv/matrix_source.hpp"
#include "workloads/spmv/sources/byte_source.hpp"
#include "workloads/spmv/sources/market_lines.hpp"

namespace perwatt::spmv {
namespace {

/// The file is read in chunks of this size, which is also the limit on a line.
constexpr std::size_t chunk_bytes = 1 << 20;
/// More threads would only wait for the one that reads.
constexpr int most_parsers = 16;

struct Chunk {
  Array<char> memory{chunk_bytes + 1};
  std::string_view text;
  ParsedLines parsed;
  /// This comes last, so that the parser is awaited before the other members are destroyed.
  std::future<void> parsing;
};

/// Reads chunks of whole lines while other threads parse them, and takes their entries in order.
class MarketReader {
 public:
  explicit MarketReader(const Path& file) : file_(file), source_(file) {}

  OwnedCsr<double> read(double free_bytes, cpu::ThreadPool& pool) try {
    auto chunk = std::make_unique<Chunk>();
    read_header(*chunk);
    reserve(free_bytes);
    const std::size_t parsers = std::min(pool.size(), most_parsers);
    std::deque<std::unique_ptr<Chunk>> pending;
    do {
      Chunk& next = *pending.emplace_back(std::move(chunk));
      next.parsing = std::async(parsers > 1 ? std::launch::async : std::launch::deferred,
                                [&] { parse_lines(next.text, header_, {}, next.parsed); });
      chunk = pending.size() > 2 * parsers ? take_first(pending) : std::make_unique<Chunk>();
    } while (fill(*chunk));
    while (!pending.empty()) take_first(pending);
    finish();
    return assemble(header_, listing_, pool);
  } catch (const LineFault& fault) {
    fail_at(file_, std::max<Index>(line_, 1),
            has_ended_ && source_.is_damaged() ? damage_fault : fault.text);
  }

 private:
  /// Reads the next chunk, and returns false at the end. A line that is too long ends the file, so
  /// that those before it are counted.
  bool fill(Chunk& chunk) {
    if (has_ended_ || rest_.size() == chunk_bytes) return false;
    char* text = chunk.memory.data();
    std::size_t size = rest_.copy(text, rest_.size());
    size += source_.read(text + size, chunk_bytes - size);
    has_ended_ = size < chunk_bytes;
    if (has_ended_ && size > 0 && text[size - 1] != '\n') text[size++] = '\n';
    const std::string_view all{text, size};
    // A carriage return at the very end may be half of a line break.
    const bool is_open = all.ends_with('\r');
    chunk.text = all.substr(0, all.find_last_of("\r\n", size - (is_open ? 2 : 1)) + 1);
    rest_ = all.substr(chunk.text.size());
    return true;
  }

  std::string_view next_line(Chunk& chunk, const char* awaited) {
    while (chunk.text.empty()) {
      if (fill(chunk)) continue;
      require_short_line();
      throw LineFault{fmt::format("the file ends before {}", awaited)};
    }
    const std::string_view line = chunk.text.substr(0, chunk.text.find_first_of("\r\n"));
    chunk.text.remove_prefix(line.size() + (chunk.text.substr(line.size(), 2) == "\r\n" ? 2 : 1));
    ++line_;
    return trim(line.starts_with("\uFEFF") ? line.substr(3) : line);
  }

  void read_header(Chunk& chunk) {
    const char* banner = "a banner such as '%%MatrixMarket matrix coordinate real general'";
    for (std::string_view line; !header_.read_banner(line = next_line(chunk, banner));) {
      if (line.find('\0') != std::string_view::npos)
        throw LineFault{"this is not UTF-8 text, or gzip, or a tar archive"};
      // A title may come first, but no data.
      if (!line.empty() && std::isdigit(static_cast<unsigned char>(line[0])) != 0)
        throw LineFault{fmt::format("expected {}", banner)};
    }
    std::string_view line;
    while (line.empty() || line[0] == '%') line = next_line(chunk, "its line of sizes");
    header_.read_sizes(line);
  }

  void reserve(double free_bytes) {
    const double stored =
        static_cast<double>(header_.entries) * (header_.symmetry == Symmetry::general ? 1 : 2);
    const std::string lack =
        lack_of_room({header_.rows, header_.columns, stored, header_.parts()}, free_bytes);
    if (!lack.empty()) throw LineFault{lack};
    listing_ = {
        Array<Position>{header_.entries},
        Array<double>{header_.field == Field::pattern ? 0 : header_.entries * header_.parts()}};
  }

  std::unique_ptr<Chunk> take_first(std::deque<std::unique_ptr<Chunk>>& pending) {
    auto chunk = std::move(pending.front());
    pending.pop_front();
    chunk->parsing.get();
    ParsedLines& parsed = chunk->parsed;
    const LinesBefore after{totals_.entries + parsed.totals.entries,
                            totals_.triangles | parsed.totals.triangles};
    // Knowing what came before, the parser finds the first line at fault.
    if (after.entries > header_.entries || after.triangles == 3)
      parse_lines(chunk->text, header_, totals_, parsed);
    line_ += parsed.lines + (parsed.fault ? 1 : 0);
    if (parsed.fault) throw LineFault{*parsed.fault};
    std::ranges::copy(parsed.positions, listing_.positions.begin() + totals_.entries);
    if (!parsed.values.empty())
      std::ranges::copy(parsed.values, &listing_.values[totals_.entries * header_.parts()]);
    totals_ = after;
    return chunk;
  }

  void require_short_line() {
    if (rest_.size() < chunk_bytes) return;
    ++line_;
    throw LineFault{"it is longer than 1 MiB"};
  }

  void finish() {
    require_short_line();
    if (totals_.entries < header_.entries || source_.is_damaged()) {
      throw LineFault{
          fmt::format("the file ends after {} of the {} entries that its header promises",
                      totals_.entries, header_.entries)};
    }
    if (!header_.is_array) return;
    const bool is_whole = header_.symmetry == Symmetry::general;
    const int below = header_.symmetry == Symmetry::skew ? 1 : 0;
    for (Index column = 0, at = 0; at < header_.entries; ++column) {
      for (Index row = is_whole ? 0 : column + below; row < header_.rows; ++row)
        listing_.positions[at++] = {static_cast<Column>(row), static_cast<Column>(column)};
    }
  }

  Path file_;
  ByteSource source_;
  /// The start of a line that the last chunk cut.
  std::string rest_;
  bool has_ended_ = false;
  Index line_ = 0;
  MarketHeader header_;
  LinesBefore totals_;
  Listing listing_;
};

}  // namespace

OwnedCsr<double> read_market(const Path& file, double free_bytes, cpu::ThreadPool& pool) {
  return MarketReader{file}.read(free_bytes, pool);
}

std::string market_text(std::span<const double> vector, bool is_complex) {
  std::string text =
      fmt::format("%%MatrixMarket matrix array {} general\n{} 1\n", is_complex ? "complex" : "real",
                  vector.size() / (is_complex ? 2 : 1));
  for (std::size_t i = 0; i < vector.size(); ++i)
    fmt::format_to(std::back_inserter(text), "{}{}", vector[i],
                   is_complex && i % 2 == 0 ? ' ' : '\n');
  return text;
}

}  // namespace perwatt::spmv
