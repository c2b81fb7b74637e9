"""What a real Slurm does to perwatt, and perwatt to a job. The energy is simulated."""

import time
from datetime import datetime

import pytest
from harness import wait_until, watts
from slurm_cluster import USER, write_script

MEASURE = "perwatt measure --json result.json"
# perwatt finds an srun within a script by looking, so that must outlast any delay of perwatt's.
SEEN_STEP = "sleep 2"
# It blocks the signals and takes them one by one, so that it sees each that is not sent while the
# same one is still pending.
COUNTER = """#!/usr/bin/python3 -S
import os, signal, time
wanted = [signal.SIGUSR1, signal.SIGTERM, signal.SIGRTMIN + 2]
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
name = os.environ["SLURM_JOB_ID"] + "-" + os.environ["SLURM_PROCID"]
# perwatt is ready once it has started its signal sentinel too.
while len(open(f"/proc/{os.getppid()}/task/{os.getppid()}/children").read().split()) < 2:
    time.sleep(0.05)
open("ready-" + name, "w").close()
seen = []
while info := signal.sigtimedwait(wanted, 1.5 if signal.SIGTERM in seen else 500):
    seen.append(info.si_signo)
    open(f"got-{info.si_signo}-{name}", "w").close()
open("seen-" + name, "w").write(" ".join(map(str, seen)))
"""


def signals_seen(slurm):
    slurm.wait_for_jobs()
    return [file.read_text() for file in slurm.work.glob("seen-*")]


def test_200_cancelled_ranks_each_get_one_sigterm(slurm):
    write_script(slurm.work / "count", COUNTER)
    for jobs_so_far in range(1, 6):
        job = slurm.submit("-N2 --exclusive", "srun -n40 --overcommit perwatt measure -- ./count")
        slurm.wait_for_files("ready-*", 40 * jobs_so_far)
        slurm.run(f"scancel {job}")
    assert signals_seen(slurm) == ["15"] * 200


@pytest.mark.parametrize(
    "line, how, ranks",
    [
        ("srun perwatt measure -- ./count", "", 4),
        ("exec perwatt measure -- ./count", "--batch", 1),
        ("exec perwatt measure -- ./count", "--full", 1),
    ],
)
def test_a_warning_signal_reaches_the_program_once(slurm, line, how, ranks):
    write_script(slurm.work / "count", COUNTER)
    job = slurm.submit("-N2 -n4", line)
    slurm.wait_for_files("ready-*", ranks)
    for number in (10, 36):
        slurm.run(f"scancel {how} --signal {number} {job}")
        slurm.wait_for_files(f"got-{number}-*", ranks)
    slurm.run(f"scancel {job}")
    assert signals_seen(slurm) == ["10 36 15"] * ranks


@pytest.mark.parametrize("command", ["srun sleep 0.3", "./script"])
def test_the_login_host_is_neither_metered_nor_tuned(slurm, command):
    write_script(slurm.work / "script", f"sleep 0.1; srun {SEEN_STEP}")
    for allocation in ("salloc -w n1", ""):
        output = slurm.run(f"{allocation} {MEASURE} -- {command}")
        assert slurm.result()["energy_j"] is None and not slurm.result()["sensors"]
        assert "not on login" in output and "--launcher" in output
    for words in ("tune --over cpu-clock", "tune --over threads", "measure --set cpu-clock=2GHz"):
        assert "--launcher" in slurm.run(f"salloc -w n1 perwatt {words} -- {command}", status=2)
    words = "tune --over threads --objective time --confirm 0 --check true"
    slurm.run(f"salloc -w n1 perwatt {words} -- {command}")


def test_a_script_that_launches_on_two_nodes_gets_no_verdict_from_one(slurm):
    write_script(slurm.work / "script", f"srun {SEEN_STEP}")
    lines = f"{MEASURE} -- ./script; perwatt tune --over cpu-clock --json tuning.json -- ./script"
    assert "--launcher" in slurm.batch("-N2 --exclusive", lines, status=1)
    assert slurm.result()["energy_covers"].startswith("1 of 2 nodes")
    assert not slurm.result()["energy_complete"] and slurm.result("tuning.json")["best"] is None


