"""A checker of memsim's command log that shares no code or table with the simulator."""

from collections import defaultdict, deque, namedtuple


LONG_AGO = -(10**9)
Event = namedtuple("Event", "cycle name rank group bank row column address", defaults=[None] * 5)


def read_log(path):
    """The events of each channel."""
    channels = defaultdict(list)
    for line in path.read_text().splitlines()[1:]:
        cycle, channel, name, *place = line.split()
        channels[int(channel)].append(Event(int(cycle), name, *(int(word, 0) for word in place)))
    return channels


class TimingChecker:
    """Looks back from each command of a channel, where the simulator looks ahead."""

    def __init__(self, keys):
        self.t = t = {key: int(value) for key, value in keys.items() if value.isdigit()}
        self.is_hbm = keys["protocol"] == "HBM"
        self.within = "_L" if t["bankgroups"] > 1 else "_S"
        self.last = defaultdict(lambda: LONG_AGO)
        self.activates = defaultdict(lambda: deque([LONG_AGO] * 4, maxlen=4))
        self.open_rows = {}
        self.transfer = (LONG_AGO, None)

    def check(self, event):
        bus = "column" if self.is_hbm and event.column is not None else "row"
        self.wait(event, "command bus", 1, bus)
        self.last[bus,] = event.cycle
        self.wait(event, "tRFC", self.t["tRFC"], "REF", event.rank)
        place = (event.rank, event.group, event.bank)
        checks = {"ACT": self.activate, "PRE": self.precharge, "REF": self.refresh}
        checks.get(event.name, self.access)(event, place)

    def wait(self, event, rule, cycles, *since):
        assert event.cycle >= self.last[since] + cycles, f"{rule}: {event}"

    def note(self, name, cycle, place):
        for depth in (1, 2, 3):
            key = (name, *place[:depth])
            self.last[key] = max(self.last[key], cycle)

    def space(self, event, timing, name, place, extra=0):
        self.wait(event, timing, self.t[timing + "_S"] + extra, name, *place[:1])
        self.wait(event, timing, self.t[timing + self.within] + extra, name, *place[:2])

    def activate(self, event, place):
        assert place not in self.open_rows, f"open already: {event}"
        self.wait(event, "tRP", self.t["tRP"], "PRE", *place)
        self.space(event, "tRRD", "ACT", place)
        assert event.cycle >= self.activates[event.rank][0] + self.t["tFAW"], f"tFAW: {event}"
        self.activates[event.rank].append(event.cycle)
        self.open_rows[place] = event.row
        self.note("ACT", event.cycle, place)

    def closing_rules(self):
        t = self.t
        return [
            ("tRAS", t["tRAS"], "ACT"),
            ("tRTP", t["AL"] + t["tRTP"], "RD"),
            ("tWR", t["tWR"], "written"),
        ]

    def precharge(self, event, place):
        for rule in self.closing_rules():
            self.wait(event, *rule, *place)
        assert self.open_rows.pop(place, None) == event.row, f"not open: {event}"
        self.note("PRE", event.cycle, place)

    def refresh(self, event, place):
        assert all(rank != event.rank for rank, _, _ in self.open_rows), f"open: {event}"
        self.wait(event, "tRP", self.t["tRP"], "PRE", event.rank)
        self.last["REF", event.rank] = event.cycle

    def access(self, event, place):
        t, kind = self.t, event.name[:2]
        assert self.open_rows.get(place) == event.row, f"not open: {event}"
        self.wait(event, "tRCD", t["tRCD" + kind * self.is_hbm] - t["AL"], "ACT", *place)
        self.space(event, "tCCD", kind, place)
        if kind == "RD":
            self.space(event, "tWTR", "written", place)
        end = self.use_data_bus(event, kind)
        self.note(kind, event.cycle, place)
        if kind == "WR":
            self.note("written", end, place)
        if event.name.endswith("A"):
            rules = self.closing_rules()
            self.note(
                "PRE", max(self.last[(name, *place)] + wait for _, wait, name in rules), place
            )
            del self.open_rows[place]

    def use_data_bus(self, event, kind):
        """A gap must pass whenever another party starts to drive it."""
        start = event.cycle + self.t["AL"] + self.t["CL" if kind == "RD" else "CWL"]
        driver = event.rank if kind == "RD" else "controller"
        end, last_driver = self.transfer
        assert start >= end + self.t["tRTRS"] * (driver != last_driver), f"data bus: {event}"
        self.transfer = (start + self.t["BL"] // 2, driver)
        return self.transfer[0]


def check_timing(events, keys):
    checker = TimingChecker(keys)
    for event in events:
        if not event.name.startswith("accept"):
            checker.check(event)


def check_refreshes(events, keys, end):
    interval = int(keys["tREFI"])
    for rank in (0, 1):
        cycles = [event.cycle for event in events if (event.name, event.rank) == ("REF", rank)]
        assert len(cycles) >= end // interval - 1
        assert all(b - a < 1.25 * interval for a, b in zip([0, *cycles], [*cycles, end]))


def read_waits(events):
    """Follows each request to the command that serves it. Returns how long each read waited."""
    readers, writers, waits = defaultdict(list), set(), []
    for event in events:
        if event.name == "accept_write":
            writers.add(event.address)
        elif event.name == "accept_read" and event.address in writers:
            waits.append(None)
        elif event.name == "accept_read":
            readers[event.address].append(event)
        elif event.name in ("RD", "RDA"):
            assert event.address in readers, f"nobody asked for {event}"
            served = readers.pop(event.address)
            assert all(reader[2:] == event[2:] for reader in served), f"wrong place: {event}"
            waits += [event.cycle - reader.cycle for reader in served]
        elif event.name in ("WR", "WRA"):
            assert event.address not in readers, f"passed an earlier read: {event}"
            writers.remove(event.address)
    assert not readers and not writers, "lost"
    return waits
