class Counter:
    """The exact integral of a power that changes only where `settle` is called first."""

    def __init__(self, clock, watts, joules=0.0):
        self.clock = clock
        self.watts = watts
        self.total = joules
        self.since = self.clock()

    def settle(self):
        now = self.clock()
        self.total += self.watts() * (now - self.since)
        self.since = now

    def joules(self, update_period=0):
        """As of the last update, for hardware that shows a new value only every so often."""
        now = self.clock()
        shown = now - now % update_period if update_period else now
        return self.total + self.watts() * max(shown - self.since, 0)
