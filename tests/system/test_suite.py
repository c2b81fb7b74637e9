import json
import signal
from pathlib import Path

import pytest
from harness import OPEN_MPI, wait_until

WORKLOADS = ["linpack", "fft", "spmv", "nbody"]


def test_runs_every_workload_on_every_device_and_writes_both_files(perwatt, new_node):
    node = new_node().add_rapl().serve()
    perwatt.add_emulated_gpu()
    run = perwatt("suite --small", save=False)
    page, file = sorted(perwatt.folder.iterdir())
    suite = json.loads(file.read_text())
    assert page.name in run.out and "Roofline" in page.read_text() and "Simulated" in run.out
    assert [(r["backend"], r["workload"]) for r in suite["results"]] == [
        (backend, workload) for backend in ("cpu", "cuda") for workload in WORKLOADS
    ]
    assert all(r["verified"] and r["flops_per_byte"] > 0 for r in suite["results"])
    assert all(d["fma_peak_gflops"] > 0 < d["memory_bandwidth_gb_s"] for d in suite["devices"])
    linpack = suite["results"][0]
    assert linpack["gflops"] / linpack["gflops_per_w"] == pytest.approx(node.cpu_watts(), rel=0.3)
    assert suite["nodes"][0]["idle_power_w"] == pytest.approx(node.cpu_watts(), rel=0.2)


def test_a_failed_workload_loses_no_other(perwatt):
    perwatt.add_modules("emulated/cuda/lib/*-limits-*", "emulated/cuda/lib/*-spmv-*")
    run = perwatt("suite --small --backend cuda", status=1)
    assert [r["verified"] for r in run.result["results"]] == [False, False, True, False]
    failed = run.result["results"][1]
    assert failed["gflops"] is None and "cannot run here" in failed["failure"]
    assert run.out.count("not measured") == 1 and run.result["nodes"][0]["idle_power_w"] is None
    assert perwatt.result_file.with_suffix(".html").exists()


def test_names_a_hungry_node(perwatt, cluster):
    nodes = cluster(3)
    nodes[1].load = 2
    for node in nodes:
        node.serve()
    on_nodes = ["sh", "-c", 'PERWATT_SYSROOT=$PERWATT_SYSROOT$OMPI_COMM_WORLD_RANK exec "$@"', "-"]
    ranks = [*OPEN_MPI, "-n", "3"]
    run = perwatt("suite --small", prefix=ranks + on_nodes, env={"OMP_NUM_THREADS": "1"})
    hungry = [n["name"] for n in run.result["nodes"] if "At rest it draws" in str(n["findings"])]
    assert hungry == ["node1"] and "node1" in run.result["conclusion"]
    assert len(run.result["results"]) == 12 and "sizes are tiny" in run.out
    assert "one rank on each node" in perwatt("suite --small", prefix=ranks, status=2).err


def test_recommends_a_default_and_puts_the_clock_back(perwatt, mounted_node):
    node = mounted_node(packages=1).add_rapl().serve()
    before = node.settings()
    words = "suite --small --over cpu-clock=1GHz --max-slowdown none --settle 0 --confirm 2"
    suite = perwatt(words).result
    baseline, low = suite["sweep"]
    # The real CPUs keep their speed, and the fake ones fall from 215 W to 85.
    for run in low["workloads"]:
        assert run["energy_j"] / run["time_s"] == pytest.approx(85, rel=0.3)
    assert not low["steady"] and low["energy_ratio"] < baseline["energy_ratio"] == 1
    is_confirmed = suite["confirmed_energy_interval"][1] < 1
    assert is_confirmed == (suite["outcome"] == "confirmed_gain")
    assert suite["recommended"] == (low if is_confirmed else baseline)["setting"]
    assert node.settings() == before and not node.journals()


def test_an_interruption_keeps_the_scores_and_restores_the_clock(perwatt, mounted_node):
    node = mounted_node(packages=1).add_rapl()
    node.tree.add("class/hwmon/hwmon0", {"name": "coretemp", "temp1_input": 60000})
    node.serve()
    before = node.settings()
    perwatt.add_emulated_gpu()
    process = perwatt.start("suite --small --over cpu-clock=1GHz --settle 0.2")
    wait_until(lambda: node.settings() != before, seconds=90)
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    process.send_signal(signal.SIGTERM)
    suite = perwatt.finish(process, status=-signal.SIGTERM).result
    assert not suite["finished"] and suite["recommended"] is None and len(suite["results"]) == 8
    assert [run["backend"] for run in suite["sweep"][0]["workloads"]] == ["cpu", "cuda"] * 4
    assert suite["sweep"][0]["steady"] and node.settings() == before
    wait_until(lambda: not any(Path("/proc", child, "exe").exists() for child in children))


def test_a_default_needs_a_meter(perwatt):
    assert "Energy is not measured" in perwatt("suite --over threads", status=1).err
