#pragma once

#include <span>
#include <vector>

#include "core/index.hpp"

namespace perwatt::spmv {

/// A unit of work: some whole rows, or one piece of a row that is too long for one unit.
struct Block {
  Range rows;
  Range entries;
  /// The number of the piece within the matrix, which is negative for whole rows.
  Index piece = -1;
};

/// A row in pieces. Their sums are added in order once all are done, so no result needs an atomic.
struct CutRow {
  Index row = 0;
  Range pieces;
};

struct BlockLimits {
  Index rows = 0;
  Index entries = 0;
  /// The most entries in one piece of a row, which is at most `entries`.
  Index piece = 0;
};

struct Partition {
  std::vector<Block> blocks;
  std::vector<CutRow> cut_rows;

  [[nodiscard]] Index pieces() const { return cut_rows.empty() ? 0 : cut_rows.back().pieces.end; }
  [[nodiscard]] Index bytes() const {
    return static_cast<Index>(std::span{blocks}.size_bytes() + std::span{cut_rows}.size_bytes());
  }
};

[[nodiscard]] Partition partition_rows(std::span<const Index> starts, BlockLimits limits);

}  // namespace perwatt::spmv
