#pragma once

#include "core/index.hpp"

namespace perwatt::linpack {

template <class Element>
struct Rows {
  Element* data = nullptr;
  Index stride = 0;

  [[nodiscard]] Element* operator[](Index row) const { return data + row * stride; }
  [[nodiscard]] Rows from(Index row, Index column) const {
    return {data + row * stride + column, stride};
  }
  [[nodiscard]] Rows<const Element> read_only() const { return {data, stride}; }
};

/// C −= A B. For the CPU's kernels B is in strips, and B and C have room for whole vectors.
template <class Real>
struct Product {
  Index rows = 0;
  Index columns = 0;
  Index depth = 0;
  Rows<const Real> a;
  Rows<const Real> b;
  Rows<Real> c;

  [[nodiscard]] Product part(Range some_rows) const {
    return {.rows = some_rows.size(),
            .columns = columns,
            .depth = depth,
            .a = a.from(some_rows.begin, 0),
            .b = b,
            .c = c.from(some_rows.begin, 0)};
  }
};

}  // namespace perwatt::linpack
