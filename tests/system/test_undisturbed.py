"""The program gets each signal once and its own environment, and what disturbs a run is noticed."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time

import pytest
from harness import (
    OPEN_MPI,
    SIMULATED_TIME,
    WAIT_AT_GATE,
    children_of,
    marking,
    process_status,
    wait_until,
)

# It takes signals one by one until SIGHUP, which the test sends last.
COUNTER = """
import os, signal, sys
if sys.argv[1] == "leave":
    os.setsid()
signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
open(f"ready-{os.getpid()}", "w")
while (number := signal.sigwaitinfo(signal.valid_signals()).si_signo) != signal.SIGHUP:
    os.write(1, b"%d\\n" % number)
"""


def family(pid):
    return [pid, *(member for child in children_of(pid) for member in family(child))]


def sentinels(pid):
    """Those that have taken their own name, and so can tell perwatt of signals."""
    named = [member for member in family(pid) if process_status(member)["Name"] == "pw-sentinel"]
    return [member for member in named if b"measure" not in command_line(member)]


def command_line(pid):
    with open(f"/proc/{pid}/cmdline", "rb") as file:
        return file.read()


def to_each(pids, number):
    for pid in pids:
        os.kill(pid, number)


SENDERS = {
    "to perwatt": os.kill,
    "to its group": os.killpg,
    "to its tree": lambda pid, number: to_each(family(pid), number),
    "to its tree, leaves first": lambda pid, number: to_each(family(pid)[::-1], number),
    "by its name": lambda pid, number: subprocess.run(
        ["pkill", f"-{number}", "--session", str(pid), "--full", "perwatt measure"]
    ),
}


@pytest.mark.parametrize("session", ["stay", "leave"])
@pytest.mark.parametrize("sender", SENDERS)
def test_a_signal_arrives_once_however_it_is_sent(perwatt, sender, session):
    process = perwatt.start("measure", sys.executable, "-S", "-c", COUNTER, session)
    wait_until(lambda: list(perwatt.folder.glob("ready-*")) and sentinels(process.pid))
    if session == "leave":
        wait_until(lambda: os.getpgid(sentinels(process.pid)[0]) != process.pid)
    for number in (signal.SIGUSR1, signal.SIGRTMIN + 1, signal.SIGRTMIN + 1, signal.SIGTERM):
        SENDERS[sender](process.pid, int(number))
        assert process.stdout.readline() == f"{int(number)}\n"
    time.sleep(0.2)
    process.send_signal(signal.SIGHUP)
    assert process.stdout.read() == "" and process.wait() == 0


def test_mpirun_passes_a_signal_to_each_rank_once(perwatt):
    command = [sys.executable, "-S", "-c", COUNTER, "stay"]
    process = perwatt.start("measure", *command, prefix=[*OPEN_MPI, "-n", "2"])
    wait_until(
        lambda: len(list(perwatt.folder.glob("ready-*"))) == 2 == len(sentinels(process.pid))
    )
    process.send_signal(signal.SIGUSR1)
    assert [process.stdout.readline() for _ in range(2)] == ["10\n"] * 2
    time.sleep(0.3)
    to_each([int(f.name[6:]) for f in perwatt.folder.glob("ready-*")], signal.SIGHUP)
    assert process.stdout.read() == ""


def test_the_environment_and_ignored_signals_are_as_they_were(perwatt):
    def ignore():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)

    added = set(perwatt("measure", "env", "-0").out.split("\0")[:-1])
    added ^= {f"{name}={value}" for name, value in perwatt.environment.items()}
    assert all(entry.startswith("PERWATT_REGIONS") for entry in added)
    probe = ["grep", "SigIgn", "/proc/self/status"]
    plain = subprocess.run(probe, preexec_fn=ignore, capture_output=True, text=True).stdout
    assert perwatt("measure", *probe, preexec_fn=ignore).out == plain


def await_stop(pid):
    """Waits until perwatt has stopped, or else has had two turns since its command did."""

    def is_stopped(member):
        return process_status(member)["State"].startswith("T")

    def turns():
        return int(process_status(pid)["voluntary_ctxt_switches"])

    wait_until(lambda: any(map(is_stopped, family(pid)[:2])))
    before = turns()
    wait_until(lambda: is_stopped(pid) or turns() > before + 2)


def suspend_once(perwatt, words, stop, seconds=1):
    """Stops the first run while it waits at a pipe, so that it can neither end nor be forking."""
    script = "echo >> runs; if [ -p gate ]; then read line < gate; rm gate; fi; sleep 0.2 # {n}"
    os.mkfifo(perwatt.folder / "gate")
    process = perwatt.start(words, "sh", "-c", script)
    with open(perwatt.folder / "gate", "w"):
        wait_until(lambda: len(family(process.pid)) == 3)  # With the signal sentinel.
        stop(process.pid, signal.SIGSTOP)
        await_stop(process.pid)
        time.sleep(seconds)
        stop(process.pid, signal.SIGCONT)
    return perwatt.finish(process), len((perwatt.folder / "runs").read_text())


@pytest.mark.parametrize("stop", [os.killpg, lambda pid, s: to_each(family(pid)[1:], s), os.kill])
def test_a_stop_is_noticed(perwatt, stop):
    run, _ = suspend_once(perwatt, "measure", stop)
    assert 0.7 < run.result["runs"][0]["suspended_s"] <= run.result["time_s"]
    assert "suspended" in run.err


def test_a_suspended_repeat_is_replaced(perwatt):
    run, count = suspend_once(perwatt, "measure --runs 2", os.killpg)
    assert count == 3 and "left out" in run.err
    others = [one["time_s"] for one in run.result["runs"][1:]]
    assert run.result["time_s"] == pytest.approx(sum(others) / 2)


def test_a_suspended_trial_is_not_hung_and_runs_again(perwatt):
    words = "tune --over n=1,2 --objective time --confirm 0 --trial-timeout 5s --check true"
    run, count = suspend_once(perwatt, words, os.killpg, seconds=5.5)
    assert count == 3 and [trial["failure"] for trial in run.result["trials"]] == [None, None]


def start_sleeper(prefix):
    """A shell command that returns once its background process has become sleep."""
    is_sleeping = '{ read name < /proc/$!/comm; [ "$name" = sleep ]; }'
    return f"{prefix} sleep infinity >/dev/null 2>&1 & until {is_sleeping}; do :; done"


@SIMULATED_TIME
@pytest.mark.parametrize("prefix", ["", "setsid"])
def test_work_left_in_the_background_is_no_saving(perwatt, prefix):
    background = start_sleeper(prefix)
    run = perwatt("measure", "sh", "-c", background)
    assert run.result["runs"][0]["left_running"] == ["sleep"] and "background" in run.err
    script = f"if [ {{x}} = 2 ]; then {background}; sleep 0.1; else sleep 0.3; fi"
    words = "tune --over x=1,2 --objective time"
    process = perwatt.start(words, "sh", "-c", script)
    process.communicate()
    assert "background" in perwatt.result()["trials"][1]["failure"]
    assert not perwatt.result()["outcome"].endswith("confirmed_gain")


@SIMULATED_TIME
@pytest.mark.parametrize("rank", [0, 1])
def test_the_wait_for_another_ranks_daemon_is_not_metered(perwatt, rank):
    """That wait takes 0.5 s. The other rank holds the gate until it ends."""
    last = f"{WAIT_AT_GATE}; {start_sleeper('setsid')}"
    script = f"if [ $OMPI_COMM_WORLD_RANK = {rank} ]; then {last}; else exec 3> ../gate; fi"
    result = perwatt("measure", "sh", "-c", script, prefix=[*OPEN_MPI, "-n", "2"]).result
    assert result["runs"][0]["left_running"] == ["sleep"] and result["time_s"] < 0.45


def test_an_orphan_that_ends_in_time_is_not_mentioned(perwatt):
    orphan = "pid=$(sleep 0.05 >/dev/null & echo $!)"
    run = perwatt("measure", "sh", "-c", orphan + "; while [ -e /proc/$pid ]; do sleep 0.01; done")
    assert run.result["runs"][0]["left_running"] == [] and "Warning" not in run.err


@pytest.mark.skipif(os.geteuid() != 0, reason="not here: this needs root")
def test_under_sudo_the_command_has_the_callers_environment(perwatt, new_node):
    """Here a shell named sudo resets the environment. The kernel rig has the real one."""
    new_node().add_rapl().add_nvidia().add_nvidia().serve()
    perwatt.folder.chmod(0o777)
    sudo = shutil.copy(shutil.which("bash"), perwatt.folder / "sudo")
    (perwatt.folder / "app").write_text("#!/bin/sh\necho $LD_LIBRARY_PATH $X$SUDO_UID; sleep 0.3")
    (perwatt.folder / "app").chmod(0o755)
    kept = "PATH=/usr/bin SUDO_UID=65534 SUDO_GID=65534 X=set PERWATT_SYSROOT=$PERWATT_SYSROOT"
    callers = {"LD_LIBRARY_PATH": "/opt/mine", "CUDA_VISIBLE_DEVICES": "1", "X": "old"}
    callers["PATH"] = f"{perwatt.folder}:{os.environ['PATH']}"
    prefix = [sudo, "-c", f'env -i {kept} "$@"; exit', "sudo"]
    run = perwatt("measure --json out.json", "app", prefix=prefix, env=callers, save=False)
    result = json.loads((perwatt.folder / "out.json").read_text())
    assert run.out == "/opt/mine set\n" and result["job"]["user"] == "nobody"
    assert [s["name"] for s in result["sensors"] if s["counted"] and "gpu" in s["name"]] == [
        "gpu-1"
    ]


@pytest.mark.parametrize("parents, childs", [(0.6, 0.2), (0.2, 0.6), (0.6, None), (None, 0.6)])
def test_a_region_that_is_open_across_a_fork_lasts_until_its_last_end(perwatt, parents, childs):
    script = f"""
