"""perwatt is killed, and writes fail; every setting must end as it was found."""

import errno
import os
import random
import signal
import subprocess
import threading
import time
from collections import Counter

import pytest
from fake_node.tree import refuse
from harness import kill_with_children, wait_until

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


class Saboteur:
    """Kills perwatt at its n-th write or after a delay, and fails writes at random."""

    def __init__(self, node, seed, writes, seconds):
        self.random = random.Random(seed)
        self.spares_watchdog = seed % 2 == 0
        self.failure_rate = 0.1 if seed % 4 < 2 else 0
        self.writes_left = self.random.randrange(writes) if seed % 5 < 3 else None
        self.delay = self.random.uniform(0, seconds)
        self.started = threading.Event()
        node.tree.before_write = self.before_write

    def strike(self):
        self.started.wait()
        if self.spares_watchdog:
            os.killpg(self.process.pid, signal.SIGKILL)
        else:
            kill_with_children(self.process)

    def before_write(self, path, text):
        if self.writes_left is not None:
            self.writes_left -= 1
            if self.writes_left == -1:
                self.strike()
        if self.random.random() < self.failure_rate:
            refuse(errno.EIO)

    def attend(self, process):
        self.process = process
        self.started.set()
        if self.writes_left is None:
            time.sleep(self.delay)
            self.strike()
        process.wait()


def test_200_kills_with_failing_writes(perwatt, node):
    found = node.settings()
    run = perwatt(EVERY_KNOB, "sleep", "0.02")
    writes = len(node.tree.write_log)
    start = time.monotonic()
    perwatt(EVERY_KNOB, "sleep", "0.02")
    seconds = time.monotonic() - start
    assert writes > 30 and run.result["runs"][0]["setting_error"] is None

    kills = Counter()
    for seed in range(1000):
        node.tree.write_log.clear()
        saboteur = Saboteur(node, seed, writes, seconds)
        quiet = dict(stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, save=False)
        saboteur.attend(perwatt.start(EVERY_KNOB, "sleep", "0.02", **quiet))
        if saboteur.process.returncode == -signal.SIGKILL:
            kills["with a change in force" if node.settings() != found else "without"] += 1
        saboteur.writes_left = None
        # The journal comes before the watchdog, and both before the first write.
        has_written = node.tree.write_log or node.settings() != found
        if saboteur.spares_watchdog and not saboteur.failure_rate and has_written:
            wait_until(lambda: node.journals() == [], seconds=2)
        for _ in range(20):
            if node.journals():
                perwatt.start("restore --stale", **quiet).wait()
        assert (node.settings(), node.journals()) == (found, []), f"seed {seed}"
        perwatt.started.clear()
        if kills.total() == 200:
            break
    assert kills.total() == 200 and kills["with a change in force"] > 100


def test_racing_perwatts_never_save_each_others_values(perwatt, node):
    found = node.settings()
    racers = [
        perwatt.start(f"measure --set cpu-clock={1000 + 100 * i}MHz", "sleep", "0.05", save=False)
        for i in range(8)
    ]
    statuses = [racer.wait() for racer in racers]
    assert 0 in statuses and set(statuses) <= {0, 1}
    assert node.settings() == found and node.journals() == []
