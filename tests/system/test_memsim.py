"""memsim, and a checker of its command log that shares no code or table with it. PERWATT_DATA names
the folder that has DRAMsim3's figures and real matrices."""

import csv
import gzip
import os
import random
import re
from collections import defaultdict, deque, namedtuple
from pathlib import Path

import pytest

DATA = Path(os.environ.get("PERWATT_DATA", "")).resolve()
LONG_AGO = -(10**9)
# Two channels of two ranks. Every timing differs from the others, so none can hide behind one.
DEVICE = dict(
    item.split("=")
    for item in """
    protocol=DDR4 bankgroups=2 banks_per_group=4 rows=128 columns=128 device_width=8 BL=8
    tCK=1.25 AL=0 CL=15 CWL=11 tRCD=13 tRP=12 tRAS=29 tRTP=10 tWR=14 tRTRS=2 tFAW=37
    tCCD_S=5 tCCD_L=7 tRRD_S=6 tRRD_L=9 tWTR_S=3 tWTR_L=8 tRFC=90 tREFI=900
    VDD=1.2 IDD0=60 IDD2N=30 IDD3N=45 IDD4R=160 IDD4W=150 IDD5AB=240
    channel_size=2 channels=2 bus_width=64 address_mapping=rorabgbachco
    row_buf_policy=OPEN_PAGE cmd_queue_size=4 trans_queue_size=16""".split()
)
VARIANTS = {
    "open page": {},
    "closed page": {"row_buf_policy": "CLOSE_PAGE"},
    "additive latency": {"AL": "12"},
    "tiny queues": {"cmd_queue_size": "1", "trans_queue_size": "1"},
    "rank queues": {"queue_structure": "PER_RANK", "cmd_queue_size": "6"},
    "no tRTP": {"tRTP": "0"},
    "one group": {"protocol": "DDR3", "bankgroups": "1", "banks_per_group": "8"},
    "two command buses": {"protocol": "HBM", "tRCDRD": "13", "tRCDWR": "9", "columns": "64"},
}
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


def random_trace(seed, length=700):
    """Spells of scattered, neighbouring and repeated addresses, some with writes and pauses."""
    draw = random.Random(seed)
    entries, cycle = [], 0
    while len(entries) < length:
        base, span = draw.randrange(1 << 16), draw.choice([3, 40, 1 << 16])
        stride, writes = draw.choice([1, 1, 512]), draw.choice([0, 0.3, 0.9])
        cycle += draw.choice([0, 0, 0, 50, 3000])
        for _ in range(draw.randrange(5, 90)):
            address = 64 * ((base + stride * draw.randrange(span)) % (1 << 16))
            entries.append((address, "WRITE" if draw.random() < writes else "READ", cycle))
    return entries


def save_device(perwatt, keys):
    lines = [f"{key} = {value}\n" for key, value in keys.items() if value is not None]
    (perwatt.folder / "device.ini").write_text("[device]\n" + "".join(lines))


def replay(perwatt, entries, keys):
    save_device(perwatt, keys)
    (perwatt.folder / "t").write_text("".join("{:#x} {} {}\n".format(*entry) for entry in entries))
    run = perwatt("memsim trace t --device device.ini --drain-writes --log log")
    return run.result, read_log(perwatt.folder / "log")


def check_offers(entries, channels):
    """Each entry is accepted once, in order, not early, and where rorabgbachco puts it."""
    accepted = {c: deque(e for e in log if "accept" in e.name) for c, log in channels.items()}
    previous = 0
    for address, operation, cycle in entries:
        event = accepted[address >> 10 & 1].popleft()
        assert (event.address, event.name) == (address, "accept_" + operation.lower())
        assert (event.row, event.rank) == (address >> 15, address >> 14 & 1)
        assert (4 * event.group + event.bank, event.column) == (
            address >> 11 & 7,
            address >> 6 & 15,
        )
        assert event.cycle >= max(cycle, previous)
        previous = event.cycle
    assert not any(accepted.values())


