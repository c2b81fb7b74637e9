"""The energy that a node has really shown to its readers, for tests that run in real time."""

from collections import defaultdict

from fake_node.tree import fusepy

RAPL_RANGE_JOULES = 262143.328850


class MeterLog:
    """Notes each thread's first and last reading of the counters at `paths`.

    perwatt samples each run on a thread of its own. So one thread's readings give that run's
    energy exactly, however late the scheduler has made any of them.
    """

    def __init__(self, node, paths=None, joules_per_unit=1e-6):
        self.readings = defaultdict(dict)
        self.joules_per_unit = joules_per_unit
        for path in paths or node.counted_zones():
            node.tree.readers[path] = self.noting(path, node.tree.readers[path])

    def noting(self, path, reader):
        def read():
            shown = reader()
            joules = int(str(shown).split()[0]) * self.joules_per_unit
            of_thread = self.readings[fusepy.fuse_get_context()[2]]
            of_thread.setdefault(path, [joules, joules])[1] = joules
            return shown

        return read

    def joules(self):
        """For each thread that has seen a counter advance, in the order in which they began."""
        totals = [
            sum((last - first) % RAPL_RANGE_JOULES for first, last in of_thread.values())
            for of_thread in list(self.readings.values())
        ]
        return [total for total in totals if total > 0]
