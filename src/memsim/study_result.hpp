#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/units.hpp"
#include "memsim/trace_result.hpp"

namespace perwatt {

struct MemoryLink {
  /// In bytes per second.
  double bandwidth = 0;
  /// The latency in one direction.
  Seconds latency;
};

/// What all memories of a study have in common.
struct GatherSettings {
  bool scatters = false;
  int value_bytes = 8;
  int window = 4096;
  std::int64_t module_cache_bytes = 0, processor_cache_bytes = 0;
  MemoryLink link;

  void fields(auto& field) {
    field("operation", scatters ? "scatter" : "gather");
    field("precision", value_bytes == 4 ? "single" : "double");
    field("window", window);
    field("cache_bytes", module_cache_bytes);
    field("processor_cache_bytes", processor_cache_bytes);
    field("link_gb_s", link.bandwidth / 1e9);
    field("link_latency_s", link.latency);
  }
};

struct MemoryWiring {
  std::string device;
  int channels = 0, width_bits = 0;
  /// It is a processor's own memory, and not a gather memory behind the link.
  bool is_cached = false;

  void fields(auto& field) {
    field("memory", is_cached ? "cached" : "gather");
    field("device", device);
    field("channels", channels);
    field("width_bits", width_bits);
  }
};

struct GatherScore {
  /// The bytes of slots per second in a run without the link. The hit rates are of that run too.
  double throughput = 0;
  /// The time of one product, with the link.
  Seconds time;
  std::optional<double> gflops;
  Joules energy_per_entry;
  std::string bottleneck;
  double row_hit_rate = 0, merge_rate = 0, cache_hit_rate = 0;

  void fields(auto& field) {
    field("gather_gb_s", throughput / 1e9);
    field("time_s", time);
    field("gflops", gflops);
    field("energy_per_entry_j", energy_per_entry);
    field("bottleneck", bottleneck);
    field("row_hit_rate", row_hit_rate);
    field("merge_rate", merge_rate);
    field("cache_hit_rate", cache_hit_rate);
  }
};

struct GatherResult {
  std::string matrix;
  /// Slots are entries and padding.
  std::int64_t entries = 0, slots = 0;
  MemoryWiring memory;
  /// None if the values were wrong.
  std::optional<GatherScore> score;
  /// A cached memory has no link.
  std::optional<double> link_gb_s;

  void fields(auto& field) {
    field("matrix", matrix);
    field("entries", entries);
    field("slots", slots);
    memory.fields(field);
    field("link_gb_s", link_gb_s);
    field("verified", score.has_value());
    const auto null_unless_verified = [&](const char* key, const auto& value) {
      field(key, score ? std::optional{value} : std::nullopt);
    };
    score.value_or(GatherScore{}).fields(null_unless_verified);
  }
};

/// One memory over all matrices.
struct GatherSpread {
  MemoryWiring memory;
  int matrices = 0;
  /// The number of matrices whose throughput is at least the link's.
  int above_link = 0;
  double least_throughput = 0, median_throughput = 0, most_throughput = 0;
  std::optional<double> median_gflops;
  Joules median_energy_per_entry;

  void fields(auto& field) {
    memory.fields(field);
    field("matrices", matrices);
    field("above_link", memory.is_cached ? std::nullopt : std::optional{above_link});
    field("least_gb_s", least_throughput / 1e9);
    field("median_gb_s", median_throughput / 1e9);
    field("most_gb_s", most_throughput / 1e9);
    field("spread", most_throughput / least_throughput);
    field("median_gflops", median_gflops);
    field("median_energy_per_entry_j", median_energy_per_entry);
  }
};

struct GatherStudy {
  GatherSettings settings;
  /// The results by matrix, and then by memory. Each matrix has the same memories.
  std::vector<std::vector<GatherResult>> results;

  [[nodiscard]] bool is_verified() const;
  /// This leaves out the memories that gave a wrong value for any matrix.
  [[nodiscard]] std::vector<GatherSpread> spreads() const;

  void fields(auto& field) {
    std::vector<GatherResult> all;
    for (const auto& of_matrix : results) all.insert(all.end(), of_matrix.begin(), of_matrix.end());
    field("simulated", true);
    settings.fields(field);
    field("energy_covers", dram_energy_covers);
    field("results", all);
    field("spreads", spreads());
  }
};

}  // namespace perwatt
