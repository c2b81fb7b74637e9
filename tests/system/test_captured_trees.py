"""doctor on sysfs trees captured from real machines. PERWATT_DATA names the folder that has
sysfs-trees.tar.gz; without it these are skipped."""

import os
import tarfile
from pathlib import Path

import pytest
from harness import by_name

EXPECTED = {
    "acpi-cpufreq-epyc-milan": {
        "cpu-clock": "2.8GHz, 2.1GHz, 1.5GHz on CPUs 0-1,32,64",
        "cpu-boost": "on, off",
    },
    "acpi-cpufreq-intel-turbo": {
        "cpu-clock": "800MHz to 2.101GHz in 15 steps",
        "cpu-boost": "CPUs 0-11",
    },
    "amd-pstate-epp-turin": {
        "cpu-clock": "1.210811GHz to 4.410811GHz",
        "cpu-boost": "amd-pstate-epp",
    },
    "cppc-gb10": {"cpu-clock": "to 3.9GHz on CPUs 0-19 (cppc_cpufreq)", "cpu-boost": "CPUs 0-19"},
    "intel-active-icelake-2s": {
        "cpu-clock": "800MHz to 3.6GHz on CPUs 0-31",
        "cpu-boost": "intel_pstate",
        "uncore-clock": "package_00_die_00, package_01_die_01",
    },
    "intel-passive-broadwell": {
        "cpu-clock": "800MHz to 3.8GHz",
        "cpu-boost": "intel_cpufreq",
        "uncore-clock": "package_00_die_00",
    },
    "uncore-tpmi-sierraforest": {
        "cpu-clock": "CPUs 0,64",
        "cpu-boost": "intel_pstate",
        "uncore-clock": "on uncore00, uncore01, uncore02, uncore03, uncore04, uncore05",
    },
    "powercap-intel-client": {"cpu-cap": "to 95W on package-0"},
    "amdgpu-phoenix": {
        "amdgpu-0": "1 CPU package, through amdgpu; now 3.142 W",
        "gpu-clock": "800MHz to 2.7GHz",
        "gpu-memory-clock": "800MHz, 400MHz",
    },
    "amdgpu-rx580": {
        "amdgpu-0": "now 41.0",
        "gpu-clock": "1.366GHz, 1.3GHz",
        "gpu-memory-clock": "1.75GHz, 1GHz, 300MHz",
        "gpu-cap": "to 201W",
    },
    "amdgpu-rx5700xt": {"amdgpu-0": "now 29.00 W", "gpu-cap": "110W to 330W"},
    "amdgpu-rx6900xt": {
        "amdgpu-0": "now 36.00 W",
        "gpu-clock": "500MHz to 2.499GHz",
        "gpu-memory-clock": "1GHz, 673MHz",
        "gpu-cap": "to 332W",
    },
    "amdgpu-rx7900xtx": {
        "amdgpu-0": "now 68.00 W",
        "gpu-clock": "500MHz to 2.735GHz",
        "gpu-memory-clock": "1.249GHz",
        "gpu-cap": "261W to 333W",
        "gpu-voltage-offset": "-450mV to 0mV",
    },
    "amdgpu-rx9070xt": {
        "amdgpu-0": "now 55.00 W",
        "gpu-clock": "1GHz, 888MHz, 800MHz, 615MHz on",
        "gpu-memory-clock": "1.258GHz",
        "gpu-cap": "to 340W",
        "gpu-voltage-offset": "-200mV to 0mV",
    },
}


@pytest.fixture(scope="module")
def trees(tmp_path_factory):
    archive = Path(os.environ.get("PERWATT_DATA", "")) / "sysfs-trees.tar.gz"
    if not archive.exists():
        pytest.skip("not here: PERWATT_DATA does not lead to sysfs-trees.tar.gz")
    folder = tmp_path_factory.mktemp("trees")
    with tarfile.open(archive) as packed:
        packed.extractall(folder)
    return folder / "sysfs"


@pytest.mark.parametrize("name", EXPECTED)
def test_doctor_finds_just_what_the_machine_has(perwatt, trees, name):
    result = perwatt("doctor", env={"PERWATT_SYSROOT": str(trees / name)}).result
    findings = by_name(result["sensors"] + result["knobs"])
    working = {
        key: finding["description"] for key, finding in findings.items() if finding["available"]
    }
    assert set(working) == {"threads", *EXPECTED[name]}
    for key, phrase in EXPECTED[name].items():
        assert phrase in working[key]
    if name.startswith("powercap"):
        assert "does not advance" in findings["package-0"]["reason"]
