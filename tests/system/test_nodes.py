"""Many ranks and nodes, and jobs that are killed."""

import json
import os
import shutil
import signal

import pytest
from harness import (
    SIMULATED_TIME,
    TIMEOUT_S,
    WAIT_AT_GATE,
    by_name,
    marking,
    paced,
    wait_until,
    watts,
)

# It runs for long enough to be saved once.
UNTIL_KILLED = ["sh", "-c", "sleep 1.5; exec sleep infinity"]
# Two ranks that sleep on one node may do so together or in turn, so its time would vary.
ON_EVEN_RANKS = ["sh", "-c", '[ $((${OMPI_COMM_WORLD_RANK:-$PMI_RANK} % 2)) = 1 ] || "$@"', "sh"]


def srun(perwatt, words, *command, nodes, tasks=2, absent=(), env=lambda rank: {}):
    """Starts ranks with srun's variables, for more nodes and GPUs than the Slurm rig has."""
    ranks = []
    for rank in set(range(nodes * tasks)) - set(absent):
        slurm = dict(
            JOB_ID=os.getpid(),
            STEP_ID=0,
            PROCID=rank,
            NODEID=rank // tasks,
            STEP_NUM_NODES=nodes,
            STEP_NUM_TASKS=nodes * tasks,
            STEP_TASKS_PER_NODE=f"{tasks}(x{nodes})",
        )
        variables = {f"SLURM_{name}": str(value) for name, value in slurm.items()}
        variables["PERWATT_SYSROOT"] = f"{perwatt.sysroot}{rank // tasks}"
        ranks.append(perwatt.start(words, *command, env=variables | env(rank), save=False))
    return ranks


def finish(perwatt, ranks):
    return "".join(perwatt.finish(rank).err for rank in ranks)


@SIMULATED_TIME
def test_four_ranks_on_two_nodes_count_each_node_once(perwatt, cluster, mpirun):
    nodes = [node.serve() for node in cluster()]
    found = [node.settings() for node in nodes]
    script = 'begin(b"work"); sleep(1); work(b"work", 5); end(b"work")'
    run = perwatt("measure --set cpu-clock=2GHz", *marking(script), prefix=mpirun)
    assert [(node["name"], node["ranks"]) for node in run.result["nodes"]] == [
        ("node0", [0, 1]),
        ("node1", [2, 3]),
    ]
    assert all(watts(node) == pytest.approx(120, rel=1e-3) for node in run.result["nodes"])
    assert run.result["energy_j"] == pytest.approx(
        sum(node["energy_j"] for node in run.result["nodes"])
    )
    assert (
        run.result["energy_covers"] == "2 nodes, each 1 CPU package + DRAM"
        and run.result["energy_complete"]
    )
    assert max(filter(None, run.result["trace"]["power_w"])) == pytest.approx(240, rel=0.01)
    [region] = run.result["regions"]
    assert (region["calls"], region["work"]) == (4, 20) and run.err.count("covers") == 1
    assert [node.settings() for node in nodes] == found
    assert not list(perwatt.folder.parent.glob("*.parts-*"))


def test_the_launchers_variables_and_descriptors_reach_the_application(perwatt, cluster, mpirun):
    for node in cluster():
        node.serve()
    script = (
        'echo ${OMPI_COMM_WORLD_RANK:-$PMI_RANK}; [ -z "$PMI_FD" ] || [ -e /proc/$$/fd/$PMI_FD ]'
    )
    assert sorted(perwatt("measure", "sh", "-c", script, prefix=mpirun).out.split()) == [
        "0",
        "1",
        "2",
        "3",
    ]


