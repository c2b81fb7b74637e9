"""A compiler launcher for scripts/test-plain-build, which halves the time that it takes.

It turns the optimiser off, and gives each file the largest precompiled set of headers that the file
includes anyway. So a file that lacks an #include fails just as it does without the launcher.
"""

import fcntl
import os
import subprocess
import sys
import zlib

BASIC = ["algorithm", "chrono", "optional", "string", "vector"]
COMMON = [*BASIC, "filesystem", "map", "set"]
TEXT = [*COMMON, "fmt/format.h"]
HEADER_SETS = [
    [*TEXT, "nlohmann/json.hpp"],
    TEXT,
    COMMON,
    [*BASIC, "filesystem"],
    BASIC,
    ["optional", "string", "vector"],
]
USED_MACROS = ["-DFMT_SHARED", "-DNDEBUG"]
FOLDER = os.path.join(os.path.dirname(__file__), "../../build/plain/headers")


def precompiled(headers, compiler):
    """Returns a header that includes those, with its compiled form beside it."""
    # GCC passes over a precompiled header that was made with a macro that the file's command lacks.
    compiler = [word for word in compiler if not word.startswith("-D") or word in USED_MACROS]
    code_options = sorted(word for word in compiler if word.startswith(("-f", "-std", "-D")))
    path = f"{FOLDER}/{zlib.crc32(repr([headers, code_options]).encode()):x}.hpp"
    os.makedirs(FOLDER, exist_ok=True)
    with open(path, "a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        if os.path.getsize(path) == 0:
            print(*(f"#include <{header}>" for header in headers), sep="\n", file=file, flush=True)
            subprocess.run([*compiler, "-x", "c++-header", path, "-o", path + ".gch"], check=True)
    return path


command = ["-O0" if word.startswith("-O") else word for word in sys.argv[1:]]
# The release build compiles the kernels for every instruction set, each in a unit of its own.
command.insert(1, "-DHWY_COMPILE_ONLY_STATIC")
compiler, source = command[: command.index("-MD")], command[-1]
listing = subprocess.run([*compiler, "-M", source], capture_output=True, text=True).stdout
included = listing.split()
for headers in HEADER_SETS:
    if all(any(path.endswith("/" + header) for path in included) for header in headers):
        command[1:1] = ["-include", precompiled(headers, compiler)]
        break
os.execvp(command[0], command)
