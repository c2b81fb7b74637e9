"""Which GPUs, dies, partitions, tiles and modules are the job's."""

import errno

import pytest
from fake_node import meters
from fake_node.amd_gpu import Mi250Die, Mi300, add_kfd
from fake_node.device_cgroups import VARIABLE, DeviceCgroups
from fake_node.intel_gpu import add_intel_gpu
from fake_node.tree import refuse
from harness import OPEN_MPI, SIMULATED_TIME, by_name, counted, watts

pytestmark = SIMULATED_TIME

ON_CPU_0 = ["taskset", "-c", "0"]
SHARED = ", shared with other jobs"


def measured(perwatt, **options):
    return perwatt("measure", "sleep", "0.3", **options).result


def assert_total(result, names, covers):
    assert (counted(result), result["energy_covers"]) == (set(names), covers)
    assert result["energy_complete"]


def confine(node, partitions, allowed):
    """As a device cgroup does, for the compute driver's nodes."""
    denied = [files for number, files in enumerate(partitions) if number not in allowed]
    node.tree.forbidden = set().union(*denied)


@pytest.mark.parametrize("powers", [[500, None, 300, None], [None, 500, None, 300]])
def test_each_die_of_an_mi250_leads_to_its_own_card(perwatt, mounted_node, powers):
    node = mounted_node()
    for power in powers:
        Mi250Die(node, power)
    dies = add_kfd(node)
    first, second = [f"amdgpu-{number}" for number, power in enumerate(powers) if power]
    node.serve()
    for allowed, names, covers in [
        ([1], [first], "1 GPU" + SHARED),
        ([0, 3], [first, second], "2 GPUs" + SHARED),
        ([2, 3], [second], "1 GPU"),
    ]:
        confine(node, dies, allowed)
        numbers = ",".join(map(str, range(len(allowed))))
        assert_total(measured(perwatt, env={"ROCR_VISIBLE_DEVICES": numbers}), names, covers)
    confine(node, dies, range(4))
    assert_total(measured(perwatt, env={"HIP_VISIBLE_DEVICES": "3"}), [second], "1 GPU" + SHARED)


def test_an_mi250_whose_meter_has_failed_does_not_get_the_next_cards(perwatt, new_node):
    node = new_node()
    for power in [lambda: 0, None, 300, None]:
        Mi250Die(node, power)
    add_kfd(node)
    node.serve()
    assert measured(perwatt, env={"ROCR_VISIBLE_DEVICES": "1"})["energy_j"] is None
    assert_total(measured(perwatt, env={"ROCR_VISIBLE_DEVICES": "2,3"}), ["amdgpu-2"], "1 GPU")


def test_gpus_are_numbered_in_the_compute_drivers_order(perwatt, mounted_node):
    node = mounted_node()
    add_kfd(node, [Mi300(node, 500), Mi300(node, 300)][::-1])
    node.serve()
    assert_total(measured(perwatt, env={"ROCR_VISIBLE_DEVICES": "0"}), ["amdgpu-1"], "1 GPU")


def test_partitions_count_as_their_card(perwatt, mounted_node):
    node = mounted_node()
    partitions = add_kfd(node, [Mi300(node, 500, partitions=8), Mi300(node, 300, partitions=8)])
    node.serve()
    for numbers, names, covers in [
        ("1", ["amdgpu-0"], "1 GPU" + SHARED),
        ("8", ["amdgpu-1"], "1 GPU" + SHARED),
        ("1,1,1,1,1,1,1,1", ["amdgpu-0"], "1 GPU" + SHARED),
        ("8,9,10,11,12,13,14,15", ["amdgpu-1"], "1 GPU"),
    ]:
        assert_total(measured(perwatt, env={"ROCR_VISIBLE_DEVICES": numbers}), names, covers)
    confine(node, partitions, [8, 9])
    assert_total(measured(perwatt), ["amdgpu-1"], "1 GPU" + SHARED)


