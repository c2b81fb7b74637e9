"""The memsim commands. PERWATT_DATA names the folder with DRAMsim3's figures and real matrices."""

import csv
import os
import re
from collections import defaultdict, deque
from pathlib import Path

import pytest
from dram_checker import check_refreshes, check_timing, read_waits
from memsim_files import DEVICE, random_trace, replay


DATA = Path(os.environ.get("PERWATT_DATA", "")).resolve()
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


def test_of_six_ranks_four_are_addressed_and_all_are_refreshed(perwatt):
    entries = [(rank << 14, "READ", 1000 * rank) for rank in range(8)]
    result, channels = replay(perwatt, entries, DEVICE | {"channel_size": "6", "tREFI": "3000"})
    ranks = defaultdict(set)
    for event in channels[0]:
        ranks[event.name].add(event.rank)
    assert ranks["RD"] == set(range(4)) and ranks["REF"] == set(range(6))
    assert result["ranks"] == 6 and "4 of the 6 ranks" in result["warnings"][0]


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
