"""The build refuses an #include that crosses the layers of src/, shown on a miniature project."""

import subprocess

import pytest
from harness import ROOT

# The folders in the order of the build, each with those that its target uses.
USES = {
    "core": [],
    "job": ["core"],
    "results": ["job"],
    "backends": ["core"],
    "workloads/fft": ["backends", "results"],
    "cli": ["results", "commands/tune"],
    "commands/shared": ["cli"],
    "commands/fft": ["commands/shared", "workloads/fft"],
    "commands/tune": ["commands/shared"],
}
PROJECT = f"""cmake_minimum_required(VERSION 3.25)
project(miniature C)
include({ROOT}/cmake/Component.cmake)
foreach(folder {" ".join(USES)})
  add_subdirectory(src/${{folder}})
endforeach()
include({ROOT}/cmake/Layers.cmake)
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("miniature")
    (root / "CMakeLists.txt").write_text(PROJECT)
    for name, uses in USES.items():
        folder = root / "src" / name
        (folder / "inner").mkdir(parents=True)
        (folder / "api.h").touch()
        (folder / "api.c").write_text(f'#include "{name}/api.h"\n')
        words = [name, "SELF_REGISTERING SOURCES api.c USES", *(f"perwatt_{use}" for use in uses)]
        declaration = " ".join(words).replace("/", "_")
        (folder / "CMakeLists.txt").write_text(f"perwatt_component({declaration})\n")
    subprocess.run(["cmake", "-G", "Ninja", "-B", "build"], cwd=root, check=True)
    return root


def build_with(project, folder, header):
    file = project / "src" / folder / "inner/new.hpp"
    file.write_text(f"#include <sys/types.h>\n#include {header}  // A remark; with a/path.\n")
    run = subprocess.run(["cmake", "--build", project / "build"], capture_output=True, text=True)
    file.unlink()
    return run


@pytest.mark.parametrize(
    "folder, header",
    [
        ("results", '"core/api.h"'),
        ("results", '"../api.h"'),
        ("workloads/fft", '"backends/api.h"'),
        ("commands/fft", '"cli/api.h"'),
    ],
)
def test_a_folder_may_include_what_its_target_uses_directly_or_not(project, folder, header):
    run = build_with(project, folder, header)
    assert run.returncode == 0, run.stdout


@pytest.mark.parametrize(
    "folder, header",
    [
        ("core", '"job/api.h"'),
        ("core", "<job/api.h>"),
        ("core", '"../../job/api.h"'),
        ("backends", '"job/api.h"'),
        ("workloads/fft", '"results/api.h"'),
        ("cli", '"commands/tune/api.h"'),
        ("commands/tune", '"commands/fft/api.h"'),
    ],
)
def test_any_other_include_fails_the_build_and_is_named(project, folder, header):
    run = build_with(project, folder, header)
    assert run.returncode != 0
    assert f"src/{folder}/inner/new.hpp includes {header[1:-1].lstrip('./')}" in run.stdout
