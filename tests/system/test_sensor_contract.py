"""What every sensor must do. A new one needs only an entry in SENSORS."""

from dataclasses import dataclass
from typing import Callable

import pytest
from fake_node import meters
from fake_node.intel_gpu import add_intel_gpu
from harness import SIMULATED_TIME, WAIT_AT_GATE, by_name, counted, watts

pytestmark = SIMULATED_TIME

PACKAGE_WATTS = 210
BURST = (
    'load="$PERWATT_SYSROOT/sys/fake/load"; echo 1 > "$load"; sleep 1; echo 0 > "$load"; sleep 0.25'
)


@dataclass
class Case:
    add: Callable
    source: str
    watts: float
    covers: str
    is_counter: bool = True
    options: tuple = ()
    seconds: float = 0.5


CPUS = (2 * PACKAGE_WATTS + 10, "2 CPU packages + DRAM")
PACKAGES = (2 * PACKAGE_WATTS, "2 CPU packages")
NODE = "the whole node"
SENSORS = {
    "powercap": Case(lambda node: node.add_rapl(range_joules=64), "rapl", *CPUS),
    "perf": Case(meters.add_perf, "perf", *CPUS),
    "msr": Case(meters.add_msr, "msr", *CPUS),
    "msr, fixed DRAM unit": Case(
        lambda node: meters.add_msr(node, meters.SKYLAKE_SERVER), "msr", *CPUS
    ),
    "msr-safe": Case(lambda node: meters.add_msr(node, device="msr_safe"), "msr", *CPUS),
    "msr, AMD": Case(lambda node: meters.add_msr(node, meters.MILAN), "msr", *PACKAGES),
    "papi": Case(meters.add_papi, "papi", *CPUS),
    "hwmon": Case(meters.add_amd_energy, "hwmon", *PACKAGES),
    "hsmp": Case(meters.add_hsmp, "hsmp", *PACKAGES, False),
    "i915": Case(
        lambda node: add_intel_gpu(node, "i915", 0, [200, 140]), "intel-gpu", 400, "1 GPU"
    ),
    "xe": Case(lambda node: add_intel_gpu(node, "xe", 0, [200, 140]), "intel-gpu", 400, "1 GPU"),
    "nvml": Case(lambda node: node.add_nvidia(300).add_nvidia(200), "nvml", 500, "2 GPUs"),
    "cray": Case(meters.add_cray, "cray", 4000, NODE),
    "amdgpu": Case(lambda node: node.add_amd_gpu(250), "amdgpu", 250, "1 GPU", False),
    "acpi": Case(lambda node: meters.add_acpi(node, 640), "hwmon", 640, NODE, False),
    "grace": Case(meters.add_grace, "hwmon", 150, "1 CPU package", False),
    "battery": Case(meters.add_batteries, "battery", 18, NODE, False, seconds=2.1),
    "command": Case(
        lambda node: node.tree.add("fake", {"plug": "412.5 W"}),
        "meter-command",
        412.5,
        NODE,
        False,
        ("--meter-command", 'cat "$PERWATT_SYSROOT/sys/fake/plug"'),
        2.1,
    ),
}


@pytest.fixture(params=SENSORS)
def case(request, mounted_node):
    case = SENSORS[request.param]
    case.node = mounted_node()
    case.add(case.node)
    case.node.serve()
    return case


def test_energy_is_within_a_thousandth_of_the_truth(perwatt, case):
    """A counter sees a burst from and to a standstill, so that the run's edges do not blur it."""
    if case.is_counter:
        case.node.set_load(0)
        truth = case.node.counter(lambda: case.watts * case.node.load)
        result = perwatt(["measure", *case.options], "sh", "-c", BURST).result
        assert result["energy_j"] == pytest.approx(truth.joules(), rel=0.001)
    else:
        result = perwatt(["measure", *case.options], "sleep", str(case.seconds)).result
        assert watts(result) == pytest.approx(case.watts, rel=0.001)
    assert result["energy_covers"] == case.covers and result["energy_complete"]
    assert {by_name(result["sensors"])[name]["source"] for name in counted(result)} == {case.source}


def test_a_failure_spares_the_command_and_is_never_zero_joules(perwatt, case):
    script = f"{WAIT_AT_GATE}; sleep 0.3; echo done"
    process = perwatt.start(["measure", *case.options], "sh", "-c", script)
    with perwatt.at_gate():
        meters.fail_readings(case.node)
    run = perwatt.finish(process)
    assert run.out == "done\n" and run.result["energy_j"] is None and "not measured" in run.err


def test_doctor_lists_it_and_nothing_is_written(perwatt, case):
    sensors = perwatt(["doctor", *case.options]).result["sensors"]
    assert any(f"through {case.source}" in sensor.get("description", "") for sensor in sensors)
    assert case.node.tree.write_log == []
