#include "workloads/linpack/prediction.hpp"

#include <bit>

#include "workloads/linpack/cpu/pivot_exchange.hpp"
#include "workloads/linpack/cpu/simd_kernels.hpp"
#include "workloads/linpack/panel_messages.hpp"

namespace perwatt::linpack {
namespace {

constexpr double real(Index count) { return static_cast<double>(count); }

/// Returns ⌈log₂ ranks⌉
double rounds_for(int ranks) { return std::bit_width(static_cast<unsigned>(ranks - 1)); }

struct StepTraffic {
  Traffic pivots, panel, rows;
};

StepTraffic traffic_of(Grid grid, Index k) {
  const double p = grid.down.ranks, q = grid.across.ranks, width = real(grid.span(k).size());
  const Index padded = round_up(grid.span(k).size(), tile_rows);
  StepTraffic step;
  step.pivots.messages = width * p * rounds_for(grid.down.ranks);
  step.pivots.bytes =
      step.pivots.messages * real(grid.is_mixed ? PivotExchange<float>::message_bytes(padded)
                                                : PivotExchange<double>::message_bytes(padded));
  double rows_elsewhere = 0;
  for (grid.down.rank = 0; grid.down.rank < grid.down.ranks; ++grid.down.rank) {
    const Index rows = grid.rows_from(k + 1).size(), body = rows * grid.stride(k) * grid.word();
    step.panel.messages += (q - 1) * real(1 + divide_up(body, piece_bytes(body)));
    step.panel.bytes += (q - 1) * real(PanelBuffers::header_bytes(grid) + body);
    if (!grid.down.owns(k)) rows_elsewhere += real(rows);
  }
  const Index last = grid.steps() - 1;
  const Index row_length = grid.stride(grid.rhs_column()) +
                           (k < last ? (last - k - 1) * grid.stride(0) + grid.stride(last) : 0);
  const double displaced =
      grid.is_mixed ? 0 : width * rows_elsewhere / real(grid.n - k * grid.block);
  step.rows = {real(grid.steps() - k) * (p * rounds_for(grid.down.ranks) + p - 1),
               ((p - 1) * width + displaced) * real(row_length * grid.word())};
  return step;
}

}  // namespace

Traffic expected_traffic(Grid grid) {
  Traffic total;
  for (Index k = 0; k < grid.steps(); ++k) {
    const auto [pivots, panel, rows] = traffic_of(grid, k);
    total.messages += pivots.messages + panel.messages + rows.messages;
    total.bytes += pivots.bytes + panel.bytes + rows.bytes;
  }
  return total;
}

TimeBudget predict_time(Grid grid, Footprint footprint, const KernelRates& rates, Network network) {
  const double p = grid.down.ranks, q = grid.across.ranks, block = real(grid.block);
  const auto sending = [&](double messages, double bytes) {
    return network.latency * messages + Seconds{bytes / network.bytes_per_s};
  };
  const double tile_bytes = block * block * real(grid.word()), rounds = rounds_for(grid.down.ranks);
  TimeBudget budget;
  for (Index k = 0; k < grid.steps(); ++k) {
    const auto [pivots, panel, rows] = traffic_of(grid, k);
    const double left = real(grid.span({k + 1, grid.steps()}).size()),
                 column_flops = 2 * left / p * block * block;
    const double columns = left / block / q,
                 streamed = real(std::max(footprint.first_resident - k - 1, Index{0})) / q;
    const Seconds products{
        std::max(columns * column_flops / rates.product,
                 streamed > 0 ? streamed * column_flops / rates.streamed_product : 0)};
    const Seconds solve{block * block * block / rates.solve};
    const Seconds factoring = rates.panel_fixed + rates.panel_per_row * (left / p + block) +
                              sending(pivots.messages / p, pivots.bytes / p);
    const Seconds busy = products + solve * columns + factoring * (1 / q);
    // The next panel's rank gets this one, exchanges and updates one block column, and factors it.
    const Seconds hop = q > 1 ? sending(1, panel.bytes / (p * (q - 1))) : Seconds{};
    const Seconds chain = factoring + hop + sending(rounds, p > 1 ? tile_bytes : 0) + solve +
                          Seconds{column_flops / rates.product};
    const Seconds messages =
        sending((panel.messages + rows.messages) / (p * q), (panel.bytes + rows.bytes) / (p * q));
    budget.products += products;
    budget.other_arithmetic += busy - products;
    Seconds& waiting = chain > messages ? budget.panel_chain : budget.network;
    waiting += std::max({busy, chain, messages}) - busy;
    const double hops = rounds_for(grid.across.ranks) + rounds_for(grid.ranks());
    budget.substitution += sending(hops, hops * 8 * block) +
                           Seconds{(real(k) / p + 0.5) * tile_bytes / rates.substitution};
  }
  return budget;
}

}  // namespace perwatt::linpack
