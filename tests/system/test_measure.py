"""What measure does to the command, and to its result file."""

import os
import pty
import signal
import subprocess
import sys

import pytest
from harness import wait_until


def test_without_a_meter_gives_time_and_the_reason(perwatt):
    run = perwatt("measure", "sleep", "0.1")
    assert run.result["format"] == 1 and run.result["command"] == "measure"
    assert run.result["machine"]["simulated"] and "Simulated" in run.err
    assert run.result["time_s"] >= 0.1
    assert run.result["energy_j"] is None
    assert "not measured" in run.err and run.result["energy_not_measured"]["remedy"] in run.err
    assert list(perwatt.folder.iterdir()) == []


def test_streams_and_exit_status_pass_through(perwatt):
    process = perwatt.start("measure", "sh", "-c", "cat; exit 7", stdin=subprocess.PIPE)
    assert process.communicate("piped\n")[0] == "piped\n"
    assert process.returncode == perwatt.result()["exit_status"] == 7


def test_a_command_that_cannot_start_ends_as_in_a_shell(perwatt):
    assert "command not found" in perwatt("measure", "no-such-command", status=127).err
    script = perwatt.folder / "script"
    script.write_text('echo "no shebang $1"\n')
    perwatt("measure", "./script", status=126)
    script.chmod(0o755)
    assert perwatt("measure", "./script", "a b").out == "no shebang a b\n"


def test_dies_of_the_signal_that_killed_the_command(perwatt):
    run = perwatt("measure", "sh", "-c", "kill -SEGV $$", status=-signal.SIGSEGV)
    assert run.result["exit_status"] == 128 + signal.SIGSEGV


@pytest.mark.parametrize("name", ["INT", "TERM", "HUP", "USR1"])
def test_forwards_signals(perwatt, name):
    script = f"trap 'exit 42' {name}; touch ready; while :; do sleep 0.01; done"
    process = perwatt.start("measure", "sh", "-c", script)
    wait_until((perwatt.folder / "ready").exists)
    process.send_signal(getattr(signal, "SIG" + name))
    perwatt.finish(process, status=42)


def test_ctrl_c_reaches_the_command_once(perwatt):
    script = """
import signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
open("ready", "w")
signal.sigwait([signal.SIGINT])
print("twice" if signal.sigtimedwait([signal.SIGINT], 0.3) else "once")
"""
    keyboard, terminal = pty.openpty()
    process = perwatt.start(
        "measure",
        sys.executable,
        "-c",
        script,
        stdin=terminal,
        preexec_fn=lambda: os.close(os.open(os.ttyname(0), os.O_RDWR)),
    )
    wait_until((perwatt.folder / "ready").exists)
    os.write(keyboard, b"\x03")
    assert perwatt.finish(process).out == "once\n"


def test_the_command_inherits_no_blocked_signal_and_no_descriptor(perwatt, new_node):
    new_node().add_rapl().serve()
    probe = ["sh", "-c", "exec grep -h SigBlk /proc/self/status"]
    assert perwatt("measure --set cpu-clock=2GHz", *probe).out.split()[1] == "0" * 16
    listing = perwatt("measure --set cpu-clock=2GHz", "ls", "/proc/self/fd").out
    assert listing.split() == ["0", "1", "2", "3"]


def test_runs_give_means_and_intervals(perwatt, new_node):
    new_node().add_rapl().serve()
    result = perwatt("measure --runs 4", "sleep", "0.1").result
    for figure, interval in [("time_s", "time_interval_s"), ("energy_j", "energy_interval_j")]:
        values = [run[figure] for run in result["runs"]]
        assert len(values) == 4 and result[figure] == pytest.approx(sum(values) / 4)
        assert result[interval][0] < result[figure] < result[interval][1]


def test_runs_stop_at_a_failure_and_leave_it_out(perwatt):
    script = "echo >> count; [ $(wc -l < count) -lt 3 ] || exit 5; sleep 0.1"
    result = perwatt("measure --runs 9", "sh", "-c", script, status=5).result
    assert [run["exit_status"] for run in result["runs"]] == [0, 0, 5]
    assert result["time_s"] >= 0.1


def test_each_run_reads_the_same_file(perwatt):
    (perwatt.folder / "input").write_text("data\n")
    with open(perwatt.folder / "input") as file:
        assert perwatt("measure --runs 3", "cat", stdin=file).out == "data\n" * 3


@pytest.mark.parametrize("delay", [0, 0.2])
def test_piped_data_is_refused_for_several_runs(perwatt, delay):
    with subprocess.Popen(
        ["sh", "-c", f"sleep {delay}; echo data"], stdout=subprocess.PIPE
    ) as feed:
        run = perwatt("measure --runs 2000", "sleep", "0.1", stdin=feed.stdout, status=2)
    assert "piped" in run.err


def test_an_unwritable_result_is_refused_before_the_run(perwatt):
    for path in ["missing/result.json", "."]:
        run = perwatt(f"measure --json {path}", "touch", "ran", save=False, status=2)
        assert path in run.err
    assert list(perwatt.folder.iterdir()) == []


def test_the_result_goes_through_links_and_into_devices(perwatt):
    (perwatt.folder / "real.json").write_text("old")
    (perwatt.folder / "link.json").symlink_to("real.json")
    perwatt("measure --json link.json", "true", save=False)
    assert (perwatt.folder / "link.json").is_symlink()
    assert "time_s" in (perwatt.folder / "real.json").read_text()
    assert "time_s" in perwatt("measure --json /dev/stdout", "true", save=False).out
    run = perwatt("measure --json /dev/full", "true", save=False, status=1)
    assert "No space left" in run.err and "time" in run.err


def test_odd_bytes_in_the_command_stay_text(perwatt):
    run = perwatt("measure", "true", os.fsdecode(b"\xff\x1b[2J"))
    assert run.result["argv"] == ["true", "\ufffd\x1b[2J"] and "\x1b" not in run.err


@pytest.mark.parametrize(
    "words, cause",
    [
        ("", "Name a subcommand"),
        ("mesure", "no subcommand mesure"),
        ("measure ls", "after --"),
        ("measure --rums 3 -- ls", "no option --rums"),
        ("measure --runs 0 -- ls", "from 1 to"),
        ("measure --set cpu-clock=2100 -- ls", "with its unit"),
        ("measure --set cpu-clock -- ls", "has no value"),
        ("measure --set cpu_clock=2GHz -- ls", "not a knob"),
        ("measure --set threads=2 --set threads=3 -- ls", "twice"),
        ("doctor now", "not expected"),
    ],
)
def test_bad_usage_exits_2_and_names_the_cause(perwatt, words, cause):
    assert cause in perwatt(words, save=False, status=2).err


def test_an_interrupted_series_is_saved_as_unfinished(perwatt):
    script = 'trap "exit 0" TERM; kill -TERM $PPID; sleep infinity >/dev/null 2>&1 & wait'
    result = perwatt("measure --runs 3", "sh", "-c", script, status=-signal.SIGTERM).result
    assert not result["finished"] and result["exit_status"] is None
