"""The CPU's knobs on real kernels. Every hidden request and register bit must end as it was."""

import json
import os
import random
from collections import Counter

import pytest
from rigs.kernel.node import DRIVERS, NO_MAXIMUM, SERIES, booted

SHOW_MAX = "cat $cpu/cpufreq/policy0/scaling_max_freq"
# Bits 15 and 16 enable and clamp the long-term limit, 47 and 48 the short-term one.
ONLY_SHORT_TERM = 0x183B000DC02F8
UNCLAMPED = 0x083B0001482F8
LOCKED = 1 << 63 | 0x183B0001582F8
SWITCH_BITS = 0x18000
# For each kernel. Every 12 pair each driver with each register.
SCENARIOS = int(os.environ.get("PERWATT_KERNEL_SEEDS", 24))


@pytest.fixture(scope="module", params=SERIES)
def node(request, tmp_path_factory):
    with booted(request.param, tmp_path_factory.mktemp("guest")) as running:
        yield running


@pytest.mark.parametrize("driver", ["intel_pstate", "cppc_cpufreq"])
def test_with_boost_off_a_run_can_boost_and_leaves_no_cap(node, driver):
    node.reset(driver).switch_boost(False)
    script = f"""
        perwatt measure --set cpu-clock=1.2GHz -- {SHOW_MAX}
        perwatt measure --set cpu-boost=on -- sh -c "sleep 0.2; {SHOW_MAX}"
        perwatt measure --set cpu-boost=on --set cpu-clock=2.9GHz -- {SHOW_MAX}"""
    assert node.leaves_all_as_found(script).out.split() == ["1200000", "3000000", "2900000"]


def test_heat_is_a_reason_to_refuse_unless_the_site_has_declared_its_limits(node):
    node.reset("acpi-cpufreq")
    for policy in range(4):
        node.request(policy, min=1_600_000, max=2_000_000)
    node("heat 1; await grep -qx 1200000 $cpu/cpufreq/policy3/scaling_max_freq")
    measure = "perwatt measure --set cpu-clock=800MHz -- true"
    assert "Heat holds the CPUs at 1.2GHz" in node.leaves_all_as_found(measure, 1).err
    node.write_site_file('[declared]\ncpu-clock = { min = "1.6GHz", max = "2GHz" }')
    node.leaves_all_as_found(measure)


def test_with_turbo_off_a_pin_at_the_base_clock_and_a_declared_limit_stay(node):
    node.reset().switch_boost(False)
    node.request(0, min=2_400_000, max=2_400_000)
    for policy in range(1, 4):
        node.request(policy, max=2_800_000)
    node.write_site_file('[declared]\ncpu-clock = { max = "2.8GHz" }')
    node.leaves_all_as_found("perwatt measure --set cpu-clock=2GHz -- true")


def test_with_turbo_off_a_raised_minimum_never_becomes_a_cap(node):
    measure = "perwatt measure --set cpu-clock=2GHz -- true"
    node.reset("intel_cpufreq").switch_boost(False)
    node("echo 100 >$cpu/intel_pstate/min_perf_pct")
    node.request(3)
    assert "lifts it for good" in node.leaves_all_as_found(measure).err
    node.reset().switch_boost(False)
    node.leaves_all_as_found(f"perwatt set cpu-clock=2.4GHz; {measure}; perwatt restore")
    for policy in range(4):
        node.request(policy, min=3_000_000)
    assert "hides their own limits" in node.leaves_all_as_found(measure, 1).err
    node.write_site_file('[declared]\ncpu-clock = { min = "3GHz" }')
    node.leaves_all_as_found(measure)


def test_intel_pstates_percentages_stay_what_they_were(node):
    node.reset("intel_cpufreq")
    node("echo 95 >$cpu/intel_pstate/max_perf_pct; echo 90 >$cpu/intel_pstate/min_perf_pct")
    node.request(3)
    node.leaves_all_as_found("perwatt measure --set cpu-clock=2GHz --set cpu-boost=off -- true")


def test_an_offline_cpu_blocks_nothing_and_is_restored_when_it_returns(node):
    found = node.reset("cppc_cpufreq").settings()
    unplug = 'sh -c "echo 0 >$cpu/cpu3/online"'
    run = node(f"perwatt measure --set cpu-boost=off --set cpu-clock=2GHz -- {unplug}", 1)
    assert "CPU 3 is offline" in run.err
    node.request(0, max=1_600_000)
    run = node("perwatt restore --stale; perwatt measure --set cpu-clock=1GHz -- true")
    assert "CPU 3 is offline" in run.out
    node("echo 1 >$cpu/cpu3/online; await no_journal")
    found["requests"][0] = (0, 1_600_000)
    assert node.settings() == found


@pytest.mark.parametrize("register", [ONLY_SHORT_TERM, UNCLAMPED], ids=["disabled", "unclamped"])
def test_the_cap_is_enabled_and_clamped_for_the_run_alone(node, register):
    node.reset(power_limit=register, msr_safe=1)
    run = node.leaves_all_as_found("perwatt measure --set cpu-cap=60W -- cat $hidden/power_limit")
    assert int(run.out) == register & ~0x7FFF | SWITCH_BITS | 60 * 8


