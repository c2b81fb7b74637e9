"""GPUs under the amdgpu driver: a Radeon, and the Instinct MI250X and MI300.

The rules are those of Linux 6.12's amdgpu_pm.c, aldebaran_ppt.c, smu_v13_0_6_ppt.c and
kfd_topology.c. `state` also holds what the driver and the firmware keep out of sight.
"""

import errno

from fake_node.knobs import add_hwmon_cap, setting
from fake_node.tree import refuse

MEMORY_LEVELS_MHZ = [96, 456, 772, 1249]
EDITS = {"s 0": ("min", 500, 5000), "s 1": ("max", 500, 5000), "vo": ("offset", -450, 0)}
PARTITION_MODES = {1: "SPX", 2: "DPX", 3: "TPX", 4: "QPX", 6: "CPX", 8: "CPX"}


class Card:
    """What every model has. Cards are numbered against the order of their PCI addresses."""

    def __init__(self, node, watts, pci_id, cap_watts):
        number = len(node.amd_gpus)
        self.watts = watts if callable(watts) else lambda: watts
        self.bus = 3 + number
        self.render_minor = 128 + 8 * number
        self.partitions = 1
        self.device = f"class/drm/card{15 - number}/device"
        self.hwmon = f"{self.device}/hwmon/hwmon{22 - number}"
        self.cap = add_hwmon_cap(node, self.hwmon, *cap_watts)
        self.state = {"level": "auto"}
        device = {
            "uevent": f"DRIVER=amdgpu\nPCI_ID={pci_id}\nPCI_SLOT_NAME=0000:{self.bus:02x}:00.0",
            "gpu_busy_percent": 99,
            f"drm/renderD{self.render_minor}/dev": f"226:{self.render_minor}",
            "power_dpm_force_performance_level": setting(self.state, "level", self.enter_level),
            "pp_od_clk_voltage": (self.overdrive, self.edit),
        }
        node.tree.add(self.device, device)
        node.tree.add(self.hwmon, {"name": "amdgpu"})
        node.amd_gpus.append(self)

    def microwatts(self):
        return int(1e6 * self.watts())

    def require_level(self, *levels):
        if self.state["level"] not in levels:
            refuse(errno.EINVAL)


class Radeon(Card):
    """An RDNA3 card. Its site has undervolted and capped it."""

    def __init__(self, node, watts, pci_id="1002:744C"):
        super().__init__(node, watts, pci_id, (280, 260, 330))
        self.state.update(min=500, max=2700, offset=-10, memory_levels="all")
        self.edits = {}
        node.tree.add(self.device, {"pp_dpm_mclk": (self.memory_levels, self.allow_memory_levels)})
        hwmon = {
            "power1_average": self.microwatts,
            "freq1_input": lambda: self.state["max"] * 10**6,
            "in0_input": lambda: 1000 + self.state["offset"],
        }
        node.tree.add(self.hwmon, hwmon)

    def enter_level(self, level):
        if level != "manual":
            self.state["memory_levels"] = "all"
        return level

    def memory_levels(self):
        return "\n".join(f"{level}: {clock}Mhz " for level, clock in enumerate(MEMORY_LEVELS_MHZ))

    def allow_memory_levels(self, text):
        self.require_level("manual")
        self.state["memory_levels"] = "all" if text == "0 1 2 3" else text

    def overdrive(self):
        return (
            "OD_SCLK:\n0: {min}Mhz\n1: {max}Mhz\n\0\0OD_VDDGFX_OFFSET:\n{offset}mV\n\0OD_RANGE:\n"
            "SCLK:     500Mhz       5000Mhz\nVDDGFX_OFFSET:    -450mv          0mv"
        ).format(**self.state)

    def edit(self, text):
        self.require_level("manual")
        command, _, value = text.rpartition(" ")
        if text == "c":
            self.state.update(self.edits)
            self.edits.clear()
        elif command in EDITS and EDITS[command][1] <= int(value) <= EDITS[command][2]:
            self.edits[EDITS[command][0]] = int(value)
        else:
            refuse(errno.EINVAL)


