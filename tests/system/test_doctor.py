from harness import by_name


def test_everything_that_is_absent_has_a_reason_and_a_remedy(perwatt):
    run = perwatt("doctor")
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
    sensors = by_name(perwatt("doctor").result["sensors"])
    assert "does not advance" in sensors["package-0"]["reason"]
    assert "reboot" in sensors["nvml"]["remedy"]
