"""An RDNA3 card under the amdgpu driver. Its site has undervolted and capped it."""

import errno

from fake_node.knobs import add_hwmon_cap, setting
from fake_node.tree import refuse

MEMORY_LEVELS_MHZ = [96, 456, 772, 1249]
EDITS = {"s 0": ("min", 500, 5000), "s 1": ("max", 500, 5000), "vo": ("offset", -450, 0)}


class AmdGpu:
    def __init__(self, node, card, bus, watts, pci_id="1002:744C"):
        self.watts = watts if callable(watts) else lambda: watts
        self.device = f"class/drm/card{card}/device"
        self.hwmon = f"{self.device}/hwmon/hwmon{card + 7}"
        self.state = {
            "level": "auto",
            "min": 500,
            "max": 2700,
            "offset": -10,
            "memory_levels": "all",
        }
        self.edits = {}
        self.cap = add_hwmon_cap(node, self.hwmon, 280, 260, 330)
        device = {
            "uevent": f"DRIVER=amdgpu\nPCI_ID={pci_id}\nPCI_SLOT_NAME=0000:{bus:02x}:00.0",
            "gpu_busy_percent": 99,
            "power_dpm_force_performance_level": setting(self.state, "level", self.enter_level),
            "pp_od_clk_voltage": (self.overdrive, self.edit),
            "pp_dpm_mclk": (self.memory_levels, self.allow_memory_levels),
        }
        node.tree.add(self.device, device)
        hwmon = {
            "name": "amdgpu",
            "power1_average": lambda: int(1e6 * self.watts()),
            "freq1_input": lambda: self.state["max"] * 10**6,
            "in0_input": lambda: 1000 + self.state["offset"],
        }
        node.tree.add(self.hwmon, hwmon)

    def enter_level(self, level):
        if level != "manual":
            self.state["memory_levels"] = "all"
        return level

    def require_manual(self):
        if self.state["level"] != "manual":
            refuse(errno.EINVAL)

    def memory_levels(self):
        return "\n".join(f"{level}: {clock}Mhz " for level, clock in enumerate(MEMORY_LEVELS_MHZ))

    def allow_memory_levels(self, text):
        self.require_manual()
        self.state["memory_levels"] = "all" if text == "0 1 2 3" else text

    def overdrive(self):
        return (
            "OD_SCLK:\n0: {min}Mhz\n1: {max}Mhz\n\0\0OD_VDDGFX_OFFSET:\n{offset}mV\n\0OD_RANGE:\n"
            "SCLK:     500Mhz       5000Mhz\nVDDGFX_OFFSET:    -450mv          0mv"
        ).format(**self.state)

    def edit(self, text):
        self.require_manual()
        command, _, value = text.rpartition(" ")
        if text == "c":
            self.state.update(self.edits)
            self.edits.clear()
        elif command in EDITS and EDITS[command][1] <= int(value) <= EDITS[command][2]:
            self.edits[EDITS[command][0]] = int(value)
        else:
            refuse(errno.EINVAL)
