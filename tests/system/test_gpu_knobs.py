"""The knobs of NVIDIA and AMD GPUs."""

import errno
import shutil
import subprocess

import pytest
from fake_node.amd_gpu import Mi250Die, Mi300, add_kfd
from fake_node.tree import refuse
from harness import SIMULATED_TIME, by_name, during, kill_with_children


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
    first.state["limit"], second.state["limit"] = 333_000, first.state["limit"]
    node.tree.add(first.folder, {"uuid": second.uuid})
    node.tree.add(second.folder, {"uuid": first.uuid})
    perwatt("restore --stale")
    assert (first.state["limit"], second.state["limit"]) == (333_000, 250_000)


@SIMULATED_TIME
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


def site_does(node, gpu, level, *commands):
    node.tree.write(f"{gpu.device}/power_dpm_force_performance_level", level)
    for command in commands:
        node.tree.write(f"{gpu.device}/pp_od_clk_voltage", command)


def old_mi250(node, watts):
    gpu = Mi250Die(node, watts)
    node.tree.readers[f"{gpu.device}/pp_od_clk_voltage"] = gpu.old_overdrive
    return gpu


def old_mi300_asleep(node, watts):
    gpu = Mi300(node, watts)
    node.tree.readers[f"{gpu.device}/pp_od_clk_voltage"] = gpu.old_overdrive_asleep
    return gpu


@pytest.mark.parametrize("model", [Mi300, Mi250Die, old_mi250, old_mi300_asleep])
@pytest.mark.parametrize(
    "site",
    [["auto"], ["manual", "s 0 800", "s 1 1600", "c"], ["perf_determinism", "s 1 1500", "c"]],
    ids=lambda site: site[0],
)
def test_an_instincts_clock_is_limited_and_put_back(perwatt, mounted_node, model, site):
    node = mounted_node()
    gpu = model(node, 500)
    gpu.busy_mhz = 1450
    site_does(node, gpu, *site)
    found = gpu.state["shown"]
    [changed], run = during(perwatt, node.serve(), "gpu-clock=1230MHz")
    assert (changed["determinism"] or changed["held"][1]) == 1230
    assert run.result["runs"][0]["setting_error"] is None
    # A later commit by someone else must not bring perwatt's limit back.
    assert (gpu.edits["s 0"], gpu.edits["s 1"]) == found
    above = f"measure --set gpu-clock={found[1] + 50}MHz"
    assert "cannot be" in perwatt(above, "true", status=2).err


def test_an_instinct_takes_its_lowest_clock_and_is_restored_after_a_kill(perwatt, mounted_node):
    node = mounted_node()
    gpu = Mi300(node, 500)
    site_does(node, gpu, "perf_determinism", "s 1 1900", "c")
    found = node.serve().settings()
    process = perwatt.hold("measure --set gpu-clock=500MHz")
    assert gpu.mhz() == 501
    kill_with_children(process)
    site_does(node, gpu, "auto")
    perwatt("restore --stale")
    assert node.settings() == found


def test_an_mi300s_memory_limit_revives_no_old_edit(perwatt, mounted_node):
    node = mounted_node()
    gpu = Mi300(node, 500)
    site_does(node, gpu, "manual", "s 1 900", "c")
    site_does(node, gpu, "auto")
    [changed], _ = during(perwatt, node.serve(), "gpu-memory-clock=1100MHz")
    assert (changed["memory"], changed["held"]) == (1100, (500, 2100))
    [changed], _ = during(perwatt, node, "gpu-memory-clock=1200MHz --set gpu-clock=1.7GHz")
    assert (changed["memory"], changed["held"]) == (1200, (500, 1700))


@pytest.mark.parametrize(
    "model, level, assignment, cause",
    [
        (Mi250Die, "auto", "gpu-memory-clock=1200MHz", "cannot set the memory clock"),
        (Mi250Die, "high", "gpu-clock=1700MHz", "could not be undone"),
        (Mi300, "perf_determinism", "gpu-memory-clock=1200MHz", "could not be undone"),
    ],
)
def test_what_an_instinct_cannot_do_is_refused(
    perwatt, mounted_node, model, level, assignment, cause
):
    node = mounted_node()
    site_does(node, model(node, 500), level)
    node.serve().tree.write_log.clear()
    assert cause in perwatt(f"measure --set {assignment}", "true", status=1).err
    assert node.tree.write_log == []


def test_a_sites_choice_of_levels_is_left_alone_but_perwatts_own_is_not(perwatt, mounted_node):
    node = mounted_node().add_amd_gpu().serve()
    found = node.settings()
    perwatt("set gpu-memory-clock=456MHz")
    perwatt("set gpu-memory-clock=772MHz")
    perwatt("restore")
    assert node.settings() == found
    node.amd_gpus[0].state.update(level="manual", memory_levels="1 2")
    run = perwatt("measure --set gpu-memory-clock=456MHz", "true", status=1)
    assert "could not be undone" in run.err and node.amd_gpus[0].state["memory_levels"] == "1 2"


def test_an_mi250_has_a_clock_for_each_die_and_one_cap(perwatt, mounted_node):
    node = mounted_node()
    for watts in [500, None, 400, None]:
        Mi250Die(node, watts)
    add_kfd(node)
    both, second = {"ROCR_VISIBLE_DEVICES": "2,3"}, {"ROCR_VISIBLE_DEVICES": "3"}
    [changed], _ = during(perwatt, node.serve(), "gpu-cap=450W", env=both)
    assert changed["cap"] == 450_000_000
    assert {path for path, _ in node.tree.write_log} == {f"{node.amd_gpus[2].hwmon}/power1_cap"}
    assert "--whole-node" in perwatt("measure --set gpu-cap=450W", "true", env=second, status=1).err
    assert len(during(perwatt, node, "gpu-clock=1GHz", env=second)[0]) == 1


