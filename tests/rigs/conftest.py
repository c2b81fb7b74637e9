"""Tests against real parts. They need root and the packages that scripts/test --all installs."""

import os
import signal

import pytest
from fake_node.tree import CAN_MOUNT
from slurm_cluster import SlurmCluster


def pytest_configure():
    """A background job starts with these ignored, and the program would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in (signal.SIGHUP, signal.SIGQUIT):
        signal.signal(number, signal.SIG_DFL)


@pytest.fixture(scope="session")
def running_cluster():
    if os.geteuid() != 0 or not CAN_MOUNT:
        pytest.skip("not here: the cluster needs root and FUSE")
    cluster = SlurmCluster()
    try:
        cluster.start()
        yield cluster
    finally:
        cluster.close()


@pytest.fixture
def slurm(running_cluster):
    """An idle cluster and an empty folder. A test must leave every setting as it found it."""
    cluster = running_cluster
    cluster.work = cluster.make_users_folder("work")
    found = cluster.settings()
    cluster.forget_readings()
    yield cluster
    cluster.run("scancel --me")
    cluster.wait_for_jobs()
    cluster.set_epilog("")
    assert cluster.settings() == found
    assert not cluster.nodes["login"].tree.write_log
