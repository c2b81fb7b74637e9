"""Runs the manual's shell blocks on a fake node, page by page and in order.

The pages that use Slurm run on the real one of tests/rigs.
"""

import os
import re
import shutil

import pytest
from harness import BUILD, PROGRAM, ROOT
from manual import PAGES, blocks_of, needs_gpu, needs_slurm, prepare

ANY_RANKS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
}


def script_of(page):
    return "".join(filter(needs_gpu if needs_slurm(page) else None, blocks_of(page)))


def leave_what_earlier_jobs_would(perwatt, script):
    if "node*/suite.json" in script:
        (perwatt.folder / "node1").mkdir()
        shutil.copy(
            ROOT / "tests/fixtures/format1/suite-over.json", perwatt.folder / "node1/suite.json"
        )
        shutil.copy(ROOT / "tests/fixtures/format1/tune.json", perwatt.folder / "tuning.json")


@pytest.mark.parametrize("page", filter(script_of, PAGES), ids=lambda page: page.stem)
def test_the_commands_of_a_page_work(perwatt, mounted_node, page):
    script = script_of(page).replace("/usr/bin/perwatt", PROGRAM)
    node = mounted_node(packages=1).add_rapl().add_cpu_knobs()
    (node.add_nvidia() if "gpu-" in script else node).serve()
    prepare(perwatt.folder, PROGRAM, BUILD / "lib")
    leave_what_earlier_jobs_would(perwatt, script)
    perwatt.program = "bash"
    variables = ANY_RANKS | {"PATH": f"{perwatt.folder}/bin:{os.environ['PATH']}"}
    perwatt(["-euxo", "pipefail", "-c", script], env=variables, save=False)


def test_links_lead_to_files_and_headings():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
                assert anchor in [
                    re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings
                ], anchor
