#include "measure/region_channel.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstring>
#include <random>
#include <utility>

#include "core/process.hpp"
#include "core/text.hpp"
#include "regions/channel.h"

namespace perwatt {
namespace {

template <class T>
T load(T& shared) {
  return std::atomic_ref{shared}.load();
}

/// Nanoseconds that a region has been open, modulo 2⁴⁸ and shifted as in its state.
std::uint64_t open_clock(PerwattRegionSlot& slot) {
  const std::uint64_t state = load(slot.state);
  const std::uint64_t depth = state & perwatt_depth_mask;
  return state - depth + (depth > 0 ? perwatt_channel_clock() : 0);
}

std::string name_of(const PerwattRegionSlot& slot) {
  return {slot.name, ::strnlen(slot.name, sizeof slot.name)};
}

/// The slot that has this name, or the free one that would get it.
PerwattRegionSlot* slot_for(PerwattChannel& channel, const std::string& name) {
  const std::uint64_t hash = perwatt_hash_name(name.data(), name.size());
  for (std::uint64_t probe = 0; probe < perwatt_channel_slots; ++probe) {
    PerwattRegionSlot& slot = channel.slots[(hash + probe) % perwatt_channel_slots];
    if (const auto owner = load(slot.name_hash); owner == hash || owner == 0) return &slot;
  }
  return nullptr;
}

}  // namespace

RegionChannel::RegionChannel() {
  if (invoking_user()) {  // The command, which is not root's, cannot reach root's descriptors.
    const UsersFileRights as_user;
    name_ = fmt::format("/dev/shm/perwatt-regions-{:08x}", std::random_device{}());
    memory_ = File::open(name_, O_RDWR | O_CREAT | O_EXCL, 0600);
  } else {
    memory_ = File{::memfd_create("perwatt-regions", MFD_CLOEXEC)};
  }
  void* mapped = memory_ && ::ftruncate(memory_.descriptor(), sizeof(PerwattChannel)) == 0
                     ? ::mmap(nullptr, sizeof(PerwattChannel), PROT_READ | PROT_WRITE, MAP_SHARED,
                              memory_.descriptor(), 0)
                     : MAP_FAILED;
  if (mapped == MAP_FAILED) {
    failure_ = fmt::format("Regions are not recorded: no shared memory ({}).", error_text(errno));
    return;
  }
  channel_ = static_cast<PerwattChannel*>(mapped);
  std::random_device entropy;
  channel_->token = std::uniform_int_distribution<std::uint64_t>{1}(entropy);
  channel_->version = perwatt_channel_version;
}

RegionChannel::~RegionChannel() {
  if (channel_ != nullptr) ::munmap(channel_, sizeof *channel_);
  if (memory_ && !name_.empty()) ::unlink(name_.c_str());
}

// A path, unlike an inherited descriptor, survives launchers that close what they do not know.
std::string RegionChannel::address() const {
  if (channel_ == nullptr) return "";
  const auto unnamed = fmt::format("/proc/{}/fd/{}", ::getpid(), memory_.descriptor());
  return fmt::format("{:x}:{}", channel_->token, name_.empty() ? unnamed : name_.string());
}

std::map<std::string, std::string> region_variables(const std::string& address) {
  std::map<std::string, std::string> variables{{PERWATT_CHANNEL_VARIABLE, address}};
  for (const char* folder : {"lib", "../" PERWATT_LIBDIR}) {  // As built, and as installed.
    const Path library = own_program().parent_path() / folder / "libperwatt_regions.so.0";
    if (::access(library.c_str(), R_OK) == 0) variables.emplace("PERWATT_REGIONS_LIBRARY", library);
  }
  return variables;
}

bool is_supervised() { return environment_variable(PERWATT_CHANNEL_VARIABLE).has_value(); }

std::uint32_t RegionChannel::switch_at(const std::string& name) {
  PerwattRegionSlot* slot = channel_ == nullptr ? nullptr : slot_for(*channel_, name);
  if (slot == nullptr || name.size() >= perwatt_name_capacity) return 0;
  if (slot->name_hash == 0) {
    slot->name_hash = perwatt_hash_name(name.data(), name.size());
    name.copy(slot->name, name.size());
    slot->order = ++channel_->names_used;
  }
  slot->is_switched = 1;
  channel_->has_switches = 1;
  return static_cast<std::uint32_t>(slot - channel_->slots) + 1;
}

std::uint64_t RegionChannel::calls_of(const std::string& name) const {
  PerwattRegionSlot* slot = channel_ == nullptr ? nullptr : slot_for(*channel_, name);
  return slot == nullptr ? 0 : load(slot->calls);
}

void RegionChannel::find_new_regions() {
  for (int slot = 0; slot < perwatt_channel_slots; ++slot) {
    const std::uint64_t order = load(channel_->slots[slot].order);
    if (order == 0 || order > perwatt_channel_slots) continue;
    known_.resize(std::max(known_.size(), order));
    if (std::exchange(known_[order - 1].slot, slot) < 0) ++names_known_;
  }
  open_times_.resize(known_.size());
}

std::span<const Seconds> RegionChannel::poll() {
  if (channel_ != nullptr && load(channel_->names_used) != names_known_) find_new_regions();
  for (std::size_t i = 0; i < known_.size(); ++i) {
    if (known_[i].slot < 0) continue;
    const std::uint64_t clock = open_clock(channel_->slots[known_[i].slot]);
    // The change is signed, since a marker that raced the last poll can put the clock back.
    const auto change = static_cast<std::int64_t>(clock - std::exchange(known_[i].clock, clock));
    open_times_[i] += Seconds{static_cast<double>(change >> perwatt_depth_bits) * 1e-9};
  }
  return open_times_;
}

std::vector<RegionResult> RegionChannel::regions() const {
  std::vector<RegionResult> regions(known_.size());
  for (std::size_t i = 0; i < known_.size(); ++i) {
    if (known_[i].slot < 0) continue;
    PerwattRegionSlot& slot = channel_->slots[known_[i].slot];
    regions[i] = {.name = name_of(slot), .calls = load(slot.calls), .time = open_times_[i]};
    if (const auto parent = load(slot.parent); parent > 0 && parent <= perwatt_channel_slots)
      regions[i].parent = name_of(channel_->slots[parent - 1]);
    regions[i].has_other_parents = load(slot.has_other_parents) != 0;
    if (const double work = load(slot.work); work != 0) regions[i].work = work;
  }
  return regions;
}

std::vector<std::string> RegionChannel::warnings() const {
  if (channel_ == nullptr) return {failure_};
  std::vector<std::string> warnings;
  for (const Known& known : known_) {
    if (known.slot < 0) continue;
    PerwattRegionSlot& slot = channel_->slots[known.slot];
    if ((load(slot.state) & perwatt_depth_mask) > 0) {
      warnings.push_back(fmt::format(
          "Region '{}' was begun and not ended, so it counts up to the end.", name_of(slot)));
    }
    if (slot.is_switched != 0 && load(slot.calls) == 0) {
      warnings.push_back(fmt::format(
          "The profile has a setting for region '{}', which the program has not entered.",
          name_of(slot)));
    }
    if (load(slot.stray_ends) > 0) {
      warnings.push_back(fmt::format("Region '{}' was ended without being begun.", name_of(slot)));
    }
  }
  if (load(channel_->refused_calls) > 0) {
    warnings.push_back(
        fmt::format("Some markers were ignored. A run may use {} names of 1 to {} bytes.",
                    int{perwatt_channel_slots}, perwatt_name_capacity - 1));
  }
  if (load(channel_->clients_of_other_versions) > 0) {
    warnings.emplace_back(
        "The program has another version of the region library, and its markers were ignored. "
        "Link it with this perwatt's.");
  }
  return warnings;
}

}  // namespace perwatt