def test_a_step_on_another_node_is_not_billed_to_this_one(slurm):
    lines = [
        f"perwatt measure --json {node}.json -- srun -N1 -n1 --job-name x -w {node} sleep 0.3"
        for node in ("n1", "n2")
    ]
    write_script(slurm.work / "script", f"sleep 0.3; srun -N1 -n1 -w n2 {SEEN_STEP}")
    others = {
        "any": "srun -N1 -n1 sleep 0.3",
        "both": "./script",
        "filled": "mpirun -n 2 sleep 0.3",
    }
    lines += [f"perwatt measure --json {name}.json -- {line}" for name, line in others.items()]
    slurm.batch("-N2 -n4 --exclusive", "\n".join(lines))
    assert (
        slurm.result("n1.json")["energy_complete"]
        and slurm.result("filled.json")["energy_complete"]
    )
    assert slurm.result("n2.json")["energy_j"] is None is slurm.result("any.json")["energy_j"]
    both = slurm.result("both.json")
    assert both["energy_covers"].startswith("1 of 2 nodes") and not both["energy_complete"]


def test_a_script_that_is_submitted_from_a_step_is_no_rank(slurm):
    write_script(slurm.work / "inner", f"{MEASURE} --runs 2 -- sleep 0.2")
    slurm.run("srun -N2 -n4 sh -c '[ $SLURM_PROCID != 0 ] || sbatch -N1 -n1 inner'")
    slurm.wait_for_jobs()
    assert len(slurm.result()["runs"]) == 2 and slurm.result()["energy_complete"]


@pytest.mark.parametrize("binding", ["cores", "none"])
def test_the_clock_of_an_srun_within_the_command_is_checked(slurm, binding):
    line = f"{MEASURE} -- srun --cpu-bind={binding} --cpu-freq=1500000 sleep 3"
    assert ("never seen" in slurm.batch("-N1 -n2", line)) == (binding == "none")


def test_the_allocation_and_not_the_binding_says_what_is_the_jobs(slurm):
    slurm.run(f"srun -N2 -n2 -c1 --exclusive {MEASURE} --set cpu-cap=100W -- sleep 0.3")
    assert slurm.result()["energy_covers"] == "2 nodes, each 1 CPU package + DRAM"
    slurm.run(f"srun -N2 -n3 {MEASURE} -- sleep 0.3")
    assert slurm.result()["energy_covers"] == (
        "2 nodes: on 1, 1 CPU package + DRAM; on 1, 1 CPU package + DRAM, shared with other jobs"
    )
    assert "--whole-node" in slurm.run(f"srun -n1 {MEASURE} --set cpu-cap=100W -- true", status=1)


def test_steps_side_by_side_set_their_own_cpus_and_know_of_each_other(slurm):
    wait = (
        "touch here-$SLURM_STEP_ID; until [ -e here-0 -a -e here-1 ]; do sleep 0.1; done; sleep 1"
    )
    write_script(slurm.work / "app", wait)
    step = "srun -n1 --exact perwatt measure --set cpu-clock=2GHz --json $i.json -- ./app"
    slurm.batch("-N1 -n2 --exclusive", f"for i in 0 1; do {step} & done; wait")
    assert any("Other steps" in " ".join(slurm.result(f"{i}.json")["warnings"]) for i in (0, 1))
    assert [slurm.result(f"{i}.json")["exit_status"] for i in (0, 1)] == [0, 0]


def test_a_heterogeneous_job_has_one_total(slurm):
    slurm.run(f"srun -n2 {MEASURE} -- sleep 0.3 : -n1 {MEASURE} -- sleep 0.3")
    assert len(slurm.result()["nodes"]) == 2 and slurm.result()["energy_complete"]


def test_the_size_of_a_launch_is_read_from_the_file_of_pals(slurm):
    """Slurm's plugin for Cray's MPI writes that file as PALS does."""
    without_slurm = "unset ${!SLURM_STEP*} SLURM_PROCID PMI_SIZE PMI_RANK"
    write_script(slurm.work / "rank", f"{without_slurm}; exec {MEASURE} -- sleep 0.5")
    slurm.run("srun -N2 -n4 --mpi=cray_shasta ./rank")
    assert [node["ranks"] for node in slurm.result()["nodes"]] == [[0, 1], [2, 3]]
    assert slurm.result()["energy_complete"]


def test_a_job_without_its_environment_keeps_every_node(slurm):
    line = f"srun {slurm.prefix}/bin/perwatt measure -- /bin/sleep 0.3"
    conf = f"export SLURM_CONF={slurm.folder}/slurm.conf"
    assert "2 nodes, each" in slurm.batch("-N2 --export=NONE", f"{conf}; unset HOME; {line}")
    assert "2 nodes, each" in slurm.run(f"HOME=/nonexistent {line.replace(' ', ' -N2 ', 1)}")
    output = slurm.run(f"XDG_STATE_HOME=/proc/none {line.replace(' ', ' -N2 ', 1)}")
    assert "1 of 2 nodes" in output and "no folder" in output and "--json" in output


