"""PROGRAM ARGUMENT...: runs perwatt as the manual says, but with sizes that take a moment."""

import os
import re
import sys

QUICK = ["--runs", "1", "--repeat", "1"]
SHAPE = re.compile(r"^(stencil|banded|uniform|power-law|dense-row)(:[^:]*)?")


def without(words, *options):
    """Drops each of these options, and its value."""
    dropped = {i + k for i, word in enumerate(words) if word in options for k in (0, 1)}
    return [word for i, word in enumerate(words) if i not in dropped]


def with_values(words, values):
    return [values.get(before, word) for before, word in zip(["", *words], words)]


def small(words):
    command = words[0]
    if command == "linpack" and not {"--hpl-dat", "--dry-run"} & set(words):
        return [*without(words, "--memory"), "-n", "300"]
    if command == "fft":
        return [*with_values(words, {"--size": "8x8x8"}), "--tune", "none", *QUICK]
    if command == "nbody" and words[1] == "bench":
        return [*words, "-n", "300", "--runs", "1", "--batch", "1"]
    if command == "nbody":
        return with_values(words, {"-n": "100"})
    if command in ("spmv", "memsim"):
        return [SHAPE.sub(r"\1:300", word) for word in words] + QUICK * (command == "spmv")
    if command == "suite":
        words = [
            {"--full": "--small", "cpu-cap": "cpu-cap=120W", "cpu-clock": "cpu-clock=2GHz"}.get(
                w, w
            )
            for w in words
        ]
        return [*words, "--small", *["--settle", "0", "--confirm", "2"] * ("--over" in words)]
    if command == "green500":
        return with_values(words, {"--hpl-log": "HPL.out"})
    if command == "tune" and "--replay" not in words:
        words = ["cpu-clock=2GHz" if word == "cpu-clock" else word for word in words]
        # One delayed run of a moment would make all the others implausibly short.
        check = [] if {"--check", "--online"} & set(words) else ["--check", "true"]
        return ["tune", "--confirm", "0", *check, *words[1:]]
    return words


program, *arguments = sys.argv[1:]
os.execv(program, [program, *small(arguments)])