@pytest.mark.parametrize("variant", VARIANTS)
def test_random_traces_break_no_rule_and_lose_no_request(perwatt, variant):
    keys = DEVICE | VARIANTS[variant]
    delay = int(keys["AL"]) + int(keys["CL"]) + 4
    for seed in range(int(os.environ.get("PERWATT_MEMSIM_SEEDS", 5))):
        entries = random_trace(seed)
        result, channels = replay(perwatt, entries, keys)
        check_offers(entries, channels)
        latencies = []
        for events in channels.values():
            check_timing(events, keys)
            check_refreshes(events, keys, result["cycles"])
            latencies += [1 if wait is None else wait + delay for wait in read_waits(events)]
        assert max(latencies) < 12 * int(keys["tREFI"])
        assert result["read_latency_cycles"] == pytest.approx(sum(latencies) / len(latencies))
        names = [event.name for events in channels.values() for event in events]
        assert result["activates"] == names.count("ACT")


@pytest.mark.parametrize("timing", [k for k in DEVICE if re.match("t(?!CK|REFI)[A-Z]", k)])
def test_every_timing_is_met_to_the_cycle(perwatt, timing):
    """It also shows that the checker sees a command that is one cycle early."""
    _, channels = replay(perwatt, random_trace(1, length=1500), DEVICE)
    with pytest.raises(AssertionError, match="data bus" if timing == "tRTRS" else timing[:4]):
        for events in channels.values():
            check_timing(events, DEVICE | {timing: str(int(DEVICE[timing]) + 1)})


def test_a_read_outlasts_an_endless_stream_of_writes(perwatt):
    writes = [(i % 4096 << 11, "WRITE", 0) for i in range(1, 6000)]
    result, channels = replay(perwatt, [*writes[:200], (64, "READ", 0), *writes[200:]], DEVICE)
    [wait] = read_waits(channels[0])
    assert 8 * 900 < wait < 9 * 900 < result["cycles"] / 3


def test_a_full_write_buffer_that_waits_for_a_read_is_no_deadlock(perwatt):
    keys = DEVICE | {"cmd_queue_size": "1", "trans_queue_size": "2"}
    entries = [(0, "READ", 0), (64, "READ", 0), (64, "WRITE", 0), (128, "WRITE", 0)]
    _, channels = replay(perwatt, entries, keys)
    assert max(read_waits(channels[0])) < 50


def test_one_read_costs_what_the_currents_say(perwatt):
    result, _ = replay(perwatt, [(0, "READ", 0)], DEVICE)
    assert result["cycles"] == 1 + 13 + 15 + 4
    assert result["command"] == "memsim trace" and result["simulated"]
    charge = 60 * 41 - 45 * 29 - 30 * 12 + (160 - 45) * 4 + 45 * 33 + 30 * (4 * 34 - 33)
    assert result["energy_j"] * 1e12 == pytest.approx(charge * 1.2 * 1.25 * 8)
    assert result["bandwidth_gb_s"] == pytest.approx(64 / (33 * 1.25))


def test_a_day_without_requests_is_skipped(perwatt):
    (perwatt.folder / "t").write_text(f"0 READ 0\n40 READ {5200 * 10**10 + 1000}\n")
    run = perwatt("memsim trace t --device ddr3-1333")
    assert run.result["refreshes"] == 10**10
    assert run.out.startswith("Simulated")


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"tRCD": None}, "device.ini: tRCD is missing"),
        ({"tRP": "-3"}, "line 14: tRP is '-3'"),
        ({"tCK": "0"}, "line 9: tCK"),
        ({"tRAS": "5"}, "tRAS is '5', but must be at least tRCD"),
        ({"tREFI": "95"}, "tREFI is '95', but must be at least"),
        ({"tCCD_L": "4"}, "tCCD_L"),
        ({"rows": "100"}, "power of two"),
        ({"channel_size": "17"}, "channel_size"),
        ({"address_mapping": "rorobgbachco"}, "address_mapping"),
        ({"protocol": "HMC"}, "nothing else is modelled"),
        ({"unified_queue": "True"}, "unified_queue"),
        ({"trp": "13"}, "another value on line 14"),
    ],
)
def test_an_impossible_device_is_refused_with_its_key(perwatt, changes, message):
    save_device(perwatt, DEVICE | changes)
    assert message in perwatt("memsim trace t --device device.ini", status=2).err


