import time


class Counter:
    """The exact integral of a power that changes only where `settle` is called first."""

    def __init__(self, watts, joules=0.0):
        self.watts = watts
        self.total = joules
        self.since = time.monotonic()

    def settle(self):
        now = time.monotonic()
        self.total += self.watts() * (now - self.since)
        self.since = now

    def joules(self, update_period=0):
        """As of the last update, for hardware that shows a new value only every so often."""
        now = time.monotonic()
        shown = now - now % update_period if update_period else now
        return self.total + self.watts() * max(shown - self.since, 0)