def test_a_partition_reaches_its_own_card_and_only_with_whole_node(perwatt, mounted_node):
    node = mounted_node()
    first, _ = Mi300(node, 500, partitions=8), Mi300(node, 300, partitions=8)
    add_kfd(node)
    one = {"ROCR_VISIBLE_DEVICES": "1"}
    node.serve()
    assert "--whole-node" in perwatt("measure --set gpu-cap=450W", "true", env=one, status=1).err
    during(perwatt, node, "gpu-cap=450W --whole-node", env=one)
    assert {path for path, _ in node.tree.write_log} == {f"{first.hwmon}/power1_cap"}


def test_an_apus_cap_does_not_reach_the_cpus_of_others(perwatt, mounted_node):
    node = mounted_node(packages=1)
    Mi300(node, 500, package=0)
    node.serve()
    run = perwatt("measure --set gpu-cap=450W", "true", prefix=["taskset", "-c", "0"], status=1)
    assert "CPUs 1" in run.err


@pytest.mark.skipif(not shutil.which("systemd-tmpfiles"), reason="systemd is not installed")
def test_systemd_applies_the_amd_rules_below_the_links_of_sysfs(perwatt, mounted_node, tmp_path):
    node = mounted_node().add_amd_gpu()
    files = [path.partition("/device/")[2] for path in node.tree.writers if "/drm/" in path]
    node.tree.writers.clear()
    node.serve()
    device = tmp_path / "sys/devices/pci0000:00/0000:03:00.0"
    for file in [*files, "pp_table", "drm/card1/dev"]:
        (device / file).parent.mkdir(parents=True, exist_ok=True)
        (device / file).touch(0o644)
    (device / "drm/card1/device").symlink_to("../..")
    (tmp_path / "sys/class/drm").mkdir(parents=True)
    (tmp_path / "sys/class/drm/card1").symlink_to(device / "drm/card1")
    rules = [rule.split() for rule in perwatt("doctor").result["rules"] if "/drm/" in rule]
    text = "".join(f"z {tmp_path}{rule[1]} {rule[2]} - - -\n" for rule in rules)
    subprocess.run(["systemd-tmpfiles", "--create", "-"], input=text, text=True, check=True)
    granted = {file for file in [*files, "pp_table"] if (device / file).stat().st_mode & 0o020}
    assert granted == set(files) and len(files) == 4


def declare(node, line):
    (node.root / "etc/perwatt").mkdir(parents=True, exist_ok=True)
    (node.root / "etc/perwatt/site.toml").write_text(f"[declared]\n{line}\n")


def test_a_gpu_that_idles_at_a_raised_clock_needs_its_lock_declared(perwatt, mounted_node):
    node = mounted_node().add_nvidia().serve()
    gpu = node.gpus[0]
    gpu.is_idle = True
    assert during(perwatt, node, "gpu-clock=1110MHz")[0][0]["lock"] == 1110
    gpu.state.update(lock_floor=1200, lock=1410)
    node.tree.write_log.clear()
    run = perwatt("measure --set gpu-clock=1110MHz", "true", status=1)
    assert "stays at 1200 MHz" in run.err and "[declared]" in run.err and node.tree.write_log == []
    declare(node, 'gpu-clock = { min = "1200MHz", max = "1410MHz" }')
    [changed], run = during(perwatt, node, "gpu-clock=1110MHz")
    assert changed["lock"] == 1110 and "reset" not in run.err
    assert "cannot be" in perwatt("measure --set gpu-clock=1980MHz", "true", status=2).err
    declare(node, 'gpu-clock = "none"')
    perwatt("measure --set gpu-clock=1110MHz", "true")
    assert gpu.state["lock"] == 0


def test_a_gpu_may_rest_above_its_lowest_clock(perwatt, new_node):
    node = new_node().add_nvidia()
    node.gpus[0].is_idle = True
    node.tree.add(node.gpus[0].folder, {"clocks": "1980 1410 345 210", "clock_0": 345})
    node.serve()
    assert by_name(perwatt("doctor").result["knobs"])["gpu-clock"]["available"]


def test_a_lock_from_perwatt_set_is_not_taken_for_the_sites(perwatt, mounted_node):
    node = mounted_node().add_nvidia().serve()
    node.gpus[0].is_idle = True
    perwatt("set gpu-clock=1410MHz")
    perwatt("set gpu-clock=1200MHz")
    assert node.gpus[0].state["lock"] == 1200
    perwatt("restore")
    assert node.gpus[0].state["lock"] == 0


@pytest.mark.parametrize(
    "architecture, core, memory",
    [(4, False, False), (5, True, False), (7, True, True), (9, True, False)],
)
def test_each_generation_is_offered_the_locks_it_has(perwatt, new_node, architecture, core, memory):
    node = new_node().add_nvidia()
    node.tree.add("fake-nvml/0", {"architecture": architecture})
    node.serve()
    knobs = by_name(perwatt("doctor").result["knobs"])
    assert (knobs["gpu-clock"]["available"], knobs["gpu-memory-clock"]["available"]) == (
        core,
        memory,
    )


def test_set_is_refused_where_the_driver_would_forget_it(perwatt, mounted_node):
    node = mounted_node().add_nvidia()
    node.tree.add("fake-nvml/0", {"persistence_mode": 0})
    node.serve()
    assert "persistence mode" in perwatt("set gpu-cap=300W", status=1).err
    assert node.tree.write_log == [] and node.journals() == []
    assert during(perwatt, node, "gpu-cap=300W")[0][0]["limit"] == 300_000
