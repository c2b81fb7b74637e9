// The knobs of GPUs. Each vendor's files register a KnobDriver for them.

#include "controls/knob.hpp"
#include "core/registry.hpp"

namespace perwatt {
namespace {

Unavailable why_no_gpu(const Host& /*host*/) {
  return {"No NVIDIA or AMD GPU is visible to this job.",
          "Ask the batch system for one, if the node has any."};
}

const Registration<Knob> gpu_knobs[] = {Registration<Knob>{{.name = "gpu-clock",
                                                            .unit = &megahertz,
                                                            .device = KnobDevice::gpu,
                                                            .effect = Effect::core_clock,
                                                            .why_absent = why_no_gpu,
                                                            .gauge_suffix = "_clock_mhz",
                                                            .may_hide_limits = true}},
                                        Registration<Knob>{{.name = "gpu-memory-clock",
                                                            .unit = &megahertz,
                                                            .device = KnobDevice::gpu,
                                                            .effect = Effect::memory_clock,
                                                            .why_absent = why_no_gpu,
                                                            .gauge_suffix = "_memory_clock_mhz",
                                                            .may_hide_limits = true}},
                                        Registration<Knob>{{.name = "gpu-cap",
                                                            .unit = &watts,
                                                            .device = KnobDevice::gpu,
                                                            .effect = Effect::power_cap,
                                                            .why_absent = why_no_gpu}},
                                        Registration<Knob>{{.name = "gpu-voltage-offset",
                                                            .unit = &millivolts,
                                                            .device = KnobDevice::gpu,
                                                            .effect = Effect::voltage_offset,
                                                            .why_absent = why_no_gpu,
                                                            .takes_only_explicit_values = true}}};

}  // namespace
}  // namespace perwatt