def test_an_mi300a_counts_for_its_cpus_or_its_gpu(perwatt, mounted_node):
    node = mounted_node()
    apus = add_kfd(node, [Mi300(node, 550, package=1), Mi300(node, 140, package=0)])
    node.serve()
    confine(node, apus, [1])
    assert_total(measured(perwatt, prefix=ON_CPU_0), ["amdgpu-1"], "1 CPU package" + SHARED)
    confine(node, apus, [0])
    both = ["amdgpu-0", "amdgpu-1"]
    assert_total(measured(perwatt, prefix=ON_CPU_0), both, "2 CPU packages" + SHARED)
    confine(node, apus, [0, 1])
    assert_total(measured(perwatt), both, "2 CPU packages")


def test_no_other_route_adds_to_an_mi300a(perwatt, new_node):
    node = new_node().add_rapl()
    add_kfd(node, [Mi300(node, 500, package=0), Mi300(node, 500, package=1)])
    meters.add_cray(node, 1600, {"accel0_": 0.35, "accel1_": 0.35, "cpu_": 0.1, "memory_": 0.1})
    node.serve()
    assert_total(perwatt("measure", "sleep", "2.1").result, ["cray/node"], "the whole node")
    for ignored, packages in [
        ([], ["amdgpu-0", "amdgpu-1"]),
        (["amdgpu", "rapl"], ["cray/accel0", "cray/accel1"]),
    ]:
        options = [f"--ignore-sensor={name}" for name in ["cray/node", *ignored]]
        result = perwatt(["measure", *options], "sleep", "0.5").result
        assert {name for name in counted(result) if "dram" not in name} == set(packages)


def test_a_grace_is_known_by_its_socket_whatever_its_package_id(perwatt, new_node):
    node = new_node()
    meters.add_grace(node, socket=0, watts=80)
    meters.add_grace(node, socket=1, watts=250)
    node.serve()
    assert_total(measured(perwatt, prefix=ON_CPU_0), ["grace-0"], "1 CPU package" + SHARED)


def test_each_grace_hopper_holds_only_its_own_grace(perwatt, new_node):
    node = new_node()
    for socket in (0, 1):
        node.add_nvidia(600, "NVIDIA GH200 120GB")
        node.tree.add(node.gpus[socket].pci_folder, {"local_cpulist": node.cpu_list(1 - socket)})
        meters.add_grace(node, 600, socket)
    node.serve()
    assert_total(measured(perwatt), ["gpu-0", "gpu-1"], "2 CPU-GPU modules")
    first = {"CUDA_VISIBLE_DEVICES": "0"}
    covers = "1 CPU-GPU module + 1 CPU package"
    assert_total(measured(perwatt, env=first), ["gpu-0", "grace-0"], covers)
    result = measured(perwatt, env=first, prefix=ON_CPU_0)
    assert_total(result, ["gpu-0", "grace-0"], covers + SHARED)


def test_a_grace_hopper_is_not_held_against_the_gpus_of_the_others(perwatt, new_node):
    node = new_node()
    for socket in (0, 1):
        node.add_nvidia(600, "NVIDIA GH200 120GB")
        meters.add_grace(node, 600, socket)
    meters.add_cray(node, 1600, {"accel0_": 0.25, "accel1_": 0.25})
    node.serve()
    result = perwatt("measure --ignore-sensor cray/node", "sleep", "1").result
    assert_total(result, ["gpu-0", "gpu-1"], "2 CPU-GPU modules")


def test_a_job_without_a_gpu_is_charged_only_its_grace(perwatt, new_node):
    node = new_node(packages=1).add_nvidia(600, "NVIDIA GH200 120GB")
    node.tree.add("fake-nvml", {"count": 0})
    meters.add_grace(node, 600)
    node.serve()
    result = measured(perwatt, prefix=ON_CPU_0)
    assert_total(result, ["grace-0"], "1 CPU package" + SHARED)
    assert by_name(result["sensors"])["module-0"]["note"] == "its GPU is not the job's"


TILES = ["intel-gpu-0/tile-1", "intel-gpu-1/tile-0"]


