#pragma once

#include <string>

#include "backends/cpu/thread_pool.hpp"
#include "core/file.hpp"
#include "workloads/spmv/csr.hpp"

namespace perwatt::spmv {

/// Rows come sorted, and without repeats. Throws InputError, with the line, for a fault in the
/// file, or if its header promises more than `free_bytes` hold.
[[nodiscard]] OwnedCsr<double> read_market(const Path& file, double free_bytes,
                                           cpu::ThreadPool& pool);

/// Returns a column of reals, or of pairs, with all their digits.
[[nodiscard]] std::string market_text(std::span<const double> vector, bool is_complex);

}  // namespace perwatt::spmv
