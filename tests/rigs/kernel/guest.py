"""A running kernel, in which tests run shell scripts as root."""

import select
import shutil
import subprocess
from pathlib import Path

from rigs.kernel.debian import build_module, fetch_kernel, output_of

HERE = Path(__file__).parent
# The kernel's RAPL driver must know the model, and perwatt must take the machine for a real one.
QEMU = """qemu-system-x86_64 -accel tcg,thread=single -machine q35 -cpu Skylake-Client,-hypervisor
    -smp 4,sockets=1,cores=4,threads=1 -m 1024 -nic none -display none -monitor none -no-reboot"""
# On a busy host the timer seems dead to the check at boot, which then panics.
BOOT_OPTIONS = "console=ttyS0 quiet panic=-1 mitigations=off tsc=reliable no_timer_check"
PRELUDE = (HERE / "prelude.sh").read_text()
TIMEOUT_S = 500


def make_initrd(kernel, folder):
    tree = folder / "initrd"
    shutil.copytree(kernel / "modules", tree / "modules")
    (tree / "bin").mkdir()
    shutil.copy("/bin/busybox", tree / "bin")
    shutil.copy(HERE / "init", tree)
    names = "\n".join(str(path.relative_to(tree)) for path in sorted(tree.rglob("*")))
    archive = folder / "initrd.cpio"
    output_of("cpio", "-o", "-H", "newc", "-R", "0:0", "-O", archive, input=names, cwd=tree)
    return archive


class Guest:
    """`share` is the guest's /run/share. It has no network, and can write nowhere else."""

    def __init__(self, series, folder):
        self.series = series
        self.share = folder / "share"
        self.share.mkdir()
        self.console = folder / "console.log"
        self.scripts = 0
        kernel = fetch_kernel(series)
        shutil.copy(build_module(kernel, folder / "module"), self.share)
        export = "local,security_model=none,multidevs=remap"
        self.qemu = subprocess.Popen(
            [
                *QEMU.split(),
                *["-kernel", kernel / "vmlinuz", "-initrd", make_initrd(kernel, folder)],
                *["-append", BOOT_OPTIONS],
                *["-serial", f"file:{self.console}", "-serial", "stdio"],
                *["-virtfs", f"{export},path=/,mount_tag=host,readonly=on"],
                *["-virtfs", f"{export},path={self.share},mount_tag=share"],
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
        )

    def await_status(self):
        has_answered = select.select([self.qemu.stdout], [], [], TIMEOUT_S)[0]
        line = self.qemu.stdout.readline() if has_answered else b""
        assert line, "The guest does not answer:\n" + self.console.read_text(errors="replace")
        return int(line)

    def __call__(self, script, status=0):
        """Runs bash with -e and the functions of prelude.sh. A `status` of None accepts any."""
        self.scripts += 1
        file = self.share / f"script-{self.scripts}"
        file.write_text(f"{PRELUDE}\n{script}\n")
        self.qemu.stdin.write(f"/run/share/{file.name}\n".encode())
        run = subprocess.CompletedProcess(script, self.await_status())
        run.out, run.err = (Path(f"{file}.{stream}").read_text() for stream in ["out", "err"])
        assert status in (None, run.returncode), f"{script}\n{run.out}{run.err}"
        return run

    def close(self):
        self.qemu.kill()
        self.qemu.communicate()