@pytest.mark.parametrize(
    "line", ["0xZZ READ 0", "0x40 RAED 0", "0x40 READ", "0x40 READ -1", "0 READ 1 2", "0 READ 1e3"]
)
def test_a_malformed_request_is_refused_with_its_line(perwatt, line):
    (perwatt.folder / "t").write_text(f"0x0 READ 0\n\n{line}\n")
    run = perwatt("memsim trace t --device ddr4-3200", status=2)
    assert "t, line 3: expected" in run.err and not run.out and run.result is None


def test_files_as_people_save_them_give_the_same_result(perwatt):
    clean, _ = replay(perwatt, [(0xA40, "READ", 0), (0xFF80, "WRITE", 7)], DEVICE)
    lines = [f"\t{key.upper()}={value.lower()} ; a note\r\n" for key, value in DEVICE.items()]
    (perwatt.folder / "device.ini").write_text("\ufeff# mine\r\n\r\n" + "".join(lines))
    (perwatt.folder / "t").write_text("# mine\r\n\r\n  a40\tread\t0 # first\r\n0XFF80  Write 7")
    untidy = perwatt("memsim trace t --device device.ini --drain-writes").result
    timeless = {"host_time_s": 0, "written": ""}
    assert untidy | timeless == clean | timeless


@pytest.mark.parametrize(
    "name, text, writes",
    [
        ("k6_a.trc", "0x40 P_FETCH 0\n0x2000 P_LOCK_RD 0\n0x4000 P_LOCK_WR 0\n", 0),
        ("mase_a.trc", "0x40 IFETCH  0\n0x2000 READ    0\n0x4000 WRITE   0\n", 1),
        ("misc_a.trc", "0x4000 write 1234\n0x40 read\n0x2000 read\n", 1),
        ("a.trc", "0x40 read\n0x2000 read\n0x4000 write 00ff00ff00ff00ff\n", 1),
        ("ramulator", "0x40 R\n0x2000 R\n0x4000 W\n", 1),
        ("ramulator2", "LD 64\nLD 0x2000\nST 16384\n", 1),
    ],
)
def test_each_simulators_trace_is_read(perwatt, name, text, writes):
    (perwatt.folder / name).write_text(text)
    result = perwatt(f"memsim trace {name} --device ddr3-1333 --log log").result
    accepted = [e for e in read_log(perwatt.folder / "log")[0] if e.name.startswith("accept")]
    assert sorted(event.address for event in accepted) == [0x40, 0x2000, 0x4000]
    assert [event.cycle for event in accepted] == [0, 1, 2]
    assert (result["reads"], result["writes"]) == (3 - writes, writes)


DRAMSIM2 = """; invented
NUM_BANKS=8
NUM_ROWS=8192
NUM_COLS=1024
DEVICE_WIDTH=8
REFRESH_PERIOD=1125
tCK=1.25 ;*
""" + "\n".join(
    """CL=15 AL=0 BL=8 tRAS=29; tRCD=13 tRRD=6 tRC=41 tRP=12 tCCD=5 tRTP=10 tWTR=3 tWR=14 tRTRS=2
    tRFC=90 tFAW=37 tCMD=1 IDD0=60 IDD2N=30 IDD3N=45 IDD4R=160 IDD4W=150 IDD5=240""".split()
)


