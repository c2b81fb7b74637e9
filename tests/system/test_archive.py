import subprocess

import pytest
from harness import ROOT


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    archive = ROOT / subprocess.check_output([ROOT / "scripts/package"], text=True).splitlines()[-1]
    assert archive.stat().st_size < 50 * 2**20
    folder = tmp_path_factory.mktemp("moved here")
    subprocess.run(["tar", "-xzf", archive, "--strip-components=1"], cwd=folder, check=True)
    return folder


def gpu_check(unpacked, perwatt, seconds):
    command = [unpacked / "scripts/gpu-check", "sleep", str(seconds)]
    return subprocess.run(command, env=perwatt.environment, capture_output=True, text=True)


def test_brings_its_own_libraries(unpacked):
    for line in subprocess.check_output(["ldd", unpacked / "bin/perwatt"], text=True).splitlines():
        assert str(unpacked) in line or not any(name in line for name in ["hwy", "hwloc", "fmt"])
    assert b"PASSED" in subprocess.check_output([unpacked / "bin/perwatt", "linpack", "-n", "99"])


def test_gpu_check_passes_a_sound_gpu_and_fails_an_unsound_one(unpacked, perwatt, new_node):
    node = new_node().add_nvidia(300).add_nvidia(200)
    node.tree.add("fake-nvml/1", {"field_186_scope_0": 150_000})
    node.serve()
    run = gpu_check(unpacked, perwatt, 3)
    title, sound, unsound = run.stdout.splitlines()[-3:]
    assert "simulated" in title and sound.endswith("ok") and "FAILED" in unsound
    assert run.returncode == 1


def test_gpu_check_fails_without_a_gpu(unpacked, perwatt):
    run = gpu_check(unpacked, perwatt, 0)
    assert run.returncode == 1 and "no GPU" in run.stdout