@SIMULATED_TIME
def test_a_launcher_serves_measure_and_tune_and_sets_every_node(perwatt, cluster, mpirun):
    nodes = [node.serve() for node in cluster()]
    found = [node.settings() for node in nodes]
    launcher = ["--launcher", " ".join(mpirun)]
    result = perwatt(
        ["measure", "--runs", "2", "--set", "cpu-clock=1GHz", *launcher],
        *ON_EVEN_RANKS,
        "sleep",
        "0.3",
    ).result
    assert len(result["runs"]) == 2 and watts(result) == pytest.approx(170, rel=0.03)
    words = [
        "tune",
        "--over",
        "cpu-clock=1GHz,2GHz",
        "--max-slowdown",
        "none",
        "--confirm",
        "0",
        *launcher,
    ]
    result = perwatt(words, *ON_EVEN_RANKS, *paced(1)).result
    assert result["best"]["setting"] == {"cpu-clock": 2000} and result["baseline"]["as_found"] == [
        "cpu-clock"
    ]
    assert result["energy_covers"].startswith("2 nodes")
    assert [node.settings() for node in nodes] == found
    assert not list(perwatt.folder.parent.glob("*.parts-*"))


@SIMULATED_TIME
def test_a_launchers_own_option_is_a_knob(perwatt):
    words = ["tune", "--over", "f=1,a b", "--launcher", "env F={f}", "--confirm", "0"]
    assert "On node: " in perwatt(words, "printenv", "F", status=1).err
    assert perwatt([*words, "--objective", "time"], "printenv", "F").out == "1\na b\n"


@SIMULATED_TIME
def test_one_sampler_covers_the_gpus_of_all_ranks_until_the_last_ends(perwatt, cluster):
    [node] = cluster(1)
    node.add_nvidia().add_nvidia().add_nvidia().serve()
    ranks = srun(
        perwatt,
        f"measure --json {perwatt.result_file}",
        "sh",
        "-c",
        "sleep 0.$((SLURM_PROCID * 6 + 1))",
        nodes=1,
        env=lambda rank: {"CUDA_VISIBLE_DEVICES": str(2 * rank)},
    )
    finish(perwatt, ranks)
    sensors = by_name(perwatt.result()["sensors"])
    assert [sensors[f"node0/gpu-{i}"]["counted"] for i in range(3)] == [True, False, True]
    assert perwatt.result()["time_s"] >= 0.7


@SIMULATED_TIME
def test_an_outlier_and_a_node_without_a_meter_are_named(perwatt, cluster):
    nodes = cluster(5)
    nodes[2].load = 1.4
    for node in nodes[:4]:
        node.serve()
    text = finish(
        perwatt,
        srun(perwatt, f"measure --json {perwatt.result_file}", "sleep", "1", nodes=5, tasks=1),
    )
    result = perwatt.result()
    assert [node["name"] for node in result["nodes"] if node["outlier"]] == [
        "node2"
    ] and "more than the median" in text
    assert result["energy_covers"].startswith("4 of 5 nodes") and not result["energy_complete"]
    assert "On node4: The total lacks" in text


def test_a_failing_rank_ends_at_once_and_a_missing_node_is_named(perwatt, cluster):
    for node in cluster():
        node.serve()
    script = '[ "$SLURM_PROCID" = 1 ] && exec sleep infinity 3> ../gate; : < ../gate; exit 9'
    first, second = srun(
        perwatt, f"measure --json {perwatt.result_file}", "sh", "-c", script, nodes=2, absent=[2, 3]
    )
    assert first.wait(TIMEOUT_S) == 9
    second.terminate()
    assert second.wait(TIMEOUT_S) == -signal.SIGTERM
    result = perwatt.result()
    assert result["energy_covers"].startswith("1 of 2 nodes") and "ranks 2-3" in " ".join(
        result["warnings"]
    )


def test_ranks_may_measure_one_command_after_another(perwatt, cluster, mpirun):
    for node in cluster():
        node.serve()
    twice = '"$0" measure -- sleep 0.$((${OMPI_COMM_WORLD_RANK:-$PMI_RANK} + 1))'
    twice += '; "$0" measure -- sleep 0.1'
    run = perwatt([], prefix=[*mpirun, "sh", "-c", twice], save=False)
    assert run.err.count("2 nodes, each") == 2


