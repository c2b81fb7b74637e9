"""perwatt is killed, and writes fail; every setting must end as it was found."""

import errno
import os
import random
import signal
import subprocess
import threading
import time

import pytest
from fake_node.tree import refuse
from harness import send_sigkill_with_children, wait_until

EVERY_KNOB = "measure " + " ".join(
    f"--set {assignment}"
    for assignment in ["cpu-boost=off", "cpu-cap=100W", "cpu-clock=2GHz", "uncore-clock=2.2GHz"]
    + ["gpu-cap=300W", "gpu-clock=1410MHz"]
)


@pytest.fixture
def node(mounted_node):
    node = mounted_node(packages=1, driver="cppc_cpufreq")
    node.add_zone("intel-rapl:0", "package-0", lambda: 100)
    node.add_cpu_knobs().add_nvidia().add_amd_gpu()
    node.policies[0].request["max"] = 2_800_000
    node.policies[1].request = {"min": 1_500_000, "max": 2_500_000}
    return node.serve()


class FaultInjector:
    """Kills perwatt at its n-th write or after a delay, and fails writes at random."""

    def __init__(self, node, seed, writes, seconds):
        self.node = node
        self.found = node.settings()
        self.random = random.Random(seed)
        self.spares_watchdog = seed % 2 == 0
        self.failure_rate = 0.1 if seed % 4 < 2 else 0
        self.writes_left = self.random.randrange(writes) if seed % 5 < 4 else None
        self.delay = self.random.uniform(0, seconds)
        self.was_changed_at_kill = False
        self.started = threading.Event()
        node.tree.before_write = self.before_write

    def kill(self):
        self.started.wait()
        self.was_changed_at_kill = self.node.settings() != self.found
        if self.spares_watchdog:
            os.killpg(self.process.pid, signal.SIGKILL)
        else:
            send_sigkill_with_children(self.process)

    def before_write(self, path, text):
        if self.writes_left is not None:
            self.writes_left -= 1
            if self.writes_left == -1:
                self.kill()
        if self.random.random() < self.failure_rate:
            refuse(errno.EIO)

    def run(self, process):
        """Returns whether the process was killed."""
        self.process = process
        self.started.set()
        if self.writes_left is None:
            time.sleep(self.delay)
            self.kill()
        process.wait()
        self.writes_left = None
        return process.returncode == -signal.SIGKILL


@pytest.mark.timeout(1200)
def test_200_kills_with_failing_writes(perwatt, node):
    found = node.settings()
    start = time.monotonic()
    run = perwatt(EVERY_KNOB, "sleep", "0.02")
    seconds = min(time.monotonic() - start, 0.5)
    writes = len(node.tree.write_log)
    assert writes > 30 and run.result["runs"][0]["setting_error"] is None

    quiet = dict(stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, save=False)
    kills = []
    for seed in range(1000):
        node.tree.write_log.clear()
        faults = FaultInjector(node, seed, writes, seconds)
        if faults.run(perwatt.start(EVERY_KNOB, "sleep", "0.02", **quiet)):
            kills.append(faults.was_changed_at_kill)
        # The journal comes before the watchdog, and both before the first write.
        if faults.spares_watchdog and not faults.failure_rate and node.tree.write_log:
            perwatt.await_all_processes()
            assert node.journals() == [], f"seed {seed}"
        # This races with a watchdog that is left. It is tried again after a failed write, and
        # while a dying process still owns the journal.
        wait_until(lambda: not node.journals() or restores(perwatt, node, **quiet))
        perwatt.await_all_processes()
        assert (node.settings(), node.journals()) == (found, []), f"seed {seed}"
        perwatt.started.clear()
        if len(kills) >= 200 and sum(kills) > 100:
            break
    assert len(kills) >= 200 and sum(kills) > 100


def restores(perwatt, node, **options):
    perwatt.start("restore --stale", **options).wait()
    return not node.journals()


def test_racing_perwatts_never_save_each_others_values(perwatt, node):
    found = node.settings()
    racers = [
        perwatt.start(f"measure --set cpu-clock={1000 + 100 * i}MHz", "sleep", "0.05", save=False)
        for i in range(8)
    ]
    statuses = [racer.wait() for racer in racers]
    assert 0 in statuses and set(statuses) <= {0, 1}
    assert node.settings() == found and node.journals() == []
