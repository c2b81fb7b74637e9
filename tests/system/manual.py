"""The manual's shell blocks, and the files and programs that they name."""

import gzip
import re
import shlex
import shutil
import sys
from types import SimpleNamespace

from green500_files import log, trace
from harness import BUILD, ROOT, marking
from memsim_files import DEVICE, DRAMSIM2, save_device

PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/**/*.md")])
MATRIX = "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 1\n2 1 2\n"
TRACE = "0x0 READ 0\n0x40 WRITE 5\n"
APP = """
import os
is_online = b"--online" in open(f"/proc/{os.getppid()}/cmdline", "rb").read()
for _ in range(150 if is_online else 1):
    begin(b"step"); sleep(0.06); work(b"step", 1); end(b"step")
"""


def blocks_of(page):
    """Without the lines that build perwatt, which is what runs the tests."""
    blocks = re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.M | re.S)
    return [b for block in blocks if (b := re.sub(r"(?m)^(scripts/|cmake |tar ).*\n", "", block))]


def needs_gpu(block):
    """Setting a GPU takes root, which the user of the Slurm rig does not have."""
    return "gpu-" in block


def needs_slurm(page):
    return bool(re.search(r"\b(srun|sbatch|salloc|SBATCH)\b", "".join(blocks_of(page))))


def lay_out_inputs(folder):
    files = {
        "matrix.mtx": MATRIX,
        "x.mtx": "%%MatrixMarket matrix array real general\n2 1\n1\n2\n",
        "app.trace": TRACE,
        "planets.csv": "mass,x,y,z,vx,vy,vz\n1,0,0,0,0,0,0\n3e-6,1,0,0,0,6.28,0\n",
        "HPL.dat": (ROOT / "examples/HPL.dat").read_text(),
        "DDR3_micron_32M_8B_x8_sg15.ini": DRAMSIM2,
        "system.ini": "NUM_CHANS=1\n",
        "HPL.out": log(),
        "pdu.csv": trace(seconds=range(-60, 2700, 5)),
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    (folder / "other.mtx.gz").write_bytes(gzip.compress(MATRIX.encode()))
    for name in ("app.trace.gz", "mase_art.trc.gz"):
        (folder / name).write_bytes(gzip.compress(TRACE.encode()))


def write_programs(folder, programs):
    folder.mkdir(exist_ok=True)
    for name, script in programs.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)


def prepare(folder, program, libraries):
    """Fills the folder, and its bin with what a site would have. The user needs no other file."""
    lay_out_inputs(folder)
    save_device(SimpleNamespace(folder=folder), DEVICE)
    (folder / "device.ini").rename(folder / "HBM2_8Gb_x128.ini")
    app = shlex.join(marking(APP)).replace(str(BUILD / "lib"), str(libraries))
    write_programs(folder, dict.fromkeys(["app", "old", "new"], "exec " + app))
    shrink = shutil.copy(ROOT / "tests/system/at_small_sizes.py", folder)
    programs = {
        "perwatt": f'exec {sys.executable} -S {shrink} {program} "$@"',
        "sudo": 'exec "$@"',
        "ipmitool": "echo 'Instantaneous power reading: 200 Watts'",
        "site-set-clock": "",
        "site-reset-clock": "",
    }
    write_programs(folder / "bin", programs)
