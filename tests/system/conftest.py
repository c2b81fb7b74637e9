import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest
from fake_node import FakeNode
from fake_node.clock import SimulatedClock
from fake_node.tree import CAN_MOUNT
from harness import OPEN_MPI, SIMULATED_TIME, Perwatt

LAUNCHERS = {
    "Open MPI": OPEN_MPI,
    "MPICH": ["mpirun.mpich"],
}
# All ranks are on this machine. This puts each pair on a fake node, and tells them so.
ON_FAKE_NODES = """#!/bin/sh
rank=${OMPI_COMM_WORLD_RANK:-$PMI_RANK}
export PERWATT_SYSROOT="$PERWATT_SYSROOT$((rank / 2))"
export OMPI_COMM_WORLD_LOCAL_SIZE=2 MPI_LOCALNRANKS=2
exec "$@"
"""


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that could run here")


def pytest_configure():
    """A background job starts with these ignored, and the program would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in (signal.SIGHUP, signal.SIGQUIT):
        signal.signal(number, signal.SIG_DFL)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if (
        report.skipped
        and item.config.getoption("no_skips")
        and "not here:" not in report.longrepr[2]
    ):
        report.outcome = "failed"


@pytest.fixture
def perwatt(request):
    """On a host with no sensor and no knob, until a fake node is served."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        os.chmod(folder, 0o755)  # Some tests act as another user.
        program = Perwatt(Path(folder))
        if request.node.get_closest_marker("clock") == SIMULATED_TIME.mark:
            program.simulate_time()
        yield program
        program.close()


@pytest.fixture
def new_node(perwatt):
    """Makes the fake node that `perwatt` runs on."""
    nodes = []

    def make(root=perwatt.sysroot, **options):
        if perwatt.clock:
            if not CAN_MOUNT:
                pytest.skip("not here: only FUSE can keep up with simulated time")
            options["clock"] = SimulatedClock(root)
        nodes.append(FakeNode(root, **options))
        return nodes[-1]

    yield make
    perwatt.close()
    for node in nodes:
        node.close()


@pytest.fixture
def mounted_node(new_node):
    """For tests that need the kernel's rules or exact counters."""
    if not CAN_MOUNT:
        pytest.skip("not here: FUSE cannot be mounted")
    return new_node


@pytest.fixture
def cluster(perwatt, new_node):
    def make(count=2):
        return [
            new_node(root=perwatt.sysroot.with_name(f"node{i}"), packages=1).add_rapl()
            for i in range(count)
        ]

    return make


@pytest.fixture(params=LAUNCHERS)
def launcher(request):
    if not shutil.which(LAUNCHERS[request.param][0]):
        pytest.skip(f"{request.param} is not installed")
    return LAUNCHERS[request.param]


@pytest.fixture
def mpirun(launcher, perwatt):
    """Four ranks on two fake nodes."""
    script = perwatt.folder.parent / "on-fake-nodes"
    script.write_text(ON_FAKE_NODES)
    script.chmod(0o755)
    return [*launcher, "-n", "4", str(script)]
