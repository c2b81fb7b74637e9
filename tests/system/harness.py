"""Runs the built program as a user would.

A test must hold however the machine schedules it. One that asserts a time, a power or the outcome
of a tuning is marked SIMULATED_TIME: its programs then take exactly as long as they sleep. Any
other waits for events, and compares with what really happened.
"""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from built import BUILD, ROOT  # noqa: F401 (the tests take ROOT from here)
from fake_node.clock import LIBRARY, SimulatedClock

PROGRAM = str(BUILD / "perwatt")
OPEN_MPI = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
SIMULATED_TIME = pytest.mark.clock("simulated")
REAL_TIME = pytest.mark.clock("real")
# A shell command that stops a program until the test has left a `with perwatt.at_gate()`.
WAIT_AT_GATE = "cat ../gate"
# Only a test that fails waits this long.
TIMEOUT_S = 240


def wait_until(condition):
    start = time.monotonic()
    while not condition():
        waited = time.monotonic() - start
        assert waited < TIMEOUT_S, "waited in vain"
        time.sleep(min(0.002 + waited / 10, 0.1))


def marking(script):
    """A command that runs Python with begin(), end(), work() and sleep() at hand."""
    prelude = f"""
import ctypes
from time import sleep
library = ctypes.CDLL({str(BUILD / "lib/libperwatt_regions.so")!r})
begin, end = library.perwatt_region_begin, library.perwatt_region_end
def work(name, amount): library.perwatt_region_work(name, ctypes.c_double(amount))
"""
    return [sys.executable, "-S", "-c", prelude + script]


def paced(gigacycles):
    """A command that takes as long as that much work would at the fake node's clock."""
    script = f"""
import os
policy = os.environ["PERWATT_SYSROOT"] + "/sys/devices/system/cpu/cpufreq/policy0"
gigahertz = int(open(policy + "/scaling_max_freq").read()) / 1e6
begin(b"compute"); sleep({gigacycles} / gigahertz); work(b"compute", {gigacycles}); end(b"compute")
"""
    return marking(script)


def children_of(pid):
    with suppress(OSError):
        return list(map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))
    return []


def process_status(pid):
    """The fields of /proc/PID/status. A process that is gone counts as a zombie."""
    with suppress(OSError):
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
        return {key: value.strip() for key, value in (line.split(":", 1) for line in lines)}
    return {"Name": "", "State": "Z"}


def send_sigkill_with_children(process):
    """Takes the watchdog too, as a batch system may. Returns the children."""
    process.send_signal(signal.SIGSTOP)
    children = children_of(process.pid)
    for pid in [*children, process.pid]:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    return children


def kill_with_children(process):
    """Returns once they have all ended, and so hold no lock."""
    children = send_sigkill_with_children(process)
    process.wait()
    wait_until(lambda: all(process_status(pid)["State"][0] in "ZX" for pid in children))


def during(perwatt, node, words, **options):
    """The settings while the command runs; afterwards they must be as they were found."""
    found = node.settings()
    process = perwatt.hold(f"measure --set {words}", **options)
    changed = [now for now, then in zip(node.settings(), found) if now != then]
    process.terminate()
    run = perwatt.finish(process, status=-15)
    assert node.settings() == found and node.journals() == []
    return changed, run


def watts(result):
    return result["energy_j"] / result["time_s"]


def counted(result):
    return {sensor["name"] for sensor in result["sensors"] if sensor["counted"]}


def by_name(entries):
    return {entry["name"]: entry for entry in entries}


class Perwatt:
    def __init__(self, folder):
        self.folder = folder / "work"
        self.sysroot = folder / "node"
        self.state = folder / "state"
        self.cache = folder / "cache"
        self.result_file = folder / "result.json"
        self.folder.mkdir()
        self.sysroot.mkdir()
        os.mkfifo(folder / "gate")
        self.gate = folder / "gate"
        self.clock = None
        self.program = PROGRAM
        self.started = []
        dropped = ("PERWATT_", "OMP_", "CUDA_", "SLURM_", "SUDO_", "XDG_")
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith(dropped)}
        self.environment.update(PERWATT_SYSROOT=str(self.sysroot), XDG_STATE_HOME=str(self.state))
        self.environment.update(XDG_CACHE_HOME=str(self.cache))

    def simulate_time(self):
        self.clock = SimulatedClock(self.sysroot)
        self.environment["LD_PRELOAD"] = str(LIBRARY)

    def start(self, words, *command, env=None, prefix=(), save=True, **options):
        """`words` is split at spaces, and `command` follows a --."""
        arguments = words.split() if isinstance(words, str) else words
        if save:
            self.result_file.unlink(missing_ok=True)
            arguments = [*arguments, "--json", str(self.result_file)]
        defaults = dict(stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        process = subprocess.Popen(
            [*prefix, self.program, *arguments, *(["--", *command] if command else [])],
            cwd=self.folder,
            env=self.environment | (env or {}),
            errors="replace",
            start_new_session=True,
            **(defaults | options),
        )
        self.started.append(process)
        return process

    def finish(self, process, status=0):
        process.out, process.err = process.communicate(timeout=TIMEOUT_S)
        assert process.returncode == status, process.err
        process.result = self.result() if self.result_file.exists() else None
        return process

    def __call__(self, words, *command, status=0, **options):
        return self.finish(self.start(words, *command, **options), status)

    def hold(self, words, **options):
        """Starts a run that lasts until it is stopped."""
        process = self.start(words, "sh", "-c", ": > ready; exec sleep infinity", **options)
        wait_until((self.folder / "ready").exists)
        (self.folder / "ready").unlink()
        return process

    @contextmanager
    def at_gate(self):
        """Waits until a program has reached WAIT_AT_GATE, and holds it there."""
        opened = []

        def has_reader():
            with suppress(OSError):
                opened.append(os.open(self.gate, os.O_WRONLY | os.O_NONBLOCK))
            return opened

        wait_until(has_reader)
        yield
        os.close(opened[0])

    def processes(self):
        """All that run in this test's own folder, watchdogs and orphans included."""
        found = []
        for name in filter(str.isdigit, os.listdir("/proc")):
            with suppress(OSError):
                if os.readlink(f"/proc/{name}/cwd") == str(self.folder):
                    found.append(int(name))
        return found

    def await_all_processes(self):
        wait_until(lambda: not self.processes())

    def add_modules(self, *names):
        """A simulated host has only the back ends that it is given."""
        (self.sysroot / "lib").mkdir(exist_ok=True)
        for module in [m for name in names for m in BUILD.glob(name)]:
            (self.sysroot / "lib" / module.name).symlink_to(module)

    def add_emulated_gpu(self):
        self.add_modules("emulated/cuda/lib/*", "emulated/hip/lib/*")

    def result(self):
        return json.loads(self.result_file.read_text())

    def close(self):
        for process in self.started:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        for pid in self.processes() if self.started else []:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.started.clear()
