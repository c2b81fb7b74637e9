"""What is the job's, for launchers and sites that the Slurm rig does not have.

The variables are set by hand, as each system's documentation or source gives them.
"""

import os

import pytest
from harness import OPEN_MPI, REAL_TIME, SIMULATED_TIME, counted

pytestmark = SIMULATED_TIME

ONE_CPU = ["taskset", "--cpu-list", "0"]


def slurm_job(cpus, **more):
    variables = dict(JOB_ID="x", JOB_NODELIST="a,node", JOB_CPUS_PER_NODE=f"64,{cpus}") | more
    return {f"SLURM_{name}": value for name, value in variables.items()}


def write_files(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def launch(perwatt, cluster, variables_of):
    """Four ranks on two nodes."""
    for node in cluster():
        node.serve()
    ranks = []
    for rank in range(4):
        variables = {name: str(value) for name, value in variables_of(rank).items()}
        variables["PERWATT_SYSROOT"] = f"{perwatt.sysroot}{rank // 2}"
        words = f"measure --set cpu-clock=2GHz --json {perwatt.result_file}"
        ranks.append(perwatt.start(words, "sleep", "0.1", env=variables, save=False))
    for rank in ranks:
        perwatt.finish(rank)
    assert [node["ranks"] for node in perwatt.result()["nodes"]] == [[0, 1], [2, 3]]
    assert perwatt.result()["energy_complete"]
    return perwatt.result()


def test_pals_without_a_size_takes_the_nodes_of_the_pbs_job(perwatt, cluster):
    (perwatt.folder / "nodes").write_text("node0.site\nnode0.site\nnode1.site\n")
    common = dict(PBS_JOBID="7.pbs", PBS_NODEFILE="nodes", PALS_APID=os.getpid(), PALS_LOCAL_SIZE=2)
    job = launch(perwatt, cluster, lambda rank: common | {"PALS_RANKID": rank})["job"]
    assert (job["scheduler"], job["id"]) == ("pbs", "7.pbs")


@REAL_TIME
def test_flux_within_a_slurm_step_has_its_own_ranks(perwatt, cluster):
    def variables_of(rank):
        flux = dict(FLUX_JOB_ID=f"ƒ{os.getpid()}", FLUX_JOB_SIZE=4, FLUX_JOB_NNODES=2)
        flux |= dict(FLUX_TASK_RANK=rank, PMI_RANK=rank, PMI_SIZE=4)
        return flux | dict(SLURM_JOB_ID=9, SLURM_PROCID=rank // 2, SLURM_STEP_NUM_TASKS=2)

    assert launch(perwatt, cluster, variables_of)["job"]["scheduler"] == "flux"


def jobs_cpus(perwatt, variables, prefix=ONE_CPU):
    result = perwatt("measure", "sleep", "0.1", prefix=prefix, env=variables).result
    assert ("shared" in result["energy_covers"]) == (result["machine"]["job_cpus"] in ("0", "0-2"))
    return result["machine"]["job_cpus"]


@pytest.mark.parametrize(
    "line, folder, file",
    [
        ("0::/slurmstepd.scope", "slurmstepd.scope", "cpuset.cpus.effective"),
        ("3:cpuset:/slurm/uid_1", "cpuset/slurm/uid_1", "cpuset.effective_cpus"),
    ],
)
def test_the_jobs_cgroup_has_its_cpus_and_shows_reserved_ones(
    perwatt, new_node, line, folder, file
):
    node = new_node(packages=3).add_rapl()
    node.tree.add(f"fs/cgroup/{folder}/job_5", {file: "0-2", f"step_0/task_0/{file}": "0"})
    reserved = ["0-5"]
    system = "fs/cgroup/" + folder.removesuffix("/uid_1") + "/system"
    node.tree.add(system, {file: lambda: reserved[0]})
    node.serve()
    write_files(node.root, {"proc/self/cgroup": f"{line}/job_5/step_0/task_0\n"})
    assert jobs_cpus(perwatt, {}) == "0-2"
    reserved[0] = "3-5"
    assert jobs_cpus(perwatt, {}) == "0-5"


def test_slurm_is_asked_whether_the_other_cpus_are_reserved(perwatt, new_node):
    new_node(packages=4).add_rapl().serve()
    answer = "#!/bin/sh\necho NodeName=$4 CPUAlloc=7 CPUEfctv=$ALLOCATABLE CPUTot=8\n"
    write_files(perwatt.folder, {"scontrol": answer})
    (perwatt.folder / "scontrol").chmod(0o755)
    job = slurm_job(7) | {"PATH": f"{perwatt.folder}:{os.environ['PATH']}"}
    assert jobs_cpus(perwatt, job | {"ALLOCATABLE": "7"}) == "0-7"
    assert jobs_cpus(perwatt, job | {"ALLOCATABLE": "8"}) == "0"


def test_the_other_thread_of_a_jobs_core_is_the_jobs_too(perwatt, new_node):
    node = new_node().add_rapl()
    for cpu in range(4):
        siblings = {"thread_siblings_list": f"{cpu // 2 * 2}-{cpu // 2 * 2 + 1}"}
        node.tree.add(f"devices/system/cpu/cpu{cpu}/topology", siblings)
    node.serve()
    assert jobs_cpus(perwatt, slurm_job(1)) == "0-1" and jobs_cpus(perwatt, {}) == "0"


def test_a_job_that_is_not_bound_does_not_own_a_shared_node(perwatt, new_node):
    node = new_node().add_rapl().serve()
    assert "shared" in perwatt("measure", "sleep", "0.1", env=slurm_job(1)).result["energy_covers"]
    run = perwatt("measure --set cpu-clock=2GHz", "true", env=slurm_job(1), status=1)
    assert "--whole-node" in run.err and not node.tree.write_log


def test_half_of_a_node_with_two_threads_a_core_is_not_all_of_it(perwatt, new_node):
    node = new_node(packages=4).add_rapl()
    for cpu in range(8):
        siblings = {"thread_siblings_list": f"{cpu // 2 * 2}-{cpu // 2 * 2 + 1}"}
        node.tree.add(f"devices/system/cpu/cpu{cpu}/topology", siblings)
    node.serve()
    perwatt("measure --set cpu-clock=2GHz", "true", env=slurm_job(4), status=1)
    assert not node.tree.write_log


@pytest.mark.parametrize("slots, cpus", [(1, "0"), (2, "0-1")])
def test_mpirun_has_no_more_cpus_than_the_slots_of_an_lsf_job(perwatt, new_node, slots, cpus):
    new_node().add_rapl().serve()
    (perwatt.folder / "hosts").write_text("node-ib\n" * slots)
    job = {"LSB_JOBID": "3", "LSB_DJOB_HOSTFILE": "hosts"}
    launcher = ["taskset", "--cpu-list", "0,1", *OPEN_MPI, "-n", "1", *ONE_CPU]
    assert jobs_cpus(perwatt, job, prefix=launcher) == cpus


def test_a_flux_launch_is_not_taken_for_work_on_this_host(perwatt, new_node):
    new_node().add_rapl().serve()
    run = perwatt("measure --set cpu-clock=2GHz", "flux", "run", "-N2", "app", status=2)
    assert "--launcher" in run.err


def test_the_gpus_are_those_of_the_allocation(perwatt, new_node):
    new_node().add_rapl().add_nvidia().add_nvidia().serve()
    job = slurm_job(1, JOB_GPUS="1")
    result = perwatt("measure", "sleep", "0.3", prefix=ONE_CPU, env=job).result
    assert {name for name in counted(result) if "gpu" in name} == {"gpu-1"}
    run = perwatt("measure --set gpu-cap=200W", "true", prefix=ONE_CPU, env=slurm_job(1), status=1)
    assert "--whole-node" in run.err


def test_outside_a_job_a_result_has_the_user_and_the_start(perwatt):
    result = perwatt("doctor").result
    assert result["job"]["id"] is None and result["job"]["user"]
    assert result["job"]["started"] <= result["written"]


def test_tune_says_when_the_end_of_the_job_is_unknown(perwatt):
    words = "tune --over n=1,2 --objective time --confirm 0"
    assert "--time-limit" in perwatt(words, "echo", "{n}", env={"PBS_JOBID": "1"}).err