@pytest.mark.parametrize(
    "driver, mask, hierarchy, names, covers",
    [
        ("i915", "", "", ["intel-gpu-0", "intel-gpu-1"], "2 GPUs"),
        ("i915", "1,2", "", TILES, "2 GPU tiles"),
        ("i915", "0.1,1.0", "", TILES, "2 GPU tiles"),
        ("i915", "9,2,3,1", "FLAT", ["intel-gpu-1", TILES[0]], "1 GPU + 1 GPU tile"),
        ("i915", "1", "COMPOSITE", ["intel-gpu-1"], "1 GPU"),
        ("xe", "1", "", ["intel-gpu-0"], "1 GPU" + SHARED),
    ],
)
def test_an_intel_gpu_counts_by_card_or_tile(
    perwatt, new_node, driver, mask, hierarchy, names, covers
):
    node = new_node()
    for number in (0, 1):
        add_intel_gpu(node, driver, number, [200, 100])
    node.serve()
    variables = {"ZE_AFFINITY_MASK": mask, "ZE_FLAT_DEVICE_HIERARCHY": hierarchy}
    assert_total(measured(perwatt, env=variables), names, covers)


def ranks_in_cgroups(*devices, variable="CUDA_VISIBLE_DEVICES"):
    """Starts a rank for each of `devices`, which is the only one that the rank can open."""
    listing = " ".join(map(str, devices))
    pick = f'$(echo {listing} | cut -d" " -f$((OMPI_COMM_WORLD_RANK + 1)))'
    script = f'export {VARIABLE}={pick} {variable}=0; exec "$@"'
    return [*OPEN_MPI, "-n", str(len(devices)), "sh", "-c", script, "sh"]


@pytest.fixture
def gpu_for_each_rank(mounted_node):
    node = mounted_node().add_nvidia(100).add_nvidia(200).add_nvidia(400).add_nvidia(800)
    DeviceCgroups(node, [gpu.device_files for gpu in node.gpus])
    return node


def test_a_gpu_in_another_ranks_cgroup_is_metered_until_the_last_rank_ends(
    perwatt, gpu_for_each_rank
):
    node = gpu_for_each_rank.serve()
    script = 'if [ "$OMPI_COMM_WORLD_RANK" = 1 ]; then sleep 2.1; fi'
    result = perwatt("measure", "sh", "-c", script, prefix=ranks_in_cgroups(0, 1, 3, 3)).result
    assert "3 GPUs" in result["energy_covers"] and result["energy_complete"]
    assert watts(result) == pytest.approx(1100, rel=0.05) and result["warnings"] == []
    devices = {sensor["device_id"] for sensor in result["sensors"]}
    assert devices == {node.gpus[number].uuid for number in (0, 1, 3)}
    assert sum(gauge["name"].endswith("_memory_clock_mhz") for gauge in result["gauges"]) == 3


def test_a_gpu_that_fails_in_another_ranks_cgroup_is_missed(perwatt, gpu_for_each_rank):
    node = gpu_for_each_rank.serve()
    node.tree.before_read = lambda path: path.startswith("fake-nvml/1/") and refuse(errno.ENODEV)
    run = perwatt("measure", "sleep", "0.3", prefix=ranks_in_cgroups(0, 1))
    assert not run.result["energy_complete"] and "GPU is lost" in run.err


def test_a_knob_that_would_miss_another_ranks_gpu_is_refused(perwatt, gpu_for_each_rank):
    node = gpu_for_each_rank.serve()
    run = perwatt("measure --set gpu-cap=300W", "true", prefix=ranks_in_cgroups(0, 1), status=1)
    assert "--gpu-bind=none" in run.err and node.tree.write_log == []


def test_amd_partitions_in_other_ranks_cgroups_count_as_their_cards(perwatt, mounted_node):
    node = mounted_node()
    for power in (100, 200, 400):
        Mi300(node, power, partitions=8)
    DeviceCgroups(node, add_kfd(node))
    node.serve()
    prefix = ranks_in_cgroups(3, 21, variable="ROCR_VISIBLE_DEVICES")
    result = perwatt("measure", "sleep", "0.3", prefix=prefix).result
    assert watts(result) == pytest.approx(500, rel=0.01) and "shared" in result["energy_covers"]
