"""The knobs of NVIDIA and AMD GPUs."""

import errno

import pytest
from fake_node.tree import refuse
from harness import during, kill_with_children


@pytest.mark.parametrize(
    "vendor, assignment, expected",
    [
        ("nvidia", "gpu-clock=1410MHz", {"lock": 1410}),
        ("nvidia", "gpu-memory-clock=1593MHz", {"memory_lock": 1593}),
        ("nvidia", "gpu-cap=400W", {"limit": 400_000}),
        ("amd_gpu", "gpu-clock=1.8GHz", {"min": 1800, "max": 1800, "level": "manual"}),
        ("amd_gpu", "gpu-memory-clock=772MHz", {"memory_levels": "2"}),
        ("amd_gpu", "gpu-cap=300W", {"cap": 300_000_000}),
        ("amd_gpu", "gpu-voltage-offset=-50mV", {"offset": -50}),
        ("amd_gpu", "gpu-clock=1GHz --set gpu-voltage-offset=0mV", {"max": 1000, "offset": 0}),
    ],
)
def test_gpu_knobs_change_only_the_visible_gpu(perwatt, mounted_node, vendor, assignment, expected):
    node = mounted_node()
    for _ in range(2):
        getattr(node, f"add_{vendor}")()
    [changed], run = during(perwatt, node.serve(), assignment, env={"CUDA_VISIBLE_DEVICES": "1"})
    assert expected.items() <= changed.items() and run.result["runs"][0]["setting_error"] is None
    folder = node.gpus[1].folder if node.gpus else node.amd_gpus[1].device
    assert all(path.startswith(folder) for path, _ in node.tree.write_log)


def test_a_lower_limit_from_the_bmc_is_reported(perwatt, mounted_node):
    node = mounted_node().add_nvidia().serve()
    node.gpus[0].bmc_limit_mw = 300_000
    assert "read 300W" in perwatt("measure --set gpu-cap=400W", "true").err


def test_an_unknowable_lock_is_disclosed_first_and_reset_only_once_taken(perwatt, mounted_node):
    node = mounted_node().add_nvidia().serve()
    run = perwatt("measure --set gpu-clock=1410MHz", "sh", "-c", "echo started >&2")
    assert run.err.index("reset to the driver's default") < run.err.index("started")
    node.gpus[0].state["lock"] = 1200
    node.tree.before_write = lambda path, text: text != "0" and refuse(errno.EACCES)
    assert "needs root" in perwatt("measure --set gpu-clock=1410MHz", "true", status=1).err
    assert node.gpus[0].state["lock"] == 1200 and node.journals() == []


def test_a_renumbered_gpu_gets_its_own_value_back(perwatt, mounted_node):
    node = mounted_node().add_nvidia().add_nvidia().serve()
    first, second = node.gpus
    process = perwatt.hold("measure --set gpu-cap=400W", env={"CUDA_VISIBLE_DEVICES": "0"})
    kill_with_children(process)
    process.wait()
    first.state["limit"], second.state["limit"] = 333_000, first.state["limit"]
    node.tree.add(first.folder, {"uuid": second.uuid})
    node.tree.add(second.folder, {"uuid": first.uuid})
    perwatt("restore --stale")
    assert (first.state["limit"], second.state["limit"]) == (333_000, 250_000)


def test_tune_runs_its_baseline_as_found(perwatt, mounted_node):
    node = mounted_node().add_amd_gpu().serve()
    level = (
        f'cat "$PERWATT_SYSROOT"/sys/{node.amd_gpus[0].device}/power_dpm_force_performance_level'
    )
    script = f"level=$({level}); echo $level; [ $level = manual ] || sleep 0.6"
    run = perwatt(
        "tune --over gpu-clock=1GHz --objective time --confirm 2 --check true", "sh", "-c", script
    )
    # The third run repeats the baseline, since a clock has beaten it.
    assert run.out.split() == ["auto", "manual", "auto", "auto", "manual", "manual", "auto"]
