"""No output replaces a file that the same command reads or writes."""

import os
import re

import pytest

RUN = "--start 0 --end 9 --gflops 1"
COMMANDS = [
    f"green500 --power kept {RUN} --json OUT",
    "green500 --power p.csv --hpl-log kept --html OUT",
    "linpack --hpl-dat kept --json OUT",
    "linpack --blas kept --json OUT",
    "nbody run --input kept --dt 1 --steps 1 --json OUT",
    "nbody run --restart kept --html OUT",
    "spmv kept --json OUT",
    "spmv a.mtx --vector kept --output OUT",
    "memsim trace kept --device ddr4-3200 --log OUT",
    "memsim trace a.trace --device kept --json OUT",
    "memsim gather kept --html OUT",
    "compare a.json kept --json OUT",
    "report kept --output r.html --json OUT",
    "measure --profile kept --json OUT -- true",
    "measure --json OUT -- cat kept",
    "measure --json OUT -- true --input=kept",
    "tune --over x=1,2 --profile OUT -- cat kept {x}",
    "merge . --json OUT",
    "tune --replay kept --csv OUT",
    "tune --over x=1,2 --resume kept --html OUT -- echo {x}",
]


def refuses(perwatt, words):
    return "would replace" in perwatt(words, status=2, save=False).err


@pytest.mark.parametrize("words", COMMANDS)
def test_an_input_is_kept_under_any_of_its_names(perwatt, words):
    kept = perwatt.folder / "kept"
    kept.write_text("precious")
    (perwatt.folder / "soft").symlink_to("kept")
    os.link(kept, perwatt.folder / "hard")
    for name in ("kept", "../work/./kept", str(kept), "soft", "hard"):
        assert refuses(perwatt, words.replace("OUT", name)), name
    assert kept.read_text() == "precious"


def test_every_option_whose_help_speaks_of_a_file_is_guarded(perwatt):
    perwatt("--write-manual .", save=False)
    tried = 0
    for page in (perwatt.folder / "man1").glob("perwatt-*.1"):
        command = page.stem.split("-")[1:]
        usage = perwatt([*command, "--help"], save=False).out
        line = usage[usage.index("Usage:") :].splitlines()[0]
        ending = line.split("[OPTIONS]")[1].strip()
        rest = "-- true" if "COMMAND" in ending else "operand" if ending else ""
        for option in set(
            re.findall(r"(--[a-z-]+) \S*(?:FILE|PATH|\.[a-z]+)", usage.split("Examples")[0])
        ):
            if option != "--html":
                tried += 1
                assert refuses(perwatt, f"{' '.join(command)} {option} f --html ./f {rest}"), option
    assert tried > 20


def test_files_that_no_option_names_are_kept_too(perwatt):
    dat = "a\nb\nHPL.dat\n8\n1\n50\n1\n16\n0\n1\n1\n1\n16\n" + "1\n" * 18
    (perwatt.folder / "HPL.dat").write_text(dat)
    assert refuses(perwatt, "linpack --hpl-dat HPL.dat")
    assert (perwatt.folder / "HPL.dat").read_text() == dat
    (perwatt.folder / "snapshot_000001.h5").write_text("precious")
    assert refuses(perwatt, "nbody run --restart . --json snapshot_000001.h5")
    with open(perwatt.folder / "HPL.dat") as stdin:
        run = perwatt("measure --json HPL.dat -- cat", status=2, save=False, stdin=stdin)
    assert "would replace" in run.err


def test_a_file_that_a_shell_command_reads_is_kept(perwatt):
    (perwatt.folder / "kept").write_text("precious")
    assert refuses(perwatt, ["measure", "--json", "kept", "--", "sh", "-c", "wc -l <kept"])


def test_a_device_may_be_named_twice(perwatt):
    assert not perwatt("measure --json /dev/null --html /dev/null -- true", save=False).out
