"""The CPU's controls besides its clock. Each returns a dict of what its writes change."""

import errno

from fake_node.cpufreq import HIGHEST_KHZ
from fake_node.tree import refuse


def setting(state, key, accept=int):
    return (lambda: state[key], lambda text: state.update({key: accept(text)}))


def add_boost(node, file="cpufreq/boost", value=1):
    """cppc_cpufreq's switch overwrites each policy's upper request. No other driver's does."""
    state = {"value": value}

    def switch(text):
        for policy in node.policies:
            if policy.driver == "cppc_cpufreq":
                policy.set("max", HIGHEST_KHZ)
        return int(text)

    node.tree.add("devices/system/cpu", {file: setting(state, "value", switch)})
    return state


def add_rapl_limit(node, zone, watts=150, enabled=1):
    """A locked zone reads as disabled, and the powercap core hides the driver's error."""
    state = {"limit": watts * 10**6, "enabled": enabled, "locked": False}

    def limit(text):
        if state["locked"]:
            refuse(errno.ENODATA)
        return (int(text) // 125_000 & 0x7FFF) * 125_000

    files = {
        "constraint_0_name": "short_term",
        "constraint_0_power_limit_uw": 250_000_000,
        "constraint_1_name": "long_term",
        "constraint_1_power_limit_uw": setting(state, "limit", limit),
        "constraint_1_max_power_uw": 200_000_000,
        "enabled": (
            lambda: 0 if state["locked"] else state["enabled"],
            setting(state, "enabled")[1],
        ),
    }
    node.tree.add(f"class/powercap/{zone}", files)
    return state


def add_hwmon_cap(node, folder, watts, least, most):
    state = {"cap": watts * 10**6}

    def cap(text):
        whole = int(text) // 10**6
        return whole * 10**6 if least <= whole <= most else refuse(errno.EINVAL)

    files = {"power1_cap_min": least * 10**6, "power1_cap_max": most * 10**6}
    node.tree.add(folder, files | {"power1_cap": setting(state, "cap", cap)})
    return state


def add_uncore(node, name, package, highest_khz=2_400_000):
    state = {"min": 1_200_000, "max": 2_000_000}

    def limit(which):
        def accept(text):
            wanted = state | {which: int(text) // 100_000 * 100_000}
            return wanted[which] if 0 < wanted["min"] <= wanted["max"] else refuse(errno.EINVAL)

        return setting(state, which, accept)

    files = {
        "package_id": package,
        "initial_min_freq_khz": 800_000,
        "initial_max_freq_khz": highest_khz,
        "min_freq_khz": limit("min"),
        "max_freq_khz": limit("max"),
        "current_freq_khz": lambda: state["max"],
    }
    node.tree.add(f"devices/system/cpu/intel_uncore_frequency/{name}", files)
    return state
