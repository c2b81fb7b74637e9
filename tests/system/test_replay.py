"""tune --replay and --csv, and compare."""

import json

import pytest
from harness import SIMULATED_TIME, paced

HEADER = "workload,core_mhz,mem_mhz,uncore_mhz,power_cap_w,voltage_v,time_s,energy_j"
ROWS = {
    mhz: (3000 / mhz, 3000 / mhz * (80 + 5 * (mhz / 1000) ** 3)) for mhz in range(1000, 3001, 100)
}


def sweep(rows=ROWS, name="app"):
    return "".join(
        f"{name},{mhz},,,,,{time:.5f},{energy:.4f}\n" for mhz, (time, energy) in rows.items()
    )


def replay(perwatt, text, options="", **more):
    (perwatt.folder / "sweep.csv").write_text(text, newline="")
    return perwatt(f"tune --replay sweep.csv --max-slowdown none {options}", **more)


def test_finds_the_best_and_sees_only_the_rows_that_it_asks_for(perwatt):
    run = replay(perwatt, f"{HEADER}\n{sweep()}")
    asked = [trial["setting"]["core_mhz"] for trial in run.result["trials"]]
    assert asked[0] == 3000 and len(asked) <= 5 and run.result["confirmation"] is None
    assert ROWS[run.result["best"]["setting"]["core_mhz"]][1] < 1.005 * ROWS[2000][1]
    assert "replayed" in run.result["verdict"] and not perwatt.state.exists()
    spoilt = {mhz: row if mhz in asked else (0.01, 0.01) for mhz, row in ROWS.items()}
    assert replay(perwatt, f"{HEADER}\n{sweep(spoilt)}").result["best"] == run.result["best"]


def test_a_setting_that_may_break_the_limit_is_run_before_it_is_chosen(perwatt):
    (perwatt.folder / "two.csv").write_text("core_mhz,time_s,energy_j\n2400,8,800\n1600,11,700\n")
    result = perwatt("tune --replay two.csv").result
    assert len(result["trials"]) == 2 and result["best"] == result["baseline"]


@pytest.mark.parametrize("edge", range(1300, 3000, 400))
def test_no_choice_lies_beyond_a_cliff(perwatt, edge):
    rows = {f: (t, e) if f >= edge else (1.6 * t, 1.6 * e) for f, (t, e) in ROWS.items()}
    choice = replay(perwatt, f"{HEADER}\n{sweep(rows)}").result["best"]["setting"]["core_mhz"]
    assert choice >= edge and rows[choice][1] <= rows[3000][1]


def test_over_and_exhaustive_choose_the_rows(perwatt):
    result = replay(
        perwatt, f"{HEADER}\n{sweep()}", "--over cpu-clock=1GHz,2.1GHz --exhaustive"
    ).result
    assert [trial["setting"]["core_mhz"] for trial in result["trials"]] == [3000, 2100, 1000]


@pytest.mark.parametrize(
    "respell",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "My sweep\n\n" + text.replace(",", ";").replace(".", ",") + ";;;\n",
        lambda text: text.replace(",", "\t").upper(),
    ],
)
def test_other_spellings_give_the_same_result(perwatt, respell):
    text = f"{HEADER}\n{sweep()}"
    assert replay(perwatt, respell(text)).result["trials"] == replay(perwatt, text).result["trials"]


@pytest.mark.parametrize(
    "rows, cause",
    [
        ("app,1000,,,,,fast,5\n", "line 2: time_s is 'fast'"),
        ('app,"1,200",,,,,1.5,5\n', "line 2: core_mhz is '1,200'"),
        ("app,1000,,,,,1,5\napp,2000,,,,,-1,5\n", "line 3: time_s is -1"),
        ("app,1000,,,,,1,5,7\n", "line 2: it has 9 cells"),
        (sweep(name="a") + sweep(name="b"), "--workload: a, b"),
        ("app,1000,,,,,1,5\n", "varies"),
        ("", "no rows"),
    ],
)
def test_bad_sweeps_are_named_with_their_line(perwatt, rows, cause):
    error = replay(perwatt, f"{HEADER}\n{rows}", status=2).err
    assert "sweep.csv" in error and cause in error


@SIMULATED_TIME
def test_csv_writes_what_replay_reads(perwatt, new_node):
    new_node().add_rapl().serve()
    words = "tune --over cpu-clock=1GHz,2GHz --max-slowdown none --confirm 0"
    words += " --csv out.csv --workload =cmd"
    live = perwatt(words, *paced(0.5)).result
    assert (
        (perwatt.folder / "out.csv")
        .read_text()
        .startswith(f"{HEADER}\n'=cmd (simulated),3000,,,,,")
    )
    replayed = perwatt("tune --replay out.csv --max-slowdown none --exhaustive").result
    assert replayed["best"]["energy_j"] == pytest.approx(live["best"]["energy_j"], rel=1e-6)
    assert "would replace" in perwatt("tune --replay out.csv --csv out.csv", status=2).err


def store(perwatt, name, times, watts, **changes):
    result = perwatt("measure", "true").result | {"energy_covers": "1 GPU"} | changes
    result["runs"] = [
        result["runs"][0] | {"time_s": time, "energy_j": time * watts} for time in times
    ]
    (perwatt.folder / name).write_text(json.dumps(result))


def test_compare_tells_a_change_from_noise(perwatt):
    store(perwatt, "a.json", [10, 10.2, 9.8], 100)
    store(perwatt, "b.json", [10.1, 9.7, 10.3, 10], 80)
    run = perwatt("compare a.json b.json")
    [whole] = run.result["differences"]
    assert not whole["time_s"]["detectable"] and whole["energy_j"]["detectable"]
    low, high = whole["energy_j"]["ratio_interval"]
    assert 0.75 < low < 0.8 < high < 0.85
    assert (
        "no detectable difference in time" in run.out
        and "less energy" in run.out
        and "simulated" in run.out
    )


def test_compare_does_not_overstate(perwatt):
    store(perwatt, "a.json", [10, 10.2], 100)
    store(perwatt, "one.json", [5], 100)
    store(perwatt, "node.json", [10, 10.2], 300, energy_covers="the whole node")
    store(perwatt, "newer.json", [1, 2], 1, format=2)
    (perwatt.folder / "cut.json").write_text("{")
    assert "--runs" in perwatt("compare a.json one.json").result["verdict"]
    assert perwatt("compare a.json node.json").result["differences"][0]["energy_j"] is None
    for name in ["newer.json", "cut.json", "absent.json"]:
        assert name in perwatt(f"compare a.json {name}", status=2).err
