from fake_node import meters
from harness import SIMULATED_TIME, by_name

pytestmark = SIMULATED_TIME


def test_everything_that_is_absent_has_a_reason_and_a_remedy(perwatt):
    run = perwatt("doctor --all")
    findings = by_name(run.result["sensors"] + run.result["knobs"] + run.result["backends"])
    for name in ["rapl", "nvml", "cpu-clock"]:
        assert not findings[name]["available"]
        assert findings[name]["reason"] in run.out and findings[name]["remedy"] in run.out
    assert findings["threads"]["available"] and findings["cpu"]["available"]
    assert "--over threads --objective time" in run.out


def test_describes_a_working_node_and_changes_nothing(perwatt, new_node):
    node = new_node(driver="amd-pstate-epp").add_rapl().add_nvidia().serve()
    run = perwatt("doctor")
    sensors = by_name(run.result["sensors"])
    assert sensors["package-1"]["available"] and sensors["gpu-0"]["available"]
    assert "not counted" in sensors["psys"]["description"]
    assert "1GHz to 3GHz on CPUs 0-3 (amd-pstate-epp)" in run.out
    assert run.result["next_command"] == "perwatt tune --over cpu-clock -- perwatt linpack"
    assert node.tree.write_log == [] and not (node.root / "run").exists()


def test_names_a_frozen_counter_and_a_mismatched_driver(perwatt, new_node):
    node = new_node().add_nvidia()
    node.add_zone("intel-rapl:0", "package-0", lambda: 0)
    node.tree.add("fake-nvml", {"init_status": 18})
    node.serve()
    run = perwatt("doctor")
    sensors = by_name(run.result["sensors"])
    assert "does not advance" in sensors["package-0"]["reason"]
    assert "reboot" in sensors["nvml"]["remedy"] and "reboot" in run.out


def summary(run):
    """The three facts that follow the title."""
    lines = run.out.split("What this node permits\n")[1].splitlines()[:3]
    names, texts = map(list, zip(*(line.split(None, 1) for line in lines)))
    assert names == ["meters", "knobs", "next"]
    assert texts == [run.result["summary"][key] for key in ("meters", "knobs", "next_step")]
    return texts


def test_a_bare_node_gets_a_short_report_and_the_whole_json(perwatt):
    short, whole = perwatt("doctor"), perwatt("doctor --all")
    metered, knobs, next_step = summary(short)
    assert (
        metered.startswith("none") and knobs == "only threads" and "--objective time" in next_step
    )
    assert len(short.out.splitlines()) < 30 < len(whole.out.splitlines())
    assert by_name(short.result["sensors"])["rapl"]["remedy"] in short.out
    assert all(short.result[key] == whole.result[key] for key in ("sensors", "knobs", "backends"))
    assert "simulated node has no" in by_name(short.result["backends"])["cuda"]["reason"]


def test_the_next_step_is_the_one_that_the_node_needs(perwatt, mounted_node):
    node = mounted_node().add_rapl().serve()
    assert summary(perwatt("doctor"))[:2] == ["2 CPU packages + DRAM", "cpu-clock, threads"]
    perwatt("set cpu-clock=2GHz")
    assert summary(perwatt("doctor"))[2] == "perwatt restore"
    perwatt("restore")
    node.tree.forbidden = {"class/powercap/intel-rapl:2/energy_uj"}
    assert "incomplete without package-1" in summary(perwatt("doctor"))[0]
    node.tree.forbidden = {path for path in node.tree.readers if path.endswith("energy_uj")}
    run = perwatt("doctor")
    assert "administrator" in summary(run)[2] and run.out.count("chmod") == 1


def test_a_node_meter_below_its_parts_is_not_promised(perwatt, mounted_node):
    node = mounted_node().add_rapl()
    meters.add_acpi(node, 12)
    node.serve()
    run = perwatt("doctor")
    assert summary(run)[0] == "2 CPU packages + DRAM" and "it read 12 W, less than" in run.out


def test_a_slow_node_meter_does_not_hide_what_short_runs_lack(perwatt, mounted_node):
    node = mounted_node().add_rapl().add_nvidia()
    node.tree.forbidden = {path for path in node.tree.readers if path.endswith("energy_uj")}
    meters.add_acpi(node, 900, milliseconds=2000)
    node.serve()
    run = perwatt("doctor")
    expected = "1 GPU, incomplete without package-0; the whole node in runs of 40 s or more"
    assert summary(run)[0] == expected and "chmod" in run.out