@pytest.mark.parametrize(
    "register, msr_safe, cause",
    [(ONLY_SHORT_TERM, 0, "modprobe msr"), (LOCKED, 0, "locked"), (LOCKED, 1, "Unlock it")],
    ids=["disabled", "locked", "seen to be locked"],
)
def test_a_cap_that_cannot_be_set_or_put_back_is_refused_first(node, register, msr_safe, cause):
    node.reset(power_limit=register, msr_safe=msr_safe)
    run = node.leaves_all_as_found("perwatt tune --over cpu-cap -- echo ran", 1)
    assert cause in run.err and run.out == ""


def test_a_cap_may_reach_the_sites_limit_and_one_that_does_not_hold_is_named(node):
    node.reset()("echo 200000000 >$zone/constraint_0_power_limit_uw")
    script = (
        "perwatt measure --set cpu-cap=150W -- true; perwatt measure --set cpu-cap=5W -- sleep 1"
    )
    assert node.leaves_all_as_found(script).err.count("the cap did not hold") == 1


def test_doctors_rules_grant_every_knob_through_systemd_tmpfiles(node):
    node.reset("cppc_cpufreq")
    run = node('"${alice[@]}" perwatt doctor --json doctor.json >&2; cat doctor.json')
    (node.share / "rules.conf").write_text("\n".join(json.loads(run.out)["rules"]))
    node("systemd-tmpfiles --create /run/share/rules.conf")
    script = f"""
        "${{alice[@]}}" perwatt measure --set cpu-cap=60W --set cpu-boost=off --set cpu-clock=1GHz \
            -- sh -c "{SHOW_MAX} $zone/constraint_0_power_limit_uw"
        """
    assert node.leaves_all_as_found(script).out.split() == ["1000000", "60000000"]


class Scenario:
    """One seeded run: the state in which the node is found, the knobs, and what happens then."""

    def __init__(self, node, seed):
        self.node = node
        self.random = random.Random(seed)
        self.events = []

    def happens(self, event, chance):
        if self.random.random() < chance:
            self.events.append(event)
        return event in self.events

    def prepare(self):
        """A site's maximum under a limit that no file tells of cannot be known, so is left out."""
        node = self.node
        if self.happens("boost off", 0.4):
            node.switch_boost(False)
        is_held = self.happens("firmware limit", 0.2)
        least = self.random.choice([0, 0, 1_200_000, 1_600_000])
        most = NO_MAXIMUM if is_held else self.random.choice([NO_MAXIMUM, 1_600_000, 2_000_000])
        if is_held:
            node("echo 1600000 >$hidden/firmware_khz")
        elif self.happens("heat before", 0.15):
            node("heat 1")
        node.request(self.random.randrange(4), min=least, max=most)

    def knobs(self):
        boost = f"cpu-boost={self.random.choice(['on', 'off'])}"
        clock = f"cpu-clock={self.random.choice(['800MHz', '1.2GHz', '2GHz', '2.4GHz'])}"
        chosen = self.random.choice([[clock], [boost], [boost, clock], [clock, "cpu-cap=60W"]])
        return " ".join(f"--set {assignment}" for assignment in chosen)

    def script(self):
        """Prints "refused" if the command did not start."""
        steps = [f"hold perwatt measure {self.knobs()} || {{ echo refused; exit; }}"]
        if self.happens("heat during", 0.3):
            steps.append("heat 1")
        if self.happens("hotplug", 0.3):
            steps.append("echo 0 >$cpu/cpu3/online")
        if not self.happens("SIGKILL", 0.5):
            steps.append("kill $held; wait $held || true")
        elif self.happens("watchdog killed", 0.4):
            steps.append("kill_with_children $held; perwatt restore --stale >&2")
            steps.append("echo 1 >$cpu/cpu3/online; perwatt restore --stale >&2")
        else:
            steps.append("kill -KILL $held; wait $held || true")
        return "\n".join([*steps, "echo 1 >$cpu/cpu3/online; await no_journal"])


@pytest.mark.timeout(60 * SCENARIOS)
def test_runs_with_heat_turbo_switches_hotplug_and_sigkill(node):
    events = Counter()
    first = SCENARIOS * SERIES.index(node.series)
    for seed in range(first, first + SCENARIOS):
        register = [0x183B0001582F8, ONLY_SHORT_TERM, UNCLAMPED][seed % 3]
        scenario = Scenario(node.reset(DRIVERS[seed % 4], power_limit=register, msr_safe=1), seed)
        scenario.prepare()
        found = node.settings()
        run = node(scenario.script())
        assert node.settings() == found, f"seed {seed}: {run.args}\n{run.err}"
        if "refused" in run.out:
            assert "hides their own limits" in run.err, f"seed {seed}"
            # A refusal is the right answer to most runs that begin in heat.
            events.update({"refused"} | {"heat before"} & set(scenario.events))
        else:
            events.update(scenario.events)
    assert events["refused"] <= SCENARIOS / 3 and len(events.keys() - {"refused"}) == 7, events
