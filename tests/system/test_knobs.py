"""The CPU's knobs besides cpu-clock, and perwatt set."""

import json

import pytest
from fake_node import knobs
from harness import SIMULATED_TIME, by_name, during, kill_with_children

ON_CPU_0 = ["taskset", "-c", "0"]


@pytest.fixture
def node(mounted_node):
    return mounted_node().add_rapl().add_cpu_knobs()


@pytest.mark.parametrize(
    "assignment, expected",
    [
        ("cpu-cap=100.5W", {"limit": 100_500_000}),
        ("uncore-clock=2.2GHz", {"min": 2_200_000, "max": 2_200_000}),
        ("uncore-clock=900MHz", {"min": 900_000, "max": 900_000}),
    ],
)
def test_package_knobs_are_set_read_back_and_restored(perwatt, node, assignment, expected):
    changed, run = during(perwatt, node.serve(), assignment)
    assert len(changed) == 2 and all(expected.items() <= state.items() for state in changed)
    assert run.result["runs"][0]["setting_error"] is None


@pytest.mark.parametrize(
    "driver, file, off",
    [
        ("cppc_cpufreq", "cpufreq/boost", 0),
        ("acpi-cpufreq", "cpufreq/boost", 0),
        ("intel_pstate", "intel_pstate/no_turbo", 1),
    ],
)
def test_boost_keeps_the_sites_clock_limit(perwatt, mounted_node, driver, file, off):
    node = mounted_node(driver=driver)
    node.states["boost"] = knobs.add_boost(node, file, 1 - off)
    for policy in node.policies:
        policy.request["max"] = 2_500_000
    assert during(perwatt, node.serve(), "cpu-boost=off")[0] == [{"value": off}]
    assert len(during(perwatt, node, "cpu-boost=off --set cpu-clock=2GHz")[0]) == 5


def test_boost_switches_that_the_kernel_may_show_wrongly_are_left_alone(perwatt, mounted_node):
    node = mounted_node(driver="acpi-cpufreq")
    knobs.add_boost(node)
    for policy in node.policies:
        node.tree.add(policy.folder, {"boost": knobs.setting({"boost": 0}, "boost")})
    node.serve()
    release = node.root / "proc/sys/kernel/osrelease"
    release.parent.mkdir(parents=True)
    release.write_text("6.8.0-45-generic")
    assert "0 and then 1" in perwatt("measure --set cpu-boost=on", "true", status=1).err
    assert node.tree.write_log == []
    release.write_text("6.12.0")
    perwatt("measure --set cpu-boost=on", "true")


def test_a_driver_without_a_boost_switch_is_not_called_absent(perwatt, new_node):
    new_node(driver="acpi-cpufreq").serve()
    assert "no switch for boost" in perwatt("measure --set cpu-boost=off", "true", status=1).err


def test_a_policys_own_boost_switch_spares_other_jobs(perwatt, mounted_node):
    node = mounted_node()
    for cpu, policy in enumerate(node.policies):
        node.states[cpu] = {"boost": 1}
        node.tree.add(policy.folder, {"boost": knobs.setting(node.states[cpu], "boost")})
    assert during(perwatt, node.serve(), "cpu-boost=off", prefix=ON_CPU_0)[0] == [{"boost": 0}]


def test_amd_packages_are_capped_through_hsmp(perwatt, mounted_node):
    node = mounted_node(packages=1)
    node.tree.add("class/hwmon/hwmon2", {"name": "amd_hsmp_hwmon"})
    node.states["cap"] = knobs.add_hwmon_cap(node, "class/hwmon/hwmon2", 280, 0, 300)
    assert during(perwatt, node.serve(), "cpu-cap=240W")[0] == [{"cap": 240_000_000}]


def test_a_cap_that_is_overruled_disabled_or_locked_is_named(perwatt, node):
    knobs.add_rapl_limit(node, "intel-rapl-mmio:0", watts=90)
    assert "cpu-cap read 90W on package-0" in during(perwatt, node.serve(), "cpu-cap=100W")[1].err
    node.tree.write_log.clear()
    for state in [{"enabled": 0}, {"enabled": 1, "locked": True}]:
        node.states["cap1"].update(state)
        run = perwatt("measure --set cpu-cap=100W", "true", status=1)
        assert "package-1 is disabled, or the firmware has locked it" in run.err
    assert node.tree.write_log == []


def test_the_watts_go_back_even_if_the_register_cannot(perwatt, node):
    found = node.serve().settings()
    process = perwatt.hold("measure --set cpu-cap=100W")
    kill_with_children(process)
    [journal] = node.journals()
    content = json.loads(journal.read_text())
    for state in content["saved"]:
        state["values"]["switch_bits"] = 0  # As if the msr driver had been there, and were gone.
    journal.write_text(json.dumps(content))
    assert "MSR 0x610" in perwatt("restore --stale", status=1).err
    assert node.settings() == found and node.journals() == [journal]