@SIMULATED_TIME
def test_the_parts_of_a_killed_job_merge_later(perwatt, cluster):
    for node in cluster():
        node.serve()
    ranks = srun(perwatt, "measure --set cpu-clock=2GHz --json job.json", *UNTIL_KILLED, nodes=2)

    def parts_with_energy():
        parts = perwatt.folder.glob("job.json.parts-*/node-*")
        return sum(json.loads(part.read_text())["energy_j"] is not None for part in parts)

    wait_until(lambda: parts_with_energy() == 2 and (perwatt.folder / "job.json").exists())
    for rank in ranks:
        os.killpg(rank.pid, signal.SIGKILL)
    assert not json.loads((perwatt.folder / "job.json").read_text())["finished"]
    [parts] = perwatt.folder.glob("job.json.parts-*")
    run = perwatt(f"merge {parts}")
    assert [watts(node) for node in run.result["nodes"]] == pytest.approx([120, 120], rel=0.01)
    assert not run.result["finished"] and "Simulated" in run.out and "had not ended" in run.err
    assert "cpu-clock=2GHz" in run.out and run.result["job"]["id"] == str(os.getpid())
    damaged = next(parts.glob("node-*"))
    damaged.write_text(damaged.read_text()[:500])
    assert damaged.name in perwatt(f"merge {parts}", status=2).err


@SIMULATED_TIME
def test_a_killed_run_leaves_a_readable_result(perwatt, new_node):
    node = new_node().add_rapl().serve()
    process = perwatt.start("measure", *UNTIL_KILLED)
    wait_until(perwatt.result_file.exists)
    os.killpg(process.pid, signal.SIGKILL)
    result = perwatt.result()
    assert not result["finished"] and result["exit_status"] is None and result["trace"]["power_w"]
    assert watts(result) == pytest.approx(node.cpu_watts(), rel=1e-3)


@pytest.mark.parametrize("words", ["tune --over threads", "measure --runs 2"])
def test_several_ranks_do_not_tune_or_repeat(perwatt, words):
    rank = {"PMI_RANK": "1", "PMI_SIZE": "4"}
    assert "--launcher" in perwatt(words, "true", env=rank, status=2).err


@SIMULATED_TIME
def test_the_parts_of_a_failed_command_stay_out_of_the_next_result(perwatt, cluster):
    for node in cluster():
        node.serve()
    late = f": > started; {WAIT_AT_GATE}; sleep 5"
    early = "until [ -e started ]; do sleep 0.1; done"
    script = f"if [ $SLURM_PROCID = 1 ]; then {late}; else {early}; fi; exit 3"
    first, second = srun(perwatt, "measure --json job.json", "sh", "-c", script, nodes=2, tasks=1)
    with perwatt.at_gate():
        assert first.wait() == 3
    assert second.wait() == 3
    finish(perwatt, srun(perwatt, "measure --json job.json", "sleep", "0.1", nodes=2, tasks=1))
    result = json.loads((perwatt.folder / "job.json").read_text())
    assert result["exit_status"] == 0 and result["time_s"] < 0.2 and result["energy_complete"]


def test_the_applications_own_arguments_are_not_the_launchers(perwatt, new_node):
    new_node().add_rapl().serve()
    (perwatt.folder / "in.txt").write_text("a\nb\nc\n")
    command = ["sh", "-c", "sleep 0.1; true mpirun -n 1 --oversubscribe ./app -f in.txt"]
    assert "nodes" not in perwatt("measure", *command).result["energy_covers"]


@SIMULATED_TIME
def test_figures_from_simulated_nodes_say_so_on_a_real_head_node(perwatt, new_node):
    new_node(packages=1).add_rapl().serve()
    real = {"PERWATT_SYSROOT": "", "PERWATT_READ_ONLY": "1"}
    launcher = ["--launcher", f"env PERWATT_SYSROOT={perwatt.sysroot}"]
    tune = "tune --over pause=0.2,0.1 --confirm 0 --csv sweep.csv".split() + launcher

    def says_so(run):
        return "Simulated" in run.err and run.result["machine"]["sysroot"] == str(perwatt.sysroot)

    assert says_so(perwatt(["measure", *launcher], "sleep", "0.1", env=real))
    assert says_so(perwatt(tune, "sleep", "{pause}", env=real))
    earlier = shutil.copy(perwatt.result_file, perwatt.folder)
    assert says_so(perwatt([*tune, "--resume", earlier], "sleep", "{pause}", env=real))
    assert "(simulated)" in (perwatt.folder / "sweep.csv").read_text()
