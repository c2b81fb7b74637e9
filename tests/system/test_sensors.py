"""Energy on the fake node against its truth."""

import errno

import pytest
from fake_node import meters
from fake_node.tree import refuse
from harness import REAL_TIME, SIMULATED_TIME, WAIT_AT_GATE, by_name, counted, watts

pytestmark = SIMULATED_TIME


def test_overlapping_zones_count_once_across_many_wraps(perwatt, mounted_node):
    node = mounted_node().add_rapl(range_joules=60).serve()
    run = perwatt("measure", "sleep", "2")
    assert counted(run.result) == {"package-0", "package-0/dram", "package-1", "package-1/dram"}
    assert len(run.result["sensors"]) == 8
    assert watts(run.result) == pytest.approx(node.cpu_watts(), rel=1e-3)
    assert run.result["energy_covers"] == "2 CPU packages + DRAM"
    assert run.result["energy_complete"] and run.result["warnings"] == []


@REAL_TIME
def test_plain_files_serve_too(perwatt, new_node):
    node = new_node(packages=1)
    node.add_zone("intel-rapl:0", "package-0", lambda: 0)
    node.serve(mount=False).close()
    counter = node.root / "sys/class/powercap/intel-rapl:0/energy_uj"
    script = f"echo $(($(cat {counter}) + 25000000)) > new; mv new {counter}; sleep 0.1"
    assert perwatt("measure", "sh", "-c", script).result["energy_j"] == pytest.approx(25)


def test_the_trace_shows_a_step_in_power(perwatt, mounted_node):
    node = mounted_node(packages=1).add_rapl().serve()
    before = node.cpu_watts()
    lower = 'for f in "$PERWATT_SYSROOT"/sys/devices/system/cpu/cpufreq/*/scaling_max_freq'
    script = f'sleep 1; {lower}; do echo 1000000 > "$f"; done; sleep 1'
    result = perwatt("measure", "sh", "-c", script).result
    times, powers = result["trace"]["time_s"], result["trace"]["power_w"]
    early = [power for power, time in zip(powers, times) if time < 0.9]
    late = [power for power, time in zip(powers, times) if time > times[-1] - 0.8]
    assert early and early == pytest.approx([before] * len(early), rel=1e-3)
    assert late and late == pytest.approx([node.cpu_watts()] * len(late), rel=1e-3)
    area = sum(power * (end - start) for power, start, end in zip(powers, [0] + times, times))
    assert area == pytest.approx(result["energy_j"], rel=0.01)


def test_dies_add_up_unless_they_mirror_one_counter(perwatt, mounted_node):
    node = mounted_node()
    for number, name in enumerate(["0-die-0", "0-die-1", "1-die-0", "1-die-1"]):
        node.add_zone(f"intel-rapl:{number + 9:x}", f"package-{name}", lambda: 50, 1000 + number)
    readers = node.tree.readers
    readers["class/powercap/intel-rapl:c/energy_uj"] = readers[
        "class/powercap/intel-rapl:b/energy_uj"
    ]
    node.serve()
    result = perwatt("measure", "sleep", "0.5").result
    assert counted(result) == {"package-0-die-0", "package-0-die-1", "package-1-die-0"}
    assert result["energy_covers"] == "2 CPU packages"


def test_without_permission_the_command_runs_and_the_remedy_is_given(perwatt, mounted_node):
    node = mounted_node().add_rapl()
    node.tree.forbidden = {path for path in node.tree.readers if path.endswith("energy_uj")}
    node.serve()
    run = perwatt("measure", "echo", "ran")
    assert run.out == "ran\n" and run.result["energy_j"] is None
    assert "Permission denied" in run.err and "chmod" in run.err


def test_a_total_that_lacks_a_package_says_so(perwatt, mounted_node):
    node = mounted_node().add_rapl()
    node.tree.forbidden = {"class/powercap/intel-rapl:2/energy_uj"}
    node.serve()
    run = perwatt("measure", "sleep", "0.1")
    assert not run.result["energy_complete"] and "incomplete" in run.err


def test_a_frozen_counter_is_not_zero_joules(perwatt, new_node):
    node = new_node()
    node.add_zone("intel-rapl:0", "package-0", lambda: 0)
    node.serve()
    run = perwatt("measure", "sleep", "0.1")
    assert run.result["energy_j"] is None and "did not advance" in run.err


def test_a_job_on_part_of_a_package_has_shared_energy(perwatt, new_node):
    new_node(packages=1).add_rapl().serve()
    result = perwatt("measure", "sleep", "0.1", prefix=["taskset", "-c", "0"]).result
    assert "shared" in result["energy_covers"] and by_name(result["sensors"])["package-0"]["shared"]


def test_gpus_add_to_the_cpus(perwatt, mounted_node):
    node = mounted_node().add_rapl().add_nvidia(300).add_nvidia(100).serve()
    result = perwatt("measure", "sleep", "2.5").result
    assert watts(result) == pytest.approx(node.cpu_watts() + 400, rel=0.02)
    assert result["energy_covers"] == "2 CPU packages + DRAM + 2 GPUs"
    gpu = by_name(result["sensors"])["gpu-1"]
    assert gpu["device_id"] == node.gpus[1].uuid
    assert gpu["integrated_energy_j"] / result["time_s"] == pytest.approx(100, rel=1e-3)


@pytest.mark.parametrize("lacking", [["energy_mj"], ["energy_mj", "field_186_scope_0"]])
def test_a_gpu_without_a_counter_has_its_power_integrated(perwatt, new_node, lacking):
    node = new_node().add_nvidia(250)
    for name in lacking:
        node.tree.remove(f"fake-nvml/0/{name}")
    node.serve()
    assert watts(perwatt("measure", "sleep", "0.6").result) == pytest.approx(250, rel=1e-3)