@pytest.mark.parametrize(
    "system, keys",
    [
        (
            None,
            "channels=1 address_mapping=chrocobgbara queue_structure=PER_RANK "
            "cmd_queue_size=16 trans_queue_size=32 channel_size=2048",
        ),
        (
            "NUM_CHANS=2 ; two\nROW_BUFFER_POLICY=close_page\nADDRESS_MAPPING_SCHEME=scheme7\n"
            "QUEUING_STRUCTURE=per_rank_per_bank\nTRANS_QUEUE_DEPTH=16\nCMD_QUEUE_DEPTH=8\n",
            "row_buf_policy=CLOSE_PAGE address_mapping=rocorabgbach channel_size=1024",
        ),
    ],
)
def test_dramsim2s_files_describe_the_same_memory(perwatt, system, keys):
    chip = "protocol=DDR3 bankgroups=1 banks_per_group=8 rows=8192 columns=1024 CWL=14 VDD=1.5 "
    same = DEVICE | dict(item.split("=") for item in (chip + keys).split())
    expected, _ = replay(perwatt, random_trace(0), same)
    (perwatt.folder / "part.ini").write_text(DRAMSIM2)
    (perwatt.folder / "system.ini").write_text(system or "")
    words = "memsim trace t --device part.ini --drain-writes" + " --system system.ini" * bool(
        system
    )
    run = perwatt(words)
    for key in ("ranks", "cycles", "activates", "refreshes", "energy_j"):
        assert run.result[key] == expected[key], key
    assert "VDD=1.5" in run.err and ("scheme2" in run.err) == (not system)
    assert perwatt(words + " --with tRRD=30").result["cycles"] > expected["cycles"]
    assert "tCCD is '-1'" in perwatt(words + " --with tCCD=-1", status=2).err


def test_the_gather_study_takes_a_dramsim2_chip_with_short_bursts(perwatt):
    (perwatt.folder / "part.ini").write_text(DRAMSIM2.replace("BL=8", "BL=4"))
    results = perwatt("memsim gather stencil:400:5 --device part.ini --channels 4").result[
        "results"
    ]
    assert all(result["verified"] for result in results)
    assert {r["width_bits"] for r in results if r["memory"] == "gather"} == {16, 32}


def test_of_six_ranks_four_are_addressed_and_all_are_refreshed(perwatt):
    entries = [(rank << 14, "READ", 1000 * rank) for rank in range(8)]
    result, channels = replay(perwatt, entries, DEVICE | {"channel_size": "6", "tREFI": "3000"})
    ranks = defaultdict(set)
    for event in channels[0]:
        ranks[event.name].add(event.rank)
    assert ranks["RD"] == set(range(4)) and ranks["REF"] == set(range(6))
    assert result["ranks"] == 6 and "4 of the 6 ranks" in result["warnings"][0]


def test_what_a_dramsim3_file_lacks_is_assumed_and_named(perwatt):
    expected, _ = replay(perwatt, random_trace(0), DEVICE | {"tRFC": "74", "IDD4R": "45"})
    save_device(perwatt, DEVICE | {"tRFC": "", "VDD": None, "IDD4R": "10"})
    run = perwatt("memsim trace t --device device.ini --drain-writes")
    assert run.result["energy_j"] == expected["energy_j"] and not expected["warnings"]
    assert "tRFC=74, VDD=1.2" in run.err and "IDD4R is below" in run.result["warnings"][0]


def test_a_compressed_trace_is_read_unless_it_is_cut_short(perwatt):
    clean, _ = replay(perwatt, random_trace(0), DEVICE)
    packed = gzip.compress((perwatt.folder / "t").read_bytes().replace(b"\n", b"\r\n"))
    (perwatt.folder / "t.gz").write_bytes(packed)
    words = "memsim trace t.gz --device device.ini --drain-writes"
    assert perwatt(words).result["energy_j"] == clean["energy_j"]
    (perwatt.folder / "t.gz").write_bytes(packed[:-4])
    assert "cut short" in perwatt(words, status=2).err


