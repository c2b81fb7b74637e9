"""Simulated time, which clock.c gives to perwatt and to the programs that it runs."""

import mmap

from built import BUILD

LIBRARY = BUILD / "lib/libfake_clock.so"
# The Unix time at which the clock reads 0, as in clock.c.
EPOCH = 1_700_000_000


class SimulatedClock:
    """The clock of the node at `root`. It stands still unless a process there sleeps."""

    def __init__(self, root):
        root.mkdir(exist_ok=True)
        path = root / "clock"
        if not path.exists():
            path.write_bytes((10**9).to_bytes(8, "little").ljust(4096, b"\0"))
            path.chmod(0o666)
        with path.open("r+b") as file:
            self.nanoseconds = memoryview(mmap.mmap(file.fileno(), 8)).cast("q")

    def __call__(self):
        return self.nanoseconds[0] / 1e9

    def skip(self, seconds):
        self.nanoseconds[0] += seconds * 10**9

    def unix_time(self):
        return EPOCH + self()
