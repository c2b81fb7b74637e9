"""Runs each page of the manual that uses Slurm, as an ordinary user and at small sizes."""

import re
import shutil

import pytest
from harness import ROOT, wait_until
from manual import PAGES, blocks_of, needs_gpu, needs_slurm, prepare

STRICT = "set -euxo pipefail\n"


def within_cluster(script):
    """Asks for no more than two nodes of two CPUs."""
    return re.sub(
        r"(--nodes|--ntasks-per-node)=(\d+)", lambda m: f"{m[1]}={min(int(m[2]), 2)}", script
    )


def leave_parts_of_a_killed_job(slurm):
    job = slurm.submit("-N2", "srun perwatt measure --json job.json -- sleep 600")
    slurm.wait_for_files("job.json.parts-*/node-*", 2)
    (parts,) = slurm.work.glob("job.json.parts-*")
    shutil.copytree(parts, slurm.work / "killed", ignore=shutil.ignore_patterns(".*"))
    slurm.run(f"scancel {job}")
    slurm.wait_for_jobs()
    shutil.rmtree(parts, ignore_errors=True)
    (slurm.work / "killed").rename(parts)


@pytest.mark.parametrize("page", filter(needs_slurm, PAGES), ids=lambda page: page.stem)
def test_the_commands_of_a_page_work(slurm, page):
    program = slurm.prefix / "bin/perwatt"
    [library] = slurm.prefix.glob("lib*/**/libperwatt_regions.so")
    prepare(slurm.work, program, library.parent)
    slurm.run(f"chown -R --reference=. {slurm.work}", as_root=True)
    for block in blocks_of(page):
        # The link to xhpl must lead to the program itself.
        block = within_cluster(block).replace("$(command -v perwatt)", str(program))
        if "merge" in block:
            leave_parts_of_a_killed_job(slurm)
        if "restore --stale" in block or needs_gpu(block):
            continue  # The next test runs the epilog, and test_docs.py what sets a GPU.
        if "#SBATCH" in block:
            slurm.batch("", re.sub(r"(?m)^(?=[^#])", STRICT, block, count=1))
        else:
            any_ranks = {"OMPI_MCA_rmaps_base_oversubscribe": 1}
            slurm.batch("--nodes=2 --exclusive", STRICT + block, env=any_ranks)
    slurm.run("srun -N2 perwatt restore")


def test_the_manuals_epilog_restores_the_node_of_a_killed_job(slurm):
    [epilog] = blocks_of(ROOT / "docs/administration.md")
    slurm.set_epilog(re.sub(r"(?<!\S)/\S*/bin/perwatt", f"{slurm.prefix}/bin/perwatt", epilog))
    found = slurm.settings()
    # This program outlasts Slurm's patience, and SIGKILL then takes perwatt and its watchdog too.
    stubborn = "sh -c 'trap \"\" TERM; touch ready-$$; exec sleep 600'"
    job = slurm.submit(
        "-N2 --exclusive", f"srun perwatt measure --set cpu-clock=2GHz -- {stubborn}"
    )
    slurm.wait_for_files("ready-*", 2)
    assert slurm.settings() != found
    slurm.run(f"scancel {job}")
    slurm.wait_for_jobs()
    wait_until(lambda: slurm.run("sinfo --noheader --format %D/%t") == "2/idle\n")
    assert slurm.settings() == found
