"""The cpu-clock knob, its journal, and the machine afterwards."""

import errno
import fcntl
import itertools
import json
import os
import signal
from pathlib import Path

import pytest
from fake_node import knobs
from fake_node.cpufreq import DRIVERS, HIGHEST_KHZ, LOWEST_KHZ, NO_REQUEST
from fake_node.tree import refuse
from harness import kill_with_children, wait_until

SHOW_LIMITS = ["sh", "-c", 'cat "$PERWATT_SYSROOT"/sys/devices/system/cpu/cpufreq/*/scaling_m*']
ON_CPU_0 = ["taskset", "-c", "0"]


def hold_clock(perwatt):
    return perwatt.hold("measure --set cpu-clock=2GHz")


@pytest.mark.parametrize("qos", [True, False])
@pytest.mark.parametrize("driver", DRIVERS)
def test_pins_and_restores_the_sites_own_limits(perwatt, mounted_node, driver, qos):
    node = mounted_node(driver=driver, qos=qos).serve()
    node.policies[0].request = NO_REQUEST | {"max": 1_500_000}
    node.policies[1].request = NO_REQUEST | {"min": 2_500_000}
    node.policies[2].request = {"min": 1_500_000, "max": 1_500_000}
    found = node.settings()
    run = perwatt("measure --set cpu-clock=2000mhz", *SHOW_LIMITS)
    assert run.out.split() == ["2000000"] * 8
    assert run.result["setting"] == {"cpu-clock": 2000} and run.result["warnings"] == []
    assert node.settings() == found and node.journals() == []


def test_the_journal_precedes_the_first_write(perwatt, mounted_node):
    node = mounted_node().serve()
    journaled = []
    node.tree.before_write = lambda *_: journaled.append(json.loads(node.journals()[0].read_text()))
    perwatt("measure --set cpu-clock=2GHz", "true")
    shown = {"min_khz": 1_000_000, "max_khz": 3_000_000}
    requested = {f"requested_{which}_khz": value for which, value in NO_REQUEST.items()}
    assert [entry["values"] for entry in journaled[0]["saved"]] == [shown | requested] * 4


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_restores_on_a_signal(perwatt, mounted_node, sent):
    node = mounted_node().serve()
    found = node.settings()
    process = hold_clock(perwatt)
    assert node.settings() != found
    process.send_signal(sent)
    perwatt.finish(process, status=-sent)
    assert node.settings() == found and node.journals() == []


def test_the_watchdog_restores_after_sigkill_of_the_whole_group(perwatt, mounted_node):
    node = mounted_node().serve()
    found = node.settings()
    os.killpg(hold_clock(perwatt).pid, signal.SIGKILL)
    wait_until(lambda: node.journals() == [])
    assert node.settings() == found


@pytest.mark.parametrize(
    "words", ["restore", "restore --stale", "measure --set cpu-clock=1GHz -- true"]
)
def test_the_journal_is_replayed_after_the_watchdog_dies_too(perwatt, mounted_node, words):
    node = mounted_node().serve()
    found = node.settings()
    kill_with_children(hold_clock(perwatt))
    assert node.settings() != found and "perwatt restore" in perwatt("doctor").out
    run = perwatt(words, save=False)
    assert "Restored cpu-clock" in run.out + run.err
    assert node.settings() == found and node.journals() == []
    assert "Nothing to restore" in perwatt("restore").out


def test_a_journal_from_before_the_boot_is_discarded(perwatt, mounted_node):
    node = mounted_node().serve()
    kill_with_children(hold_clock(perwatt))
    [journal] = node.journals()
    journal.write_text(json.dumps(json.loads(journal.read_text()) | {"boot_id": "earlier"}))
    node.tree.write_log.clear()
    perwatt("restore")
    assert node.tree.write_log == [] and node.journals() == []


def test_a_damaged_journal_is_named_and_kept(perwatt, new_node):
    node = new_node().serve()
    journal = node.root / "run/perwatt/journal-1.json"
    journal.parent.mkdir(parents=True)
    journal.write_text('{"format": 1, "saved": [')
    assert journal.name in perwatt("restore", status=1).err
    assert journal.name in perwatt("measure --set cpu-clock=2GHz", "true", status=1).err
    assert journal.exists() and node.tree.write_log == []


def test_a_second_perwatt_is_refused_and_restore_leaves_a_live_run(perwatt, mounted_node):
    node = mounted_node().serve()
    first = hold_clock(perwatt)
    held = node.settings()
    assert str(first.pid) in perwatt("measure --set cpu-clock=1GHz", "true", status=1).err
    assert "is running" in perwatt("restore", status=1).out
    perwatt("restore --stale")
    assert node.settings() == held


