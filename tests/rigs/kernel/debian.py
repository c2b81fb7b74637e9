"""Fetches one of Debian's kernels, with what it takes to build a module for it.

Nothing is installed: the packages are unpacked into the user's cache.
"""

import lzma
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "perwatt" / "kernels"
# In the order of loading. A kernel may have some of them built in.
MODULES = """virtio_ring virtio virtio_pci_modern_dev virtio_pci_legacy_dev virtio_pci netfs fscache
    9pnet 9pnet_virtio 9p overlay iosf_mbi intel_rapl_common""".split()


def output_of(*command, **options):
    run = subprocess.run(command, capture_output=True, text=True, **options)
    assert run.returncode == 0, f"{command} failed:\n{run.stdout}{run.stderr}"
    return run.stdout


def newest_release(series):
    """Such as 6.1.0-60-amd64. The names change with each of Debian's updates."""
    listed = output_of("apt-cache", "search", "--names-only", rf"^linux-image-{series}\.")
    releases = re.findall(r"(?m)^linux-image-([\d.-]+(?:\+deb\d+)?-amd64) ", listed)
    assert releases, f"apt knows no Linux {series}. This takes Debian 12, after apt-get update."
    return max(releases, key=lambda release: [int(n) for n in re.findall(r"\d+", release)])


def unpack_packages(release, folder):
    headers = f"linux-headers-{release}"
    needs = output_of("apt-cache", "depends", headers)
    tools = re.findall(r"Depends: (linux-kbuild-\S+|linux-headers-\S+-common)", needs)
    output_of("apt-get", "download", f"linux-image-{release}", headers, *tools, cwd=folder)
    for package in folder.glob("*.deb"):
        output_of("dpkg-deb", "--extract", package, folder)


def keep_what_is_needed(unpacked, release, folder):
    (folder / "modules").mkdir(parents=True)
    for file in unpacked.glob("**/modules/*/kernel/**/*.ko*"):
        name = file.name.partition(".")[0]
        if name in MODULES:
            content = lzma.open(file).read() if file.suffix == ".xz" else file.read_bytes()
            (folder / "modules" / f"{MODULES.index(name):02}-{name}.ko").write_bytes(content)
    (unpacked / f"boot/vmlinuz-{release}").rename(folder / "vmlinuz")
    shutil.rmtree(unpacked / "usr/lib/modules", ignore_errors=True)
    (unpacked / "usr").rename(folder / "usr")
    headers = folder / f"usr/src/linux-headers-{release}"
    [common] = folder.glob("usr/src/*-common")
    # Debian's Makefile includes an absolute path, and a vmlinux would call for pahole.
    (headers / "Makefile").write_text(f"include $(CURDIR)/../{common.name}/Makefile\n")
    (headers / "vmlinux").unlink(missing_ok=True)


def fetch_kernel(series):
    """A folder with vmlinuz, modules/ and the headers under usr/."""
    folder = CACHE / series
    if not folder.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as name:
            release = newest_release(series)
            unpack_packages(release, Path(name))
            keep_what_is_needed(Path(name), release, Path(name) / "kept")
            (Path(name) / "kept").rename(folder)
    return folder


def build_module(kernel, folder):
    """Builds the made-up processor's driver in `folder`, and returns its file."""
    shutil.copytree(Path(__file__).with_name("module"), folder)
    [headers] = kernel.glob("usr/src/linux-headers-*-amd64")
    system = {"PATH": "/usr/bin:/bin"}
    output_of("make", "-C", headers, f"M={folder}", "modules", env=system)
    return folder / "testcpu.ko"