def test_a_counter_that_disagrees_with_the_power_is_flagged(perwatt, new_node):
    node = new_node().add_nvidia(327)
    node.tree.add("fake-nvml/0", {"field_186_scope_0": 187_000})
    node.serve()
    assert "disagree" in perwatt("measure", "sleep", "2.1").err


@pytest.mark.parametrize(
    "visible, names",
    [("1", {"gpu-1"}), ("GPU-22a,0", {"gpu-0", "gpu-2"}), ("2,-1,0", {"gpu-2"}), ("", set())],
)
def test_only_visible_gpus_are_counted(perwatt, new_node, visible, names):
    new_node().add_nvidia().add_nvidia().add_nvidia().serve()
    run = perwatt("measure", "sleep", "0.3", env={"CUDA_VISIBLE_DEVICES": visible})
    assert counted(run.result) == names


@pytest.mark.parametrize("slice", ["MIG-1234", "MIG-GPU-11abcdef-0000-0000-0000-000000000000/3/0"])
def test_a_mig_slice_counts_as_its_parent_and_shared(perwatt, new_node, slice):
    node = new_node().add_nvidia().add_nvidia()
    node.tree.add("fake-nvml", {"MIG-1234": 1})
    node.serve()
    result = perwatt("measure", "sleep", "0.3", env={"CUDA_VISIBLE_DEVICES": slice}).result
    assert counted(result) == {"gpu-1"}
    assert result["energy_covers"] == "1 GPU, shared with other jobs"


def test_a_lost_gpu_leaves_the_command_alone_and_the_total_incomplete(perwatt, mounted_node):
    node = mounted_node().add_rapl().add_nvidia().serve()
    process = perwatt.start("measure", "sh", "-c", f"sleep 0.3; {WAIT_AT_GATE}; sleep 1; echo done")
    with perwatt.at_gate():
        node.tree.before_read = lambda path: path.startswith("fake-nvml") and refuse(errno.ENODEV)
    run = perwatt.finish(process)
    assert run.out == "done\n" and not run.result["energy_complete"]
    assert by_name(run.result["sensors"])["gpu-0"]["energy_j"] is None


def test_a_gpu_that_is_lost_from_the_start_makes_the_total_incomplete(perwatt, mounted_node):
    node = mounted_node().add_nvidia().add_nvidia().serve()
    node.tree.before_read = lambda path: path.startswith("fake-nvml/0") and refuse(errno.ENODEV)
    run = perwatt("measure", "sleep", "0.3")
    assert not run.result["energy_complete"] and "gpu-0 cannot be reached" in run.err


def test_numbers_cannot_pick_among_unlike_gpus(perwatt, new_node):
    new_node().add_nvidia().add_nvidia(model="Fake A100").serve()
    one = {"CUDA_VISIBLE_DEVICES": "1"}
    assert "by UUID" in perwatt("measure --whole-node", "sleep", "0.3", env=one).err
    assert "by UUID" in perwatt("set gpu-cap=300W --whole-node", env=one, status=1).err


def test_hsmp_meters_the_jobs_socket_where_rapl_is_denied(perwatt, mounted_node):
    node = mounted_node()
    for package in node.packages:
        node.add_zone(f"intel-rapl:{package}", f"package-{package}", lambda: 1)
    node.tree.forbidden = {path for path in node.tree.readers if path.endswith("energy_uj")}
    meters.add_hsmp(node)
    node.policies[2].request["max"] = node.policies[3].request["max"] = 1_000_000
    node.serve()
    result = perwatt("measure", "sleep", "0.3", prefix=["taskset", "-c", "0"]).result
    assert counted(result) == {"hsmp/package-0"} and result["energy_complete"]
    assert watts(result) == pytest.approx(node.package_watts(0), rel=0.01)


@pytest.mark.parametrize(
    "model, share", [(meters.SAPPHIRE_RAPIDS, 1), (meters.SKYLAKE_SERVER, 0.25068)]
)
def test_an_old_kernels_dram_unit_is_corrected_on_sapphire_rapids(
    perwatt, mounted_node, model, share
):
    """The kernel multiplies the register by 15.3 uJ, where it counts in 61.035 uJ."""
    node = mounted_node(packages=1)
    node.tree.add("devices/system/cpu", {"modalias": f"cpu:type:x86,{model}:feature:,0000"})
    node.add_zone("intel-rapl:0", "package-0", lambda: 100)
    node.add_zone("intel-rapl:0:0", "dram", lambda: 100 * 15.3 / 61.035, 65712.999613)
    node.serve()
    sensors = by_name(perwatt("measure", "sleep", "0.5").result["sensors"])
    ratio = sensors["package-0/dram"]["energy_j"] / sensors["package-0"]["energy_j"]
    assert ratio == pytest.approx(share, rel=1e-3)


def test_an_old_papi_that_starts_again_from_zero_loses_nothing(perwatt, mounted_node):
    """The package uses 25 J between any two reads, and its register wraps at 64 J."""
    reads = []

    def nanojoules():
        reads.append(25 * 10**9)
        return sum(reads)

    node = mounted_node(packages=1)
    node.install("libfake_papi.so", "libpapi.so.7.0")
    node.tree.add(
        "fake-papi", {"rapl:::PACKAGE_ENERGY:PACKAGE0": nanojoules, "range": 64 * 10**9}
    )
    node.serve()
    result = perwatt("measure", "sleep", "0.5").result
    assert len(reads) > 12
    # Adding the event and starting it each read it once.
    assert result["energy_j"] == pytest.approx(25 * (len(reads) - 3))