def test_a_failed_write_rolls_back_and_the_command_does_not_run(perwatt, mounted_node):
    node = mounted_node().serve()
    found = node.settings()
    node.tree.before_write = lambda path, _: "policy2" in path and refuse(errno.EIO)
    run = perwatt("measure --set cpu-clock=2GHz", "echo", "ran", status=1)
    assert run.out == "" and "policy2" in run.err
    assert node.settings() == found and node.journals() == []


def test_an_offline_cpu_stays_pending_while_the_rest_are_restored(perwatt, mounted_node):
    node = mounted_node().serve()
    found = node.settings()
    process = hold_clock(perwatt)
    node.policies[2].online = False
    process.terminate()
    assert "CPU 2 is offline" in perwatt.finish(process, status=-signal.SIGTERM).err
    assert [now == then for now, then in zip(node.settings(), found)] == [True, True, False, True]
    assert "CPU 2 is offline" in perwatt("restore", status=1).out
    perwatt("restore --stale")
    perwatt("measure --set cpu-clock=1GHz", "true")
    node.policies[2].online = True
    wait_until(lambda: node.journals() == [])
    assert node.settings() == found


@pytest.mark.parametrize("looks", range(1, 7))
def test_a_cpu_is_restored_at_whichever_moment_it_returns(perwatt, mounted_node, looks):
    node = mounted_node().serve()
    found = node.settings()
    process = hold_clock(perwatt)
    reads = itertools.count(1)

    def return_at_that_look(path):
        if path.endswith("policy2/affected_cpus") and next(reads) == looks:
            node.policies[2].online = True

    node.policies[2].online = False
    node.tree.before_read = return_at_that_look
    os.killpg(process.pid, signal.SIGKILL)
    wait_until(lambda: node.journals() == [])
    assert node.settings() == found


@pytest.mark.parametrize("qos", [True, False])
def test_a_limit_of_the_firmware_does_not_become_a_request(perwatt, mounted_node, qos):
    node = mounted_node(qos=qos).serve()
    node.policies[1].request["min"] = 1_200_000
    for policy in node.policies:
        policy.firmware_limit = 1_500_000
    found = node.settings()
    assert "lifts it for good" in perwatt("measure --set cpu-clock=1GHz", "true").err
    assert node.settings() == found
    node.policies[1].request["min"] = found[1]["min"] = 2_000_000
    refusal = perwatt("measure --set cpu-clock=1GHz", "true", status=1).err
    assert "hides their own" in refusal and "has lifted any higher limit" in refusal
    assert "Every setting is as" not in refusal
    assert node.settings() == found and node.journals() == []


@pytest.mark.parametrize("hidden_by", ["the firmware", "boost being off"])
def test_a_hidden_limit_is_warned_of_before_any_write_or_else_declared(
    perwatt, mounted_node, hidden_by
):
    node = mounted_node(driver="amd-pstate")
    knobs.add_boost(node, value=int(hidden_by == "the firmware"))
    for policy in node.policies:
        policy.firmware_limit = 1_600_000
        if hidden_by == "boost being off":
            node.tree.add(policy.folder, {"cpuinfo_max_freq": 1_600_000})
    node.serve()
    errors = perwatt.folder / "errors"
    said = []
    node.tree.before_write = lambda *_: said.append(errors.read_text())
    with errors.open("w") as stream:
        perwatt("measure --set cpu-clock=1GHz", "true", stderr=stream)
    assert "lifts it for good" in said[0]

    site_file = node.root / "etc/perwatt/site.toml"
    site_file.parent.mkdir(parents=True)
    site_file.write_text('[declared]\ncpu-clock = { max = "2GHz" }')
    for policy in node.policies:
        policy.request["max"] = 2_000_000
    found = node.settings()
    assert "for good" not in perwatt("measure --set cpu-clock=1GHz", "true").err
    assert node.settings() == found


def test_a_limit_that_passes_once_it_is_journaled_does_not_become_a_request(perwatt, mounted_node):
    node = mounted_node().serve()
    policy = node.policies[0]
    policy.firmware_limit = 1_500_000

    def lift_once_journaled(_):
        if node.journals():
            policy.firmware_limit = HIGHEST_KHZ

    node.tree.before_read = lift_once_journaled
    perwatt("measure --set cpu-clock=2GHz", "true")
    assert policy.firmware_limit == HIGHEST_KHZ and policy.request == NO_REQUEST


def test_amd_pstates_lowest_clock_as_a_minimum_is_not_taken_for_none(perwatt, mounted_node):
    node = mounted_node(driver="amd-pstate-epp")
    for policy in node.policies:
        policy.add_nonlinear_floor(1_400_000)
    node.policies[0].request["min"] = LOWEST_KHZ
    node.policies[1].request["min"] = 1_200_000
    found = node.serve().settings()
    perwatt("measure --set cpu-clock=2GHz", "true")
    assert node.settings() == found


