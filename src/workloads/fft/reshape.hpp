#pragma once

#include <array>
#include <vector>

#include "backends/mpi/group.hpp"
#include "workloads/fft/target.hpp"

namespace perwatt::fft {

struct Block {
  std::array<Range, 3> sides;

  [[nodiscard]] Index elements() const {
    return sides[0].size() * sides[1].size() * sides[2].size();
  }
  [[nodiscard]] Block intersection(const Block& other) const;
  /// Returns slice number `which` across an axis. It is empty past the end of the block.
  [[nodiscard]] Block slice(int axis, Index thickness, Index which) const;
  /// Returns the stride in elements of an array that holds this block.
  [[nodiscard]] Index stride(int axis) const {
    return axis == 2 ? 1 : sides[axis + 1].size() * stride(axis + 1);
  }
  [[nodiscard]] Index offset_of(const Block& part) const;
};

/// Moves an array from one split among the ranks to another, a slice at a time, so that a slice
/// travels while the next is transformed. A piece that is one run of the host's memory is sent or
/// received where it lies; the others pass through staging memory.
class Reshape {
 public:
  /// Each rank's block before and after; slices are across `axis`.
  struct Split {
    std::vector<Block> before, after;
    int axis = 0;
    Index thickness = 1;
    /// Whether a rank waits for one peer's piece of a slice before it sends the next peer's.
    bool is_pairwise = false;
  };

  Reshape(const Split& split, const Group& ranks, Target& target, Index element_bytes);

  [[nodiscard]] Index slices() const { return std::ssize(outgoing_); }
  [[nodiscard]] Index staging_bytes() const { return staging_bytes_; }

  struct Arrays {
    const std::byte* from;
    std::byte* to;
    std::byte* staging;
    void* stream;
  };

  void begin(const Arrays& arrays);
  /// Sends a slice of `from`, after the work that is already in the stream has completed it.
  void send(Index slice, const Arrays& arrays);
  void end(const Arrays& arrays);

 private:
  struct Piece {
    int peer;
    Block block;
    /// The offset in the staging memory, which is negative if the piece is not staged.
    Index staged;
  };

  [[nodiscard]] Piece piece(int peer, const Block& block, const Block& whole);
  void copy(const Block& part, std::byte* to, const Block& to_whole, const std::byte* from,
            const Block& from_whole, void* stream) const;

  Group ranks_;
  Target& target_;
  Index element_bytes_;
  Block before_, after_;
  bool is_pairwise_;
  std::vector<std::vector<Piece>> outgoing_;
  std::vector<Piece> incoming_;
  Index staging_bytes_ = 0;
  Transfers sends_, receives_;
};

}  // namespace perwatt::fft
