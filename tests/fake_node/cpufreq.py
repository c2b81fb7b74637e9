"""cpufreq policies, as each driver presents them."""

import errno
import time

from fake_node.tree import refuse

LOWEST_KHZ = 1_000_000
HIGHEST_KHZ = 3_000_000
STEPS_KHZ = [3_000_000, 2_500_000, 2_000_000, 1_500_000, 1_000_000]
# The kernel's values for a request that nobody has made.
NO_REQUEST = {"min": 0, "max": 2**31 - 1}
GENERIC = "ondemand userspace powersave performance schedutil"
ACTIVE = "performance powersave"
DRIVERS = {
    "acpi-cpufreq": GENERIC,
    "intel_pstate": ACTIVE,
    "intel_cpufreq": GENERIC,
    "amd-pstate": GENERIC,
    "amd-pstate-epp": ACTIVE,
    "cppc_cpufreq": GENERIC,
}


class Policy:
    """With frequency QoS (Linux 5.4 on), any limit is accepted, clamped, and shown a moment later.
    Before that, a minimum above the maximum was refused. The files show the limits in force, and
    never the `request`."""

    def __init__(self, node, cpus, driver, qos):
        self.node = node
        self.qos = qos
        self.folder = f"devices/system/cpu/cpufreq/policy{cpus[0]}"
        self.request = dict(NO_REQUEST)
        self.firmware_limit = HIGHEST_KHZ
        self.default_min_khz = LOWEST_KHZ
        self.driver = driver
        self.online = True
        self.throttled_khz = HIGHEST_KHZ
        self.shown_until = (0, {})
        listed = " ".join(map(str, cpus))
        files = {
            "affected_cpus": lambda: self.require_online() or listed,
            "related_cpus": listed,
            "cpuinfo_min_freq": LOWEST_KHZ,
            "cpuinfo_max_freq": HIGHEST_KHZ,
            "scaling_driver": driver,
            "scaling_available_governors": DRIVERS[driver],
            "scaling_governor": "powersave" if DRIVERS[driver] == ACTIVE else "schedutil",
            "scaling_setspeed": "<unsupported>",
            "scaling_cur_freq": self.khz,
            "scaling_min_freq": (lambda: self.show("min"), lambda text: self.set("min", text)),
            "scaling_max_freq": (lambda: self.show("max"), lambda text: self.set("max", text)),
        }
        if driver == "acpi-cpufreq":
            files["scaling_available_frequencies"] = " ".join(map(str, STEPS_KHZ)) + " "
        node.tree.add(self.folder, files)

    def add_nonlinear_floor(self, khz):
        """From Linux 6.13, amd-pstate takes a minimum of 0 to mean this clock."""
        self.default_min_khz = khz
        self.node.tree.add(self.folder, {"amd_pstate_lowest_nonlinear_freq": khz})

    def require_online(self):
        if not self.online:
            refuse(errno.EBUSY)

    def limits(self):
        highest = max(min(self.request["max"], self.firmware_limit), LOWEST_KHZ)
        lowest = max(self.request["min"] or self.default_min_khz, LOWEST_KHZ)
        if self.driver == "acpi-cpufreq":
            highest = max(step for step in STEPS_KHZ if step <= highest)
            lowest = min([step for step in STEPS_KHZ if step >= lowest], default=highest)
        return {"min": min(lowest, highest), "max": highest}

    def khz(self):
        """The CPUs are always busy, so they run at the upper limit."""
        return min(self.limits()["max"], self.throttled_khz)

    def show(self, which):
        self.require_online()
        until, stale = self.shown_until
        return (stale if time.monotonic() < until else self.limits())[which]

    def set(self, which, text):
        self.require_online()
        request = self.request | {which: int(text)}
        if self.qos:
            self.shown_until = (
                time.monotonic() + self.node.qos_delay,
                {w: self.show(w) for w in request},
            )
        elif request["min"] > request["max"]:
            refuse(errno.EINVAL)
        self.node.settle()
        self.request = request
