"""Debian's LAMMPS, unmodified, on both nodes of a real Slurm. The energy is simulated."""

import re
import shlex
from itertools import product
from pathlib import Path

import pytest
from harness import wait_until
from slurm_cluster import write_script

MELT = Path("/usr/share/lammps/examples/melt/in.melt")
NODES = "--nodes=2 --ntasks-per-node=2"
# Each rank reads its node's counter on both sides of LAMMPS, without perwatt's help.
APP = """
read -r before _ <$PERWATT_SYSROOT/sys/slurm/pm_counters/energy
lmp -in in.melt -log none -var seconds $1 || exit
read -r after _ <$PERWATT_SYSROOT/sys/slurm/pm_counters/energy
echo $before $after >>counters-${PERWATT_SYSROOT##*/}
"""
INSIDE = "perwatt measure --json result.json -- ./app 1"
OUTSIDE = "perwatt measure --json result.json --launcher {} -- ./app 1"
SRUN = "srun --mpi=pmix"


@pytest.fixture
def lammps(slurm):
    """It runs for as many seconds as ./app is given."""
    run = "timer timeout ${seconds} every 10\nrun 10000000"
    (slurm.work / "in.melt").write_text(re.sub(r"(?m)^run.*", lambda _: run, MELT.read_text()))
    write_script(slurm.work / "app", APP)
    return slurm


def counted_joules(slurm):
    total = 0
    for file in slurm.work.glob("counters-*"):
        readings = [int(word) for word in file.read_text().split()]
        total += max(readings) - min(readings)
    return total


def check_total(slurm, output):
    result = slurm.result()
    assert "with 4 MPI tasks" in output or "on 4 procs" in output
    assert [(node["name"], len(node["ranks"])) for node in result["nodes"]] == [
        ("n1", 2),
        ("n2", 2),
    ]
    assert result["energy_covers"] == "2 nodes, each 1 CPU package + DRAM"
    assert result["energy_complete"] and not result["warnings"]
    # perwatt's readings enclose those of the ranks, which are whole joules on each of two nodes.
    assert result["energy_j"] == pytest.approx(slurm.metered_joules())
    assert result["energy_j"] > counted_joules(slurm) - 2 > 400
    assert not list(slurm.work.glob("*.parts-*"))


@pytest.mark.parametrize(
    "line",
    [f"{SRUN} {INSIDE}", f"mpirun {INSIDE}", OUTSIDE.format(f"'{SRUN}'"), OUTSIDE.format("mpirun")],
    ids=["srun", "mpirun", "launcher srun", "launcher mpirun"],
)
@pytest.mark.parametrize("start", ["sbatch", "salloc"])
def test_from_a_batch_script_and_from_the_login_host(lammps, start, line):
    if start == "sbatch":
        check_total(lammps, lammps.batch(NODES, line))
    else:
        check_total(lammps, lammps.run(f"salloc {NODES} {line}"))


def test_under_an_srun_that_asks_for_its_own_nodes(lammps):
    check_total(lammps, lammps.run(f"{SRUN} {NODES} {INSIDE}"))


@pytest.mark.parametrize(
    "shell, line",
    [
        (f"salloc {NODES}", f"{SRUN} {INSIDE}"),
        (f"salloc {NODES}", f"mpirun {INSIDE}"),
        (f"srun {NODES} --pty bash", f"{SRUN} --overlap {INSIDE}"),
        (f"srun {NODES} --pty bash", OUTSIDE.format(f"'{SRUN} --overlap'")),
    ],
)
def test_from_an_interactive_shell_on_a_node(lammps, shell, line):
    alone = "perwatt measure --json alone.json -- sleep 0.2"
    on_terminal = f"script --quiet --return --command {shlex.quote(shell)} /dev/null"
    check_total(lammps, lammps.type_into(on_terminal, f"{alone}; {line} </dev/null; exit"))
    assert lammps.result("alone.json")["nodes"] == []


def test_a_longer_run_agrees_with_sacct(lammps):
    """It has one task, since under load Slurm can leave a node out of the sum of a larger step."""
    step = f"{SRUN} perwatt measure --json result.json -- sh -c './app 1 && sleep 40'"
    lammps.batch("-N1 -n1 --exclusive", f"date +%s.%N >times; {step} && date +%s.%N >>times")
    result = lammps.result()
    ask = f"sacct --noheader --parsable2 -j {result['job']['id']}.0 -o state,consumedenergyraw"
    wait_until(lambda: lammps.run(ask).startswith("COMPLETED"))
    slurms = int(lammps.run(ask).split("|")[1].strip() or 0)
    if slurms == 0:
        pytest.skip("not here: Slurm has recorded no energy for the step")
    # Slurm also meters the start and the end of the step, with readings of up to a second ago,
    # or two if its poll is delayed.
    start, end = map(float, (lammps.work / "times").read_text().split())
    uncertain_s = end - start - result["time_s"] + 2.5
    assert result["energy_j"] == pytest.approx(slurms, abs=215 * uncertain_s)


def test_the_clock_is_tuned_on_both_nodes_through_the_launcher(lammps):
    words = "--over cpu-clock=1GHz --check true --max-slowdown none --json result.json"
    lammps.batch(NODES, f"perwatt tune {words} --launcher '{SRUN}' -- ./app 1")
    result = lammps.result()
    assert result["outcome"] == "confirmed_gain" and result["energy_covers"].startswith("2 nodes")
    assert result["best"]["setting"] == {"cpu-clock": 1000}
    for trial in result["trials"]:
        clock = trial["setting"]["cpu-clock"]
        assert trial["achieved_clocks_mhz"]["cpu-clock"] == pytest.approx(clock)
        on_each_node = [lammps.rapl_logs[name].joules() for name in ("n1", "n2")]
        assert pytest.approx(trial["energy_j"]) in map(sum, product(*on_each_node))