def test_a_readers_locks_do_not_keep_a_dead_run_alive(perwatt, mounted_node):
    node = mounted_node().serve()
    found = node.settings()
    kill_with_children(hold_clock(perwatt))
    with node.journals()[0].open() as reader:
        fcntl.flock(reader, fcntl.LOCK_EX)
        fcntl.lockf(reader, fcntl.LOCK_SH)
        perwatt("restore --stale")
    assert node.settings() == found and node.journals() == []


def test_a_kill_at_any_write_leaves_the_sites_requests(perwatt, mounted_node):
    node = mounted_node(packages=1).serve()
    node.policies[0].request = {"min": 1_500_000, "max": 2_500_000}
    node.policies[1].firmware_limit = 2_200_000
    found = node.settings()
    # A restore writes more if the limits are slow to show, so this goes on until a run survives.
    for fatal in itertools.count():
        writes = itertools.count()

        def kill_at_that_write(*_, writes=writes, fatal=fatal):
            if next(writes) == fatal:
                wait_until(lambda: perwatt.started)
                os.killpg(perwatt.started[0].pid, signal.SIGKILL)

        perwatt.started.clear()
        node.tree.before_write = kill_at_that_write
        status = perwatt.start("measure --set cpu-clock=2GHz", "true").wait()
        perwatt.await_all_processes()
        assert (node.settings(), node.journals()) == (found, []), f"write {fatal}"
        if status != -signal.SIGKILL:
            break
    assert status == 0 and fatal == next(writes) > 16


def test_plain_files_get_back_what_they_held(perwatt, new_node):
    node = new_node().serve(mount=False)
    perwatt("measure --set cpu-clock=2GHz", "true")
    files = sorted(node.root.glob("sys/devices/system/cpu/cpufreq/*/scaling_m*"))
    assert [int(file.read_text()) for file in files] == [3_000_000, 1_000_000] * 4


def test_a_clamped_or_overridden_clock_is_reported(perwatt, mounted_node):
    node = mounted_node().serve()
    raise_it = (
        'echo 3000000 > "$PERWATT_SYSROOT"/sys/devices/system/cpu/cpufreq/policy3/scaling_max_freq'
    )
    run = perwatt("measure --set cpu-clock=2GHz", "sh", "-c", raise_it + "; sleep 0.05")
    assert "on CPUs 3" in run.err and "during the run" in run.err
    node.policies[1].firmware_limit = 1_800_000
    assert "read 1.8GHz on CPUs 1" in perwatt("measure --set cpu-clock=2GHz", "true").err


@pytest.mark.parametrize(
    "driver, clock, choices",
    [("intel_pstate", "3.1GHz", "1GHz to 3GHz"), ("acpi-cpufreq", "2.2GHz", "2.5GHz, 2GHz")],
)
def test_a_clock_that_the_cpus_lack_is_refused(perwatt, new_node, driver, clock, choices):
    node = new_node(driver=driver).serve()
    assert choices in perwatt(f"measure --set cpu-clock={clock}", "true", status=2).err
    assert node.tree.write_log == []


def test_only_the_jobs_cpus_change(perwatt, mounted_node):
    node = mounted_node().serve()
    perwatt("measure --set cpu-clock=2GHz", "true", prefix=ON_CPU_0)
    assert {Path(path).parent.name for path, _ in node.tree.write_log} == {"policy0"}


@pytest.mark.parametrize(
    "file", ["cpufreq/policy0/freqdomain_cpus", "cpu0/topology/thread_siblings_list"]
)
def test_a_shared_clock_needs_whole_node(perwatt, mounted_node, file):
    node = mounted_node()
    node.tree.add("devices/system/cpu", {file: "0 2"})
    node.serve()
    run = perwatt("measure --set cpu-clock=2GHz", "true", prefix=ON_CPU_0, status=1)
    assert "--whole-node" in run.err and node.tree.write_log == []
    run = perwatt("measure --set cpu-clock=2GHz --whole-node", *SHOW_LIMITS, prefix=ON_CPU_0)
    assert set(run.out.split()) == {"2000000"}


def test_nothing_is_written_without_the_right_or_a_journal(perwatt, mounted_node):
    node = mounted_node().serve()

    def refusal(**options):
        return perwatt("measure --set cpu-clock=2GHz", "true", status=1, **options).err

    assert "PERWATT_READ_ONLY" in refusal(env={"PERWATT_READ_ONLY": "1"})
    (node.root / "run").write_text("not a folder")
    assert "no place for the journal" in refusal()
    node.tree.forbidden = set(node.tree.writers)
    assert "sudo" in refusal()
    assert node.tree.write_log == []


def test_read_only_also_stops_a_replay(perwatt, mounted_node):
    node = mounted_node().serve()
    kill_with_children(hold_clock(perwatt))
    node.tree.write_log.clear()
    assert "PERWATT_READ_ONLY" in perwatt("restore", env={"PERWATT_READ_ONLY": "1"}, status=1).err
    assert node.tree.write_log == [] and len(node.journals()) == 1