import os
begin(b"both")
seconds = {parents} if os.fork() else {childs}
if seconds:
    sleep(seconds)
    end(b"both")
"""
    run = perwatt("measure", "sh", "-c", '"$@" | cat; sleep 0.4', "sh", *marking(script))
    assert 0.6 <= run.result["regions"][0]["time_s"] < run.result["time_s"] - 0.3
    assert "Region '" not in run.err


def test_a_closed_stdout_loses_no_result(perwatt):
    reader, writer = os.pipe()
    os.close(reader)
    run = perwatt("linpack -n 200", stdout=writer, status=-signal.SIGPIPE)
    assert run.result["results"][0]["verified"]


@pytest.mark.parametrize(
    "words", ["linpack -n 1000", "fft --tune none", "spmv stencil:9000", "nbody bench -n 2000"]
)
def test_a_terminated_workload_keeps_its_finished_repeats(perwatt, words):
    process = perwatt.start(f"{words} --runs 1000")
    wait_until(perwatt.result_file.exists)
    process.terminate()
    [result] = perwatt.finish(process, status=-signal.SIGTERM).result["results"]
    assert result["gflops"] > 0 and result["times_s"] and not result["finished"]


def test_control_characters_do_not_reach_the_terminal(perwatt):
    assert "\x1b" not in perwatt("measure", "no\x1b[2Jsuch", status=127).err
    name = "'a\\u009b2Jé'.encode()"
    assert "a?2Jé" in perwatt("measure", *marking(f"begin({name}); end({name})")).err


@SIMULATED_TIME
def test_quiet_leaves_one_line_or_none(perwatt, new_node):
    assert "not measured" in perwatt("measure --quiet", "true").err
    new_node().add_rapl().serve()
    assert perwatt("measure --quiet", "sleep", "0.6").err == ""
    notice, line = perwatt("measure --quiet", "sleep", "0.6", save=False).err.splitlines()
    assert "Simulated" in notice and " J (2 CPU packages + DRAM)" in line
    assert "█" not in perwatt("measure", "sleep", "1", env={"SLURM_JOB_ID": "x"}).err
