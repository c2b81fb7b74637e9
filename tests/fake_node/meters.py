"""The routes to the node's energy besides powercap. Each meters the node's own power law."""

import errno

from fake_node.node import DRAM_WATTS
from fake_node.tree import refuse

INTEL_MSRS = {"units": 0x606, "package": 0x611, "dram": 0x619}
AMD_MSRS = {"units": 0xC0010299, "package": 0xC001029B}
SAPPHIRE_RAPIDS = "ven0000fam0006mod008F"
SKYLAKE_SERVER = "ven0000fam0006mod0055"
MILAN = "ven0002fam0019mod0001"


def part_counters(node, package):
    return {
        "package": node.counter(lambda: node.package_watts(package)),
        "dram": node.counter(lambda: DRAM_WATTS * node.load),
    }


def add_perf(node):
    pmu = {"type": 23, "cpumask": ",".join(str(2 * package) for package in node.packages)}
    for event, config in {"pkg": 2, "ram": 3}.items():
        pmu[f"events/energy-{event}"] = f"event=0x0{config}"
        pmu[f"events/energy-{event}.scale"] = "2.3283064365386962890625e-10"
    node.tree.add("bus/event_source/devices/power", pmu)
    for package in node.packages:
        for config, counter in enumerate(part_counters(node, package).values(), start=2):
            node.devices.add(
                "perf_event",
                {
                    f"23.{config}.{2 * package}": lambda c=counter: int(
                        c.joules() * 2**32
                    ).to_bytes(8, "little")
                },
            )


def add_msr(node, model=SAPPHIRE_RAPIDS, device="msr", more=None):
    """The unit is so fine that a package's register wraps every 64 J, and its top half is junk."""
    node.tree.add("devices/system/cpu", {"modalias": f"cpu:type:x86,{model}:feature:,0000"})
    addresses = AMD_MSRS if model == MILAN else INTEL_MSRS
    for package in node.packages:
        registers = {addresses["units"]: lambda: 0xA0003 | 26 << 8} | (more or {})
        for part, counter in part_counters(node, package).items():
            scale = 2**16 if (part, model) == ("dram", SKYLAKE_SERVER) else 2**26
            if part in addresses:
                registers[addresses[part]] = (
                    lambda c=counter, s=scale: int(c.joules() * s + 9) % 2**32 | 7 << 40
                )
        for cpu in (2 * package, 2 * package + 1):
            node.devices.add_registers(f"cpu/{cpu}/{device}", registers)


def add_papi(node):
    node.install("libfake_papi.so", "libpapi.so.7.0")
    for package in node.packages:
        for part, counter in part_counters(node, package).items():
            event = f"rapl:::{part.upper()}_ENERGY:PACKAGE{package}"
            node.tree.add("fake-papi", {event: lambda c=counter: int(c.joules() * 1e9)})


def add_amd_energy(node):
    files = {"name": "amd_energy", "energy1_label": "Ecore000", "energy1_input": 5}
    for package in node.packages:
        counter = part_counters(node, package)["package"]
        files[f"energy{package + 2}_label"] = f"Esocket{package}"
        files[f"energy{package + 2}_input"] = lambda c=counter: int(c.joules() * 1e6)
    node.tree.add("class/hwmon/hwmon3", files)


def add_hsmp(node):
    """The ACPI driver has probed the sockets in reverse."""
    for package in node.packages:
        files = {
            "name": "amd_hsmp_hwmon",
            "power1_input": lambda package=package: int(node.package_watts(package) * 1e6),
            "device/firmware_node/uid": f"ID{package:02}",
        }
        node.tree.add(f"class/hwmon/hwmon{40 - package}", files)


def add_acpi(node, watts, number=1, label="", milliseconds=50, is_stuck=False):
    """A working meter's last digit moves. A stuck one's driver repeats the last value it had."""

    def microwatts():
        milliwatts = 0 if is_stuck else int(node.clock() * 1000 / milliseconds) % 7
        return int(watts * 1e6) + 1000 * milliwatts

    files = {"power1_average": microwatts, "power1_average_interval": milliseconds}
    node.tree.add(f"class/hwmon/hwmon{number}", {"name": "power_meter"})
    node.tree.add(f"class/hwmon/hwmon{number}/device", files | {"power1_oem_info": label})


def add_grace(node, module_watts=None, socket=0, watts=150):
    """The kernel takes a Grace's package id from its place in a firmware table."""
    meters = {"Grace": watts, "CPU": watts - 50, "SysIO": 10, "Module": module_watts}
    for number, (rail, power) in enumerate(meters.items(), start=1 + 4 * socket):
        if power:
            add_acpi(node, power, number, f"{rail} Power Socket {socket}")
    for cpu in (2 * socket, 2 * socket + 1):
        topology = f"devices/system/cpu/cpu{cpu}/topology"
        node.tree.add(topology, {"physical_package_id": 36 + 2328 * socket})


def add_cray(node, node_watts=4000, shares=None):
    """The counters are whole joules, hence the high power. `shares` are those of the parts."""
    shares = shares or {"cpu_": 0.3, "cpu0_": 0.3, "memory_": 0.1, "accel0_": 0.5}
    files = {"raw_scan_hz": 10, "startup": 1700000000, "freshness": 1}
    for name, share in ({"": 1} | shares).items():
        counter = node.counter(lambda share=share: node_watts * share * node.load)
        files[f"{name}energy"] = lambda c=counter: f"{int(c.joules(0.1))} J 1700000000123456 us"
    node.tree.add("cray/pm_counters", files)


def add_batteries(node):
    """They supply 12 W and 6 W."""
    common = {"type": "Battery", "status": "Discharging"}
    supplies = {
        "BAT0": common | {"power_now": 12_000_000},
        "BAT1": common | {"current_now": -500_000, "voltage_now": 12_000_000},
        "hidpp_battery_0": common | {"scope": "Device", "power_now": 9_000_000},
        "AC": {"type": "Mains", "online": 0},
    }
    for name, files in supplies.items():
        node.tree.add(f"class/power_supply/{name}", files)


def fail_readings(node):
    node.tree.before_read = node.devices.before_read = lambda path: refuse(errno.EIO)
