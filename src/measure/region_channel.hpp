#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "core/file.hpp"
#include "results/measurement.hpp"

struct PerwattChannel;

namespace perwatt {

/// The supervisor's end of the shared memory that region markers write to. Except under sudo it
/// has no name in any file system, so nothing is left behind when perwatt is killed.
class RegionChannel {
 public:
  /// If the system refuses the memory, the channel stays empty and warns of that.
  RegionChannel();
  RegionChannel(const RegionChannel&) = delete;
  RegionChannel& operator=(const RegionChannel&) = delete;
  ~RegionChannel();

  /// The value of PERWATT_REGIONS by which markers find the channel.
  [[nodiscard]] std::string address() const;

  /// Makes markers wait for a switch when they enter or leave this region, and returns its number.
  /// Call it before the command starts.
  std::uint32_t switch_at(const std::string& name);
  /// Returns null if the system refused the memory.
  [[nodiscard]] PerwattChannel* shared() const { return channel_; }
  /// How often a region has been begun. Any thread may ask, as it polls nothing.
  [[nodiscard]] std::uint64_t calls_of(const std::string& name) const;

  /// How long each region has been open until now, in order of first use. Call it at least daily.
  std::span<const Seconds> poll();

  /// The regions in the same order, as of the last poll and without energy. A name is empty if its
  /// process died while writing it.
  [[nodiscard]] std::vector<RegionResult> regions() const;
  [[nodiscard]] std::vector<std::string> warnings() const;

 private:
  struct Known {
    int slot = -1;
    std::uint64_t clock = 0;
  };

  void find_new_regions();

  Path name_;
  File memory_;
  PerwattChannel* channel_ = nullptr;
  std::string failure_;
  std::uint64_t names_known_ = 0;
  std::vector<Known> known_;
  std::vector<Seconds> open_times_;
};

/// The variables that give a command this address, and the library for languages that load it.
[[nodiscard]] std::map<std::string, std::string> region_variables(const std::string& address);

/// Whether this process is itself the command of a perwatt.
[[nodiscard]] bool is_supervised();

}  // namespace perwatt