def test_the_reference_figures_are_met_to_the_cycle(perwatt):
    if not (DATA / "dram/reference.csv").exists():
        pytest.skip("not here: PERWATT_DATA does not lead to dram/")
    rows = list(csv.DictReader((DATA / "dram/reference.csv").read_text().splitlines()))
    assert len(rows) == 12
    for row in rows:
        trace, device = DATA / f"dram/{row['trace']}.trace.gz", DATA / f"dram/{row['config']}.ini"
        result = perwatt(["memsim", "trace", trace, "--device", device]).result
        counts = [int(row[key]) for key in ("last_cycle", "activates", "write_cmds")]
        assert [result[key] for key in ("cycles", "activates", "write_commands")] == counts
        assert result["energy_j"] * 1e6 == pytest.approx(float(row["energy_uJ"]), abs=1e-3)
        assert result["row_hit_rate"] == pytest.approx(float(row["row_hit_rate"]), abs=1e-5)
        assert result["bandwidth_gb_s"] == pytest.approx(float(row["bandwidth_GBps"]), abs=1e-3)
        latency = float(row["mean_read_latency_cycles"])
        assert result["read_latency_cycles"] == pytest.approx(latency, abs=0.01)


def test_a_study_sets_each_gather_memory_beside_a_cached_one_with_its_pins(perwatt):
    run = perwatt("memsim gather uniform:3e3 dense-row:5e3 --channels 3,16 --width 8")
    assert run.result["command"] == "memsim gather" and run.result["simulated"]
    assert all("imulated" in part.splitlines()[0] for part in run.out.split("\n\n"))
    results = run.result["results"]
    wiring = [("gather", 3, 8), ("gather", 16, 8), ("cached", 3, 8), ("cached", 2, 64)]
    assert [(r["memory"], r["channels"], r["width_bits"]) for r in results] == 2 * wiring
    assert all(r["verified"] and r["energy_per_entry_j"] > 0 for r in results)
    few, many = results[:2]
    # A burst is one value or two indices, and three channels give 500 million bursts a second.
    assert few["gather_gb_s"] < 4 / (1.5 - few["merge_rate"]) and few["bottleneck"] == "data bus"
    assert many["gather_gb_s"] > many["link_gb_s"] == 8 and many["bottleneck"] == "link"
    assert 1.8 < many["gflops"] < 2
    rates = [r["gather_gb_s"] for r in results[1::4]]
    assert run.result["spreads"][1]["spread"] == pytest.approx(max(rates) / min(rates))


@pytest.mark.parametrize(
    "options",
    ["--parts today --precision single", "--cache 1KiB --interleave 100", "--scatter --cache 1KiB"],
)
def test_folded_rows_and_complex_entries_come_out_right(perwatt, options):
    (perwatt.folder / "z.mtx").write_text(
        "%%MatrixMarket matrix coordinate complex general\n2 3 2\n1 3 2 -1\n2 1 0 4\n"
    )
    results = perwatt(f"memsim gather dense-row:5e3:3 z.mtx --channels 5 {options}").result[
        "results"
    ]
    assert all(r["verified"] for r in results) and results[-1]["entries"] == 8
    assert (results[0]["gflops"] is None) == ("scatter" in options)


@pytest.mark.parametrize(
    "options, message",
    [
        ("--link 8", "--link takes"),
        ("--channels 8,x", "not 'x'"),
        ("--width 12", "powers of two"),
        ("--device hbm2-2000 --width 8", "at least 64 pins"),
        ("--device ddr5", "presets ddr3-1333"),
        ("--with tFWA=3", "no key 'tFWA'"),
        ("--with rows=1 --with channel_size=1 --channels 1", "Use more channels"),
        ("absent.mtx", "absent.mtx"),
    ],
)
def test_an_impossible_study_is_refused(perwatt, options, message):
    assert message in perwatt(f"memsim gather uniform:5e3 {options}", status=2).err


def test_real_matrices_give_the_right_product(perwatt):
    matrices = sorted(DATA.glob("matrices/*.mtx.gz"))
    if not matrices:
        pytest.skip("not here: PERWATT_DATA does not lead to matrices/")
    run = perwatt(["memsim", "gather", *matrices, "--channels", "16", "--width", "8"])
    assert [r["verified"] for r in run.result["results"]] == [True] * 2 * len(matrices)
