"""Runs the built program as a user would."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build" / "release"
PROGRAM = str(BUILD / "perwatt")
OPEN_MPI = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
PACED = [sys.executable, "-S", str(ROOT / "tests/fake_node/paced.py")]


def wait_until(condition, seconds=10):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.002)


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


def kill_with_children(process):
    """Takes the watchdog too, as a batch system may."""
    process.send_signal(signal.SIGSTOP)
    children = []
    with suppress(OSError):
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    for pid in [*map(int, children), process.pid]:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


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
        self.program = PROGRAM
        self.started = []
        dropped = ("PERWATT_", "OMP_", "CUDA_", "SLURM_", "SUDO_", "XDG_")
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith(dropped)}
        self.environment.update(PERWATT_SYSROOT=str(self.sysroot), XDG_STATE_HOME=str(self.state))
        self.environment.update(XDG_CACHE_HOME=str(self.cache))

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
        process.out, process.err = process.communicate(timeout=120)
        assert process.returncode == status, process.err
        process.result = self.result() if self.result_file.exists() else None
        return process

    def __call__(self, words, *command, status=0, **options):
        return self.finish(self.start(words, *command, **options), status)

    def hold(self, words, **options):
        """Starts a run that lasts until it is stopped."""
        process = self.start(words, "sh", "-c", "touch ready; exec sleep 60", **options)
        wait_until((self.folder / "ready").exists)
        (self.folder / "ready").unlink()
        return process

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
                os.killpg(process.pid, 9)
            process.wait()
        self.started.clear()
