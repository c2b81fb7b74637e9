#pragma once

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "backends/mpi/group.hpp"
#include "workloads/fft/target.hpp"

namespace perwatt::fft {

struct Block {
  std::array<Range, 3> sides;

  [[nodiscard]] Index elements() const {
    return sides[0].size() * sides[1].size() * sides[2].size();
  }

  [[nodiscard]] Block intersection(const Block& other) const {
    Block both;
    for (int axis = 0; axis < 3; ++axis) {
      const Index begin = std::max(sides[axis].begin, other.sides[axis].begin);
      both.sides[axis] = {begin, std::max(begin, std::min(sides[axis].end, other.sides[axis].end))};
    }
    return both;
  }

  /// Returns slice number `which` across an axis. It is empty past the end of the block.
  [[nodiscard]] Block slice(int axis, Index thickness, Index which) const {
    Block part = *this;
    part.sides[axis] = {sides[axis].begin + which * thickness,
                        sides[axis].begin + (which + 1) * thickness};
    return intersection(part);
  }

  /// Returns the stride in elements of an array that holds this block.
  [[nodiscard]] Index stride(int axis) const {
    return axis == 2 ? 1 : sides[axis + 1].size() * stride(axis + 1);
  }

  [[nodiscard]] Index offset_of(const Block& part) const {
    Index offset = 0;
    for (int axis = 0; axis < 3; ++axis)
      offset += (part.sides[axis].begin - sides[axis].begin) * stride(axis);
    return offset;
  }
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

  Reshape(const Split& split, const Group& ranks, Target& target, Index element_bytes)
      : ranks_(ranks),
        target_(target),
        element_bytes_(element_bytes),
        before_(split.before[ranks.rank()]),
        after_(split.after[ranks.rank()]),
        is_pairwise_(split.is_pairwise),
        outgoing_(before_.elements() > 0
                      ? divide_up(before_.sides[split.axis].size(), split.thickness)
                      : 0) {
    // Each rank starts with its own neighbour, so that no one rank is everybody's first.
    for (int places = 1; places <= ranks.size(); ++places) {
      const int to = ranks.neighbour(places), from = ranks.neighbour(-places);
      for (Index s = 0; before_.intersection(split.after[to]).elements() > 0 && s < slices(); ++s) {
        const Block part =
            before_.slice(split.axis, split.thickness, s).intersection(split.after[to]);
        if (part.elements() > 0) outgoing_[s].push_back(piece(to, part, before_));
      }
      const Block& theirs = split.before[from];
      if (from == ranks.rank() || theirs.intersection(after_).elements() == 0) continue;
      for (Index s = 0; s * split.thickness < theirs.sides[split.axis].size(); ++s) {
        const Block part = theirs.slice(split.axis, split.thickness, s).intersection(after_);
        if (part.elements() > 0) incoming_.push_back(piece(from, part, after_));
      }
    }
  }

  [[nodiscard]] Index slices() const { return std::ssize(outgoing_); }
  [[nodiscard]] Index staging_bytes() const { return staging_bytes_; }

  struct Arrays {
    const std::byte* from;
    std::byte* to;
    std::byte* staging;
    void* stream;
  };

  void begin(const Arrays& arrays) {
    for (const auto& [peer, block, staged] : incoming_) {
      std::byte* place = staged >= 0 ? arrays.staging + staged
                                     : arrays.to + after_.offset_of(block) * element_bytes_;
      ranks_.receive(std::span{place, place + block.elements() * element_bytes_}, peer, receives_);
    }
  }

  /// Sends a slice of `from`, after the work that is already in the stream has completed it.
  void send(Index slice, const Arrays& arrays) {
    for (const auto& [peer, block, staged] : outgoing_[slice]) {
      if (peer == ranks_.rank()) {
        copy(block, arrays.to, after_, arrays.from, before_, arrays.stream);
        continue;
      }
      if (staged >= 0) {
        copy(block, arrays.staging + staged, block, arrays.from, before_, arrays.stream);
        target_.memory().wait(arrays.stream);
      }
      if (is_pairwise_) wait_for(sends_);
      const std::byte* place = staged >= 0
                                   ? arrays.staging + staged
                                   : arrays.from + before_.offset_of(block) * element_bytes_;
      ranks_.send(std::span{place, place + block.elements() * element_bytes_}, peer, sends_);
    }
    // MPI moves messages only while it is being called.
    if (!receives_.empty()) std::ignore = receives_.back()->is_done();
  }

  void end(const Arrays& arrays) {
    wait_for(receives_);
    for (const auto& [peer, block, staged] : incoming_) {
      if (staged >= 0)
        copy(block, arrays.to, after_, arrays.staging + staged, block, arrays.stream);
    }
    wait_for(sends_);
    target_.memory().wait(arrays.stream);
  }

 private:
  struct Piece {
    int peer;
    Block block;
    /// The offset in the staging memory, which is negative if the piece is not staged.
    Index staged;
  };

  [[nodiscard]] Piece piece(int peer, const Block& block, const Block& whole) {
    Index span = 1;
    for (int axis = 0; axis < 3; ++axis)
      span += (block.sides[axis].size() - 1) * whole.stride(axis);
    if (peer == ranks_.rank() || (span == block.elements() && !target_.is_gpu()))
      return {peer, block, -1};
    return {peer, block,
            std::exchange(staging_bytes_, staging_bytes_ + block.elements() * element_bytes_)};
  }

  void copy(const Block& part, std::byte* to, const Block& to_whole, const std::byte* from,
            const Block& from_whole, void* stream) const {
    to += to_whole.offset_of(part) * element_bytes_;
    from += from_whole.offset_of(part) * element_bytes_;
    const auto runs_along = [&](int axis) {
      return CopyExtent{part.stride(axis) * element_bytes_, part.sides[axis].size(),
                        to_whole.stride(axis) * element_bytes_,
                        from_whole.stride(axis) * element_bytes_};
    };
    const CopyExtent planes = runs_along(0), rows = runs_along(1);
    if (rows.bytes == rows.to_pitch && rows.bytes == rows.from_pitch)
      return target_.memory().copy(to, from, planes, stream);
    for (Index x = 0; x < planes.count; ++x)
      target_.memory().copy(to + x * planes.to_pitch, from + x * planes.from_pitch, rows, stream);
  }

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