def test_a_requeued_job_keeps_both_results(slurm):
    line = "sh -c 'touch ready$SLURM_RESTART_COUNT; sleep $((SLURM_RESTART_COUNT ? 1 : 600))'"
    job = slurm.submit("-N2 --account=physics", f"srun {MEASURE} --html r.html -- {line}")
    slurm.wait_for_files("result.json")
    slurm.run(f"scontrol requeue {job}")
    wait_until(lambda: slurm.run(f"squeue -h -j {job} -o %t") == "PD\n")
    # Slurm refuses a launch in the same second in which it revoked the job's credential.
    time.sleep(2)
    slurm.run(f"scontrol update job={job} starttime=now")
    slurm.wait_for_jobs()
    first, second = slurm.result(f"result.{job}-before-restart1.json"), slurm.result()
    assert (first["job"]["restarts"], second["job"]["restarts"]) == (0, 1)
    assert first["energy_j"] > 0 and second["exit_status"] == 0
    started = slurm.run(f"SLURM_TIME_FORMAT=%s squeue -h -t all -j {job} -o %S")
    assert datetime.fromisoformat(second["job"]["started"]).timestamp() == int(started)
    assert [second["job"][key] for key in ("id", "user", "account")] == [job, USER, "physics"]


def test_a_suspended_job_says_so(slurm):
    job = slurm.submit("-N2", f"srun {MEASURE} -- sh -c 'until [ -e go ]; do sleep 0.1; done'")
    slurm.wait_for_files("result.json")
    slurm.run(f"scontrol suspend {job}", as_root=True)
    # Slurm sends SIGTSTP, and SIGSTOP two seconds later.
    wait_until(lambda: slurm.run("ps -C perwatt -o state=").split() == ["T", "T"])
    time.sleep(2)
    slurm.run(f"scontrol resume {job}", as_root=True)
    (slurm.work / "go").touch()
    slurm.wait_for_jobs()
    assert slurm.result()["runs"][0]["suspended_s"] > 1 and "suspended" in slurm.output(job)


def test_tune_starts_no_trial_that_would_outlast_the_job(slurm):
    words = "--over n=1,2 --objective time --json result.json"
    script = f"perwatt tune {words} -- sh -c 'sleep 29; : {{n}}'"
    output = slurm.batch("--time=1", script, status=1)
    assert "would outlast" in output and "--resume" in output and slurm.result()["trials"]


@pytest.mark.parametrize("binding", ["cores", "none"])
def test_a_clock_that_slurm_ignores_is_a_failure_with_its_cause(slurm, binding):
    launcher = f"srun --cpu-bind={binding} --cpu-freq={{f}}"
    words = f"--over f=3000000,1500000 --launcher '{launcher}' --confirm 0 --max-slowdown none"
    script = f"perwatt tune {words} --json result.json -- sleep 2; true"
    output = slurm.batch("-N2 -n4", script)
    slow = slurm.result()["trials"][1]
    if binding == "cores":
        assert slow["failure"] is None
        assert slow["achieved_clocks_mhz"]["cpu-clock"] == pytest.approx(1500, rel=0.03)
        assert 2 * 2 * 96.8 < slow["energy_j"] == pytest.approx(slurm.metered_joules())
    else:
        assert "Slurm ignored --cpu-freq=1500000" in slow["failure"] and "3GHz" in slow["failure"]
        assert "No detectable gain" not in output


def test_workloads_name_what_srun_lacks(slurm):
    linpack = "perwatt linpack -n 300"
    assert "--mpi=pmix" in slurm.run(f"srun -N2 {linpack}", status=None)
    output = slurm.run(f"srun --mpi=pmix -N2 -n2 -c1 --exclusive {linpack}")
    assert "--cpus-per-task=2" in output
    assert "Warning: The ranks" not in slurm.run(f"srun --mpi=pmix -N2 -n2 -c2 {linpack}")


def test_slurms_energy_counter_is_a_sensor_too(slurm):
    """Without a sysroot, perwatt reads the files that Slurm's pm_counters plugin reads."""
    slurm.run(f"srun -N1 --exclusive env -u PERWATT_SYSROOT {MEASURE} -- sleep 3")
    assert [sensor["source"] for sensor in slurm.result()["sensors"]] == ["cray"]
    assert watts(slurm.result()) > 0.99 * 215
    assert any(slurm.result()["energy_j"] in log.joules() for log in slurm.cray_logs.values())
