#include "workloads/spmv/matrix_source.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <sys/mman.h>

#include <map>
#include <random>

#include "perwatt/errors.hpp"

namespace perwatt::spmv {
namespace {

using Entries = std::map<std::pair<Index, Index>, std::vector<double>>;

Entries read_entries(const std::string& text) {
  static cpu::ThreadPool pool{2};
  const File memory{::memfd_create("matrix", 0)};
  EXPECT_TRUE(memory.write(text));
  const auto a = read_market(fmt::format("/proc/self/fd/{}", memory.descriptor()), 1e8, pool);
  const Index parts = a.view().parts();
  Entries entries;
  for (Index row = 0; row < a.view().rows(); ++row) {
    for (Index i = a.starts[row]; i < a.starts[row + 1]; ++i) {
      EXPECT_TRUE(a.indices[i] >= 0 && a.indices[i] < a.columns);
      EXPECT_TRUE(i == a.starts[row] || a.indices[i - 1] < a.indices[i]);
      entries[{row, a.indices[i]}].assign(&a.values[i * parts], &a.values[i * parts] + parts);
    }
  }
  return entries;
}

std::string market(const std::string& kind, const std::string& body) {
  return "%%MatrixMarket matrix " + kind + "\n" + body;
}

void expect_refusal(const std::string& text, const std::string& message) {
  EXPECT_THAT([&] { read_entries(text); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr(message)));
}

TEST(MarketFile, SymmetriesAreMirroredAndRepeatsSummed) {
  EXPECT_EQ(read_entries(market("coordinate integer general", "2 3 3\n2 3 4\n2 1 1\n2 3 -6")),
            (Entries{{{1, 0}, {1}}, {{1, 2}, {-2}}}));
  EXPECT_EQ(read_entries(market("coordinate unsigned-integer general", "1 1 1\n1 1 7")),
            (Entries{{{0, 0}, {7}}}));
  EXPECT_EQ(read_entries(market("coordinate pattern symmetric", "2 2 2\n1 2\n2 2\n")),
            (Entries{{{0, 1}, {1}}, {{1, 0}, {1}}, {{1, 1}, {1}}}));
  EXPECT_EQ(read_entries(market("array real skew-symmetric", "2 2\n5\n")),
            (Entries{{{0, 1}, {-5}}, {{1, 0}, {5}}}));
  EXPECT_EQ(read_entries(market("array complex hermitian", "2 2\n1 0\n2 3\n4 0\n")),
            (Entries{{{0, 0}, {1, 0}}, {{0, 1}, {2, -3}}, {{1, 0}, {2, 3}}, {{1, 1}, {4, 0}}}));
  EXPECT_EQ(read_entries(market("coordinate real general", "0 0 0\n")), Entries{});
}

TEST(MarketFile, AnySpellingGivesTheCleanFilesMatrix) {
  const Entries clean{{{0, 0}, {1500}}, {{1, 0}, {-2.5e-101}}};
  for (const std::string& text : std::vector<std::string>{
           "%%MATRIXMARKET Matrix\tCoordinate REAL "
           "General\r\n%\r\n\r\n2\t2\t2\r\n\r\n1\t1\t1.5D+03\r\n2 1 -0.25-100\r\n\r\n",
           "\uFEFFA title\r%MatrixMarket matrix coordinate double general\r 2, 2, 2\r1,1,+1500.\r% "
           "more\r2;1;-25d-102 % why",
           market("coordinate real general", "2 2 2\n  01\u00A01 .15E4 \n2 1 -2.5e-101\n")})
    EXPECT_EQ(read_entries(text), clean) << text;
}

TEST(MarketFile, FaultsAreRefusedWithTheirLine) {
  const std::string kind = "coordinate real general";
  expect_refusal(market(kind, "2 2 2\n1 1 1\n"), "line 3: the file ends after 1 of the 2");
  expect_refusal(market(kind, "2 2 1\n1 1 1\n\n2 2 1\n"), "line 5: the header promises 1");
  expect_refusal(market(kind, "2 2 1\n0 1 1\n"), "line 3: row 0 is outside 1 to 2");
  expect_refusal(market(kind, "2 2 1\n1 18446744073709551617 1\n"), "line 3: column 184");
  expect_refusal(market(kind, "2 2 1\n1 1 1,5\n"), "decimals take a point");
  expect_refusal(market(kind, "2 2 1\n1 1,5\n"), "decimals take a point");
  expect_refusal(market(kind, "2 2 1\n1 1 1e999\n"), "line 3: a number is too large");
  expect_refusal(market(kind, "2 2 1\n1 1\n"), "line 3: expected a row, a column and a number");
  expect_refusal(market(kind, "2 2 1\n1 1 1e\n"), "line 3: expected");
  expect_refusal(market(kind, "9 9 999999999999\n"), "line 2: its size needs");
  expect_refusal(market(kind, "3000000000 1 0\n"), "line 2: a matrix has at most");
  expect_refusal(market("coordinate real symmetric", "2 2 2\n2 1 1\n1 2 1\n"), "line 4: there are");
  expect_refusal(market("coordinate real skew-symmetric", "2 2 1\n1 1 1\n"), "line 3: a skew");
  expect_refusal(market("coordinate quaternion general", ""), "line 1: the banner has");
  expect_refusal("2 2 1\n1 1 1\n", "line 1: expected a banner");
  expect_refusal(market(kind, "1 1 1\n1 1 1" + std::string(3 << 20, ' ')), "line 3: it is longer");
}

TEST(MarketFile, LinesAreCountedAcrossChunks) {
  for (std::size_t shift = 0; shift < 2; ++shift) {
    std::string body = "9 9 2\r\n" + std::string(shift, ' ') + "1 1 1\r\n";
    for (int line = 0; line < 600'000; ++line) body += "\r\n";
    const std::string text = market("coordinate real symmetric", body + "2 1 1\r\n");
    EXPECT_EQ(read_entries(text).size(), 3);
    expect_refusal(text + "3 1 1\r\n", "line 600005: the header promises 2");
  }
}

TEST(MarketFile, FuzzedFilesAreReadOrRefused) {
  std::mt19937 random{1};
  const std::array samples{
      market("coordinate complex hermitian", "% a\n3 3 3\n1 1 1 0\n3 1 2D1 -1\n3 1 1 1\n"),
      market("coordinate pattern skew-symmetric", "4 4 2\n2 1\n4 3\n"),
      market("array integer symmetric", "2 2\n1\n2\n3\n"),
      market("array real general", "1 2\n1e5\ninf\n")};
  const std::string alphabet{"0123456789 \t\r\n%+-.,eD\0\xC2\xA0\x1f\x8b", 26};
  int read = 0, refused = 0;
  for (int attempt = 0; attempt < 1500; ++attempt) {
    std::string text = samples[random() % samples.size()];
    for (auto edits = 1 + random() % 3; edits > 0; --edits) {
      const std::size_t back = random() % (random() % 4 == 0 ? text.size() : 14);
      text.replace(text.size() - 1 - back, random() % 3, random() % 3,
                   alphabet[random() % alphabet.size()]);
    }
    try {
      read_entries(text);
      ++read;
    } catch (const InputError& error) {
      EXPECT_THAT(error.what(), testing::HasSubstr(", line "));
      ++refused;
    }
  }
  EXPECT_GT(read, 100);
  EXPECT_GT(refused, 100);
}

TEST(MarketFile, AWrittenVectorReadsBackExactly) {
  EXPECT_EQ(read_entries(market_text(std::array{0.1 + 0.2, -5e-324}, true)),
            (Entries{{{0, 0}, {0.1 + 0.2, -5e-324}}}));
}

}  // namespace
}  // namespace perwatt::spmv
