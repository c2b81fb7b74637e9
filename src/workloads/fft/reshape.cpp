#include "workloads/fft/reshape.hpp"

#include <algorithm>
#include <utility>

namespace perwatt::fft {

Block Block::intersection(const Block& other) const {
  Block both;
  for (int axis = 0; axis < 3; ++axis) {
    const Index begin = std::max(sides[axis].begin, other.sides[axis].begin);
    both.sides[axis] = {begin, std::max(begin, std::min(sides[axis].end, other.sides[axis].end))};
  }
  return both;
}

Block Block::slice(int axis, Index thickness, Index which) const {
  Block part = *this;
  part.sides[axis] = {sides[axis].begin + which * thickness,
                      sides[axis].begin + (which + 1) * thickness};
  return intersection(part);
}

Index Block::offset_of(const Block& part) const {
  Index offset = 0;
  for (int axis = 0; axis < 3; ++axis)
    offset += (part.sides[axis].begin - sides[axis].begin) * stride(axis);
  return offset;
}

Reshape::Reshape(const Split& split, const Group& ranks, Target& target, Index element_bytes)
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

Reshape::Piece Reshape::piece(int peer, const Block& block, const Block& whole) {
  Index span = 1;
  for (int axis = 0; axis < 3; ++axis) span += (block.sides[axis].size() - 1) * whole.stride(axis);
  if (peer == ranks_.rank() || (span == block.elements() && !target_.is_gpu()))
    return {peer, block, -1};
  return {peer, block,
          std::exchange(staging_bytes_, staging_bytes_ + block.elements() * element_bytes_)};
}

void Reshape::copy(const Block& part, std::byte* to, const Block& to_whole, const std::byte* from,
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

void Reshape::begin(const Arrays& arrays) {
  for (const auto& [peer, block, staged] : incoming_) {
    std::byte* place = staged >= 0 ? arrays.staging + staged
                                   : arrays.to + after_.offset_of(block) * element_bytes_;
    ranks_.receive(std::span{place, place + block.elements() * element_bytes_}, peer, receives_);
  }
}

void Reshape::send(Index slice, const Arrays& arrays) {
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
    const std::byte* place = staged >= 0 ? arrays.staging + staged
                                         : arrays.from + before_.offset_of(block) * element_bytes_;
    ranks_.send(std::span{place, place + block.elements() * element_bytes_}, peer, sends_);
  }
  // MPI moves messages only while it is being called.
  if (!receives_.empty()) std::ignore = receives_.back()->is_done();
}

void Reshape::end(const Arrays& arrays) {
  wait_for(receives_);
  for (const auto& [peer, block, staged] : incoming_) {
    if (staged >= 0) copy(block, arrays.to, after_, arrays.staging + staged, block, arrays.stream);
  }
  wait_for(sends_);
  target_.memory().wait(arrays.stream);
}

}  // namespace perwatt::fft