class Instinct(Card):
    """`shown` is the driver's record of the limits, and `held` what the firmware was last sent.
    `edits` outlasts a commit and a change of level."""

    def __init__(self, node, watts, pci_id, cap_watts):
        super().__init__(node, watts, pci_id, cap_watts)
        self.state.update(shown=self.TABLE, held=self.TABLE, determinism=None)
        self.state.update(memory=self.MEMORY_LEVELS[-1])
        self.edits = {}
        self.busy_mhz = None
        files = {
            "pp_dpm_sclk": (self.core_levels, self.force_core_level),
            "pp_dpm_mclk": (self.memory_levels, lambda text: refuse(errno.EINVAL)),
        }
        node.tree.add(self.device, files)
        node.tree.add(self.hwmon, {"freq1_input": lambda: self.mhz() * 10**6})

    def mhz(self):
        limits = [self.state["held"][1], self.state["determinism"], self.busy_mhz]
        return min(filter(None, limits))

    def core_levels(self):
        lowest, highest = self.state["shown"]
        clocks = sorted({lowest, min(max(self.mhz(), lowest), highest), highest})
        return "\n".join(
            f"{level}: {clock}Mhz {'*' * (clock == self.mhz())}"
            for level, clock in enumerate(clocks)
        )

    def memory_levels(self):
        return "\n".join(f"{level}: {clock}Mhz " for level, clock in enumerate(self.MEMORY_LEVELS))

    def force_core_level(self, text):
        self.require_level("manual")
        levels = [int(word) for word in text.split()]
        if max(levels) > 1:
            refuse(errno.EINVAL)
        self.state["held"] = (self.TABLE[min(levels)], self.TABLE[max(levels)])

    def overdrive(self):
        return "OD_SCLK:\n0: {}Mhz\n1: {}Mhz\nOD_MCLK:\n0: {}Mhz\n1: {}Mhz".format(
            *self.state["shown"], self.MEMORY_LEVELS[0], self.state["memory"]
        )

    def send(self, limits):
        self.state.update(shown=limits, held=limits)

    def enter_level(self, level):
        if level == self.state["level"]:
            return level
        if self.state["level"] == "perf_determinism":
            self.state.update(determinism=None, shown=(self.state["shown"][0], self.TABLE[1]))
        if level not in ("manual", "perf_determinism"):
            self.enter_fixed_level(level)
        return level

    def edit(self, text):
        self.require_level("manual", "perf_determinism")
        command, _, value = text.rpartition(" ")
        if text == "c":
            self.commit()
        elif self.takes(command, int(value or 0)):
            self.edits[command] = int(value)
        else:
            refuse(errno.EINVAL)

    def takes(self, command, mhz):
        return {"s 0": mhz >= self.TABLE[0], "s 1": mhz <= self.TABLE[1]}.get(command)

    def commit(self):
        lowest = self.edits.setdefault("s 0", self.state["shown"][0])
        highest = self.edits.setdefault("s 1", self.state["shown"][1])
        if self.state["level"] == "perf_determinism":
            self.enable_determinism(highest)
        elif lowest >= highest:
            refuse(errno.EINVAL)
        elif (lowest, highest) != self.state["shown"]:
            self.send((lowest, highest))

    def enable_determinism(self, mhz):
        if mhz < self.TABLE[0]:
            refuse(errno.EINVAL)
        self.state.update(held=self.TABLE, shown=(self.TABLE[0], mhz), determinism=mhz)


class Mi250Die(Instinct):
    """Only the first die of a card has a power reading, and takes a cap."""

    TABLE = (500, 1700)
    MEMORY_LEVELS = [400, 700, 1200, 1600]

    def __init__(self, node, watts=None):
        super().__init__(node, watts, "1002:7408", (500 if watts else 0, 0, 560))
        if watts:
            node.tree.add(self.hwmon, {"power1_average": self.microwatts})
        else:
            node.tree.add(self.hwmon, {"power1_cap": (0, lambda text: refuse(errno.EINVAL))})

    def enter_fixed_level(self, level):
        lowest, highest = self.TABLE
        self.send({"auto": self.TABLE, "low": (lowest,) * 2, "high": (highest,) * 2}[level])

    def old_overdrive(self):
        """As Linux 6.1 prints it."""
        return f"GFXCLK:\n{self.core_levels()}\nMCLK:\n{self.memory_levels()}"


class Mi300(Instinct):
    """An MI300X, or with `package` the MI300A that holds that package's CPUs."""

    TABLE = (500, 2100)
    MEMORY_LEVELS = [900, 1100, 1200, 1300]

    def __init__(self, node, watts, partitions=1, package=None):
        super().__init__(
            node, watts, "1002:74A1" if package is None else "1002:74A0", (550, 0, 750)
        )
        self.partitions = partitions
        node.tree.add(self.device, {"current_compute_partition": PARTITION_MODES[partitions]})
        node.tree.add(self.hwmon, {"power1_input": self.microwatts})
        if package is not None:
            node.tree.add(self.device, {"local_cpulist": node.cpu_list(package)})

    def old_overdrive_asleep(self):
        """As drivers from before OD_SCLK print it while the GPU is in deep sleep."""
        limits = "0: {}Mhz\n1: {}Mhz".format(*self.state["shown"])
        return f"GFXCLK:\nS: 95Mhz *\n{limits}\nMCLK:\n{self.memory_levels()}"

    def enter_fixed_level(self, level):
        if level != "auto":
            refuse(errno.EINVAL)
        if self.state["shown"] != self.TABLE:
            self.send(self.TABLE)
        self.state["memory"] = self.MEMORY_LEVELS[-1]
        self.edits.pop("m 1", None)

    def takes(self, command, mhz):
        return mhz <= self.MEMORY_LEVELS[-1] if command == "m 1" else super().takes(command, mhz)

    def commit(self):
        super().commit()
        if "m 1" not in self.edits:
            return
        if self.state["level"] == "perf_determinism":
            self.enable_determinism(self.edits["m 1"])
        elif self.edits["m 1"] <= self.MEMORY_LEVELS[0]:
            refuse(errno.EINVAL)
        else:
            self.state["memory"] = self.edits["m 1"]


def add_kfd(node, gpus=None):
    """The compute driver's topology: a node for the CPUs, then one for each partition of `gpus`.
    Returns each partition's files, which a device cgroup allows or denies together."""
    folder = "class/kfd/kfd/topology/nodes"
    node.tree.add(folder, {"0/properties": "simd_count 0\nlocation_id 0\ndomain 0"})
    partitions = []
    for gpu in gpus or node.amd_gpus:
        for number in range(gpu.partitions):
            minor = gpu.render_minor + number
            properties = f"{folder}/{len(partitions) + 1}/properties"
            text = f"simd_count 440\nlocation_id {gpu.bus << 8 | number}\ndomain 0\n"
            node.tree.add("", {properties: f"{text}drm_render_minor {minor}"})
            partitions.append({properties, f"dri/renderD{minor}"})
    return partitions
