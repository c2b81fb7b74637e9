import subprocess

import pytest
from harness import BUILD, PROGRAM, SIMULATED_TIME, by_name, marking


def test_the_example_runs_alone_and_under_the_meter(perwatt):
    example = str(BUILD / "example_regions")
    alone = subprocess.check_output([example], text=True)
    run = perwatt("measure", example)
    assert run.out == alone == "pi is about 3.14159\n"
    [step] = run.result["regions"]
    assert (step["name"], step["calls"], step["work"], step["energy_j"]) == ("step", 10, 2e7, None)
    assert 0 < step["time_s"] < run.result["time_s"]


@SIMULATED_TIME
def test_each_region_gets_the_energy_of_its_own_time(perwatt, mounted_node):
    node = mounted_node(packages=1).add_rapl().serve()
    high = node.cpu_watts()
    script = """
import glob, os
begin(b"all"); begin(b"high"); sleep(1.5); end(b"high")
for path in glob.glob(os.environ["PERWATT_SYSROOT"] + "/sys/**/scaling_max_freq", recursive=True):
    with open(path, "w") as file: file.write("1000000")
begin(b"low"); sleep(1.5); end(b"low"); end(b"all")
for _ in range(1000): begin(b"brief"); end(b"brief")
"""
    result = perwatt("measure", *marking(script)).result
    regions = by_name(result["regions"])
    assert list(regions) == ["all", "high", "low", "brief"]
    for name, watts in {"high": high, "low": node.cpu_watts()}.items():
        assert regions[name]["energy_j"] / regions[name]["time_s"] == pytest.approx(watts, rel=0.02)
    assert regions["high"]["energy_j"] + regions["low"]["energy_j"] < regions["all"]["energy_j"]
    assert regions["all"]["resolved"] and not regions["brief"]["resolved"]


def test_threads_and_processes_inside_together_count_once(perwatt):
    script = """
import os, threading
def inside(): begin(b"shared"); sleep(0.3); work(b"shared", 1); end(b"shared")
child = os.fork()
threads = [threading.Thread(target=inside) for _ in range(4)]
for thread in threads: thread.start()
for thread in threads: thread.join()
if child: os.waitpid(child, 0)
"""
    result = perwatt("measure", *marking(script)).result
    [region] = result["regions"]
    assert (region["calls"], region["work"]) == (8, 8)
    assert 0.3 <= region["time_s"] < result["time_s"]


@pytest.mark.parametrize(
    "script, warning",
    [
        ('begin(b"open")', "begun and not ended"),
        ('end(b"stray")', "without being begun"),
        ('begin(None); begin(b""); begin(b"x" * 112)', "ignored"),
        ('for i in range(257): begin(b"%d" % i); end(b"%d" % i)', "256 names"),
    ],
)
def test_misuse_is_named(perwatt, script, warning):
    assert warning in perwatt("measure", *marking(script)).err


def test_a_foreign_channel_is_left_alone(tmp_path):
    bystander = tmp_path / "data"
    bystander.write_bytes(b"\0" * 100_000)
    command = marking('begin(b"a"); end(b"a")')
    for address in [f"1f:{bystander}", "1f:/nowhere", "nonsense", f"1f:{tmp_path}"]:
        subprocess.run(command, env={"PERWATT_REGIONS": address}, check=True)
    assert bystander.read_bytes() == b"\0" * 100_000


def test_nesting_and_work_per_joule(perwatt, new_node):
    new_node().add_rapl().serve()
    run = perwatt("measure", str(BUILD / "example_regions_cpp"))
    regions = by_name(run.result["regions"])
    assert {name: r["parent"] for name, r in regions.items()} == {
        "all": None,
        "generate": "all",
        "sort": "all",
    }
    assert (
        regions["sort"]["work_per_j"] == pytest.approx(1e6 / regions["sort"]["energy_j"])
        and "work per J" in run.err
    )


def test_linpack_marks_its_stages(perwatt):
    regions = by_name(perwatt("measure", PROGRAM, "linpack", "-n", "2500").result["regions"])
    for stage in ["linpack.update_bound", "linpack.panel_bound"]:
        assert regions[stage]["parent"] == "linpack.solve" and regions[stage]["calls"] == 1
