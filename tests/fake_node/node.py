"""A node with two CPUs in each package.

Its power law: a package draws 75 W + 5 W × (f / GHz)³, and its DRAM 5 W. Work that is bound by
the clock takes a time in 1 / f, so its energy is least at f = (80 / (2 × 5))^(1/3) = 2 GHz.
"""

import shutil
import time
from statistics import mean

from built import BUILD
from fake_node.amd_gpu import Radeon
from fake_node.counter import Counter
from fake_node.cpufreq import Policy
from fake_node.knobs import add_boost, add_rapl_limit, add_uncore
from fake_node.meter_log import RAPL_RANGE_JOULES
from fake_node.nvidia import NvidiaGpu
from fake_node.tree import CAN_MOUNT, Mirrored, Mounted, Tree

STATIC_WATTS = 75
DYNAMIC_WATTS_AT_1GHZ = 5
DRAM_WATTS = 5
REST_OF_NODE_WATTS = 40


class FakeNode:
    """Describe it with the add_ methods, then `serve` it."""

    def __init__(self, root, packages=2, driver="intel_pstate", qos=True, clock=time.monotonic):
        self.root = root
        self.clock = clock
        # Simulated time stands while a program waits for a new clock, so that must show at once.
        self.qos_delay = 0.003 if clock is time.monotonic else 0
        self.tree = Tree()
        self.devices = Tree()
        self.servers = []
        self.states = {}
        self.amd_gpus = []
        self.load = 1
        self.tree.add("fake", {"load": (lambda: self.load, self.set_load)})
        self.counters = []
        self.gpus = []
        self.packages = range(packages)
        cpus = range(2 * packages)
        self.policies = [Policy(self, [cpu], driver, qos) for cpu in cpus]
        self.tree.add("devices/system/cpu", {"online": f"0-{cpus[-1]}"})
        for cpu in cpus:
            topology = {"physical_package_id": cpu // 2, "thread_siblings_list": cpu}
            self.tree.add(f"devices/system/cpu/cpu{cpu}/topology", topology)

    def serve(self, mount=CAN_MOUNT):
        self.servers.append((Mounted if mount else Mirrored)(self.tree, self.root / "sys"))
        if self.devices.readers:
            self.servers.append(Mounted(self.devices, self.root / "dev"))
        return self

    def close(self):
        for server in self.servers:
            server.close()

    def set_load(self, text):
        """Scales the power behind every counter; at 0 they all stand still."""
        self.settle()
        self.load = float(text)

    def counter(self, watts, joules=0.0):
        self.counters.append(Counter(self.clock, watts, joules))
        return self.counters[-1]

    def settle(self):
        """Call this before changing anything that power depends on."""
        for counter in self.counters:
            counter.settle()

    def cpu_list(self, package):
        return f"{2 * package}-{2 * package + 1}"

    def package_watts(self, package):
        clocks = [policy.khz() / 1e6 for policy in self.policies[2 * package : 2 * package + 2]]
        return self.load * (STATIC_WATTS + DYNAMIC_WATTS_AT_1GHZ * mean(ghz**3 for ghz in clocks))

    def cpu_watts(self):
        """What a right total of the RAPL zones comes to."""
        return sum(
            self.package_watts(package) + DRAM_WATTS * self.load for package in self.packages
        )

    def add_zone(self, folder, name, watts, range_joules=RAPL_RANGE_JOULES):
        counter = self.counter(watts, joules=range_joules * 0.9)
        files = {
            "name": name,
            "max_energy_range_uj": round(range_joules * 1e6),
            "energy_uj": lambda: int(counter.joules() % range_joules * 1e6),
        }
        self.tree.add(f"class/powercap/{folder}", files)

    def add_rapl(self, **options):
        """Every kind of overlap, with psys registered between the packages."""
        for package in self.packages:
            zone = f"intel-rapl:{2 * package:x}"

            def watts(package=package):
                return self.package_watts(package)

            self.add_zone(zone, f"package-{package}", watts, **options)
            self.add_zone(f"{zone}:0", "core", lambda watts=watts: watts() * 0.8, **options)
            self.add_zone(f"{zone}:1", "dram", lambda: DRAM_WATTS * self.load, **options)
        self.add_zone("intel-rapl:1", "psys", lambda: self.cpu_watts() + REST_OF_NODE_WATTS)
        self.add_zone("intel-rapl-mmio:0", "package-0", lambda: self.package_watts(0), **options)
        return self

    def counted_zones(self):
        """The counters of add_rapl that make up a right total."""
        zones = [f"{2 * package:x}{part}" for package in self.packages for part in ("", ":1")]
        return [f"class/powercap/intel-rapl:{zone}/energy_uj" for zone in zones]

    def install(self, built, name):
        (self.root / "lib").mkdir(parents=True, exist_ok=True)
        shutil.copy(BUILD / "lib" / built, self.root / "lib" / name)

    def add_nvidia(self, watts=300, model="Fake H100"):
        self.install("libfake_nvml.so", "libnvidia-ml.so.1")
        self.gpus.append(NvidiaGpu(self, len(self.gpus), watts, model))
        return self

    def add_amd_gpu(self, watts=250, **options):
        Radeon(self, watts, **options)
        return self

    def add_cpu_knobs(self):
        """Needs add_rapl."""
        self.states["boost"] = add_boost(self)
        for package in self.packages:
            self.states[f"cap{package}"] = add_rapl_limit(self, f"intel-rapl:{2 * package:x}")
            self.states[f"uncore{package}"] = add_uncore(self, f"uncore0{package}", package)
        return self

    def settings(self):
        """Everything that a write can change; the policies first."""
        states = [policy.request for policy in self.policies] + list(self.states.values())
        states += [gpu.state for gpu in self.gpus] + [gpu.state | gpu.cap for gpu in self.amd_gpus]
        return [dict(state) for state in states]

    def journals(self):
        return sorted(self.root.glob("run/**/journal-*"))
