#pragma once

#include <optional>
#include <string>

#include "controls/control.hpp"
#include "controls/site_file.hpp"
#include "helper/caller.hpp"

namespace perwatt::helper {

/// Decides what one caller may set. The job that the caller describes is never trusted.
class Permission {
 public:
  /// `host` has that job. Both references must outlive this and the controls that it opens.
  Permission(const Host& host, const Caller& caller);

  /// The knob, with only the values that the site allows.
  [[nodiscard]] Probe<Control> open(const std::string& knob) const;

  /// Returns nothing if every device that the knob affects is the caller's alone, at this moment.
  [[nodiscard]] std::optional<Unavailable> why_not_callers(const std::string& knob) const;

 private:
  [[nodiscard]] CpuSet wanted_cpus() const;
  [[nodiscard]] std::optional<Unavailable> why_forbidden(const Knob& knob) const;
  [[nodiscard]] Span allowed_values(const std::string& knob, const DeviceControl& device) const;

  const Host& host_;
  const Caller& caller_;
  SiteFile site_;
};

}  // namespace perwatt::helper
