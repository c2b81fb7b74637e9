// Matrices as a command line names them: a Matrix Market file, or SHAPE[:ROWS[:PER_ROW]].
#pragma once

#include <string>

#include "backends/cpu/thread_pool.hpp"
#include "backends/mpi/group.hpp"
#include "core/file.hpp"
#include "workloads/spmv/csr.hpp"

namespace perwatt::spmv {

struct MatrixSize {
  Index rows = 0;
  Index columns = 0;
  double entries = 0;
  /// This is 2 for a complex matrix.
  Index parts = 1;
};

/// Returns why such a matrix cannot be loaded and multiplied, without a full stop; empty if it can.
[[nodiscard]] std::string lack_of_room(MatrixSize size, double free_bytes);

/// One rank's block of rows, and its part of x: the same range, if the matrix is square.
struct MatrixShare {
  OwnedCsr<double> csr;
  Index all_rows = 0;
  Range rows;
  Range columns;
};

/// Ranks get about equal numbers of entries. The first reads a file, and hands out its rows.
/// `free_bytes` are the node's. Throws InputError.
[[nodiscard]] MatrixShare load_matrix(const std::string& name, double free_bytes,
                                      cpu::ThreadPool& pool, const Group& ranks = Group{},
                                      int ranks_on_node = 1);

/// Throws the InputError that `load_matrix` would for a name that is neither kind.
void require_matrix(const std::string& name);

/// The whole of a file of one row or column, on every rank, as pairs if `is_complex`.
struct DenseVector {
  std::vector<double> values;
  bool is_complex = false;
};
[[nodiscard]] DenseVector load_vector(const std::string& file, double free_bytes,
                                      cpu::ThreadPool& pool, const Group& ranks);

/// Rows come sorted, and without repeats. Throws InputError, with the line, for a fault in the
/// file, or if its header promises more than `free_bytes` hold.
[[nodiscard]] OwnedCsr<double> read_market(const Path& file, double free_bytes,
                                           cpu::ThreadPool& pool);

/// Returns a column of reals, or of pairs, with all their digits.
[[nodiscard]] std::string market_text(std::span<const double> vector, bool is_complex);

}  // namespace perwatt::spmv