@SIMULATED_TIME
def test_a_package_that_draws_more_than_its_cap_is_named(perwatt, node):
    for zone in ["intel-rapl:0", "intel-rapl:2"]:
        node.tree.add(f"class/powercap/{zone}", {"constraint_1_time_window_us": 1000})
    node.states["cap0"]["limit"] = node.states["cap1"]["limit"] = 250_000_000
    node.serve()
    assert "did not hold" in perwatt("measure --set cpu-cap=100W", "sleep", "0.5").err
    assert "did not hold" not in perwatt("measure --set cpu-cap=245W", "sleep", "0.5").err


@SIMULATED_TIME
def test_a_run_that_missed_its_clock_says_so(perwatt, mounted_node):
    node = mounted_node().add_nvidia().serve()
    words = "measure --set cpu-clock=2.5GHz --set gpu-clock=1905MHz"
    assert "achieved" not in perwatt(words, "sleep", "0.6").err
    node.gpus[0].throttled_mhz = 1740
    for policy in node.policies:
        policy.throttled_khz = 2_000_000
    warnings = perwatt(words, "sleep", "0.6").err
    assert "averaged 1.74GHz" in warnings and "averaged 2GHz" in warnings


@pytest.mark.parametrize(
    "assignment", ["cpu-cap=100W", "cpu-boost=off", "uncore-clock=2GHz", "gpu-cap=300W"]
)
def test_a_knob_that_reaches_other_jobs_needs_whole_node(perwatt, node, assignment):
    node.add_nvidia().tree.add("fake-nvml/0", {"mig_mode": 1})
    node.serve()
    run = perwatt(f"measure --set {assignment}", "true", prefix=ON_CPU_0, status=1)
    assert "--whole-node" in run.err and node.tree.write_log == []
    assert during(perwatt, node, f"{assignment} --whole-node", prefix=ON_CPU_0)[0]


@pytest.mark.parametrize(
    "words, cause",
    [
        ("measure --set gpu-voltage-offset=-500mV", "-450mV to 0mV"),
        ("measure --set gpu-voltage-offset=10mV", "-450mV to 0mV"),
        ("measure --set gpu-voltage-offset=-50", "with its unit"),
        ("tune --over gpu-voltage-offset", "has no value"),
        ("measure --set gpu-clock=3GHz", "500MHz to 2.7GHz"),
        ("measure --set cpu-cap=5000W", "to 200W"),
        ("measure --set uncore-clock=2.03GHz", "such as 2GHz"),
        ("measure --set cpu-boost=maybe", "on or off"),
    ],
)
def test_a_value_outside_the_range_is_refused(perwatt, node, words, cause):
    node.add_amd_gpu().serve()
    assert cause in perwatt(words, "true", status=2).err and node.tree.write_log == []


def test_set_lasts_until_restore_and_runs_return_to_it(perwatt, node):
    found = node.add_nvidia().serve().settings()
    assert perwatt("set cpu-clock=2GHz gpu-clock=1410MHz").result["setting"]["gpu-clock"] == 1410
    perwatt("set cpu-clock=1.5GHz cpu-boost=off")
    kept = node.settings()
    assert kept[0] == {"min": 1_500_000, "max": 1_500_000}
    perwatt("restore --stale")
    perwatt("measure --set cpu-clock=1GHz", "true")
    assert "perwatt restore" in perwatt("measure --set gpu-clock=1200MHz", "true", status=1).err
    assert node.settings() == kept
    assert "perwatt restore" in perwatt("doctor").out
    perwatt("restore")
    assert node.settings() == found and node.journals() == []


def test_restore_waits_for_a_run_that_lies_over_set(perwatt, node):
    found = node.serve().settings()
    perwatt("set cpu-clock=2GHz")
    process = perwatt.hold("measure --set cpu-clock=1GHz")
    perwatt("restore", status=1)
    kill_with_children(process)
    perwatt("restore")
    assert node.settings() == found


def test_set_takes_only_hardware_knobs(perwatt):
    assert "not a hardware knob" in perwatt("set threads=2", status=2).err
    assert "KNOB=VALUE" in perwatt("set", status=2).err


def test_doctor_prints_the_rule_for_what_lacks_only_permission(perwatt, node):
    node.add_amd_gpu()
    node.tree.forbidden = {p for p in node.tree.readers if p.endswith("energy_uj")}
    node.tree.writers.clear()
    node.serve()
    run = perwatt("doctor")
    assert not by_name(run.result["knobs"])["gpu-cap"]["available"] and "/etc/tmpfiles.d" in run.out
    assert "d /run/perwatt 1770 root perwatt -" in run.result["rules"]
    granted = [rule.split()[1] for rule in run.result["rules"]]
    for name in ["energy_uj", "scaling_m??_freq", "cpufreq/boost", "power_limit_uw", "power1_cap"]:
        assert any(pattern.endswith(name) for pattern in granted)
