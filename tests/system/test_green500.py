"""The green500 command: its figures, its rules and its options."""

import os
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from green500_files import at, counters, draw, green, trace


def statuses(result, name):
    return [
        rule["status"]
        for level in result["levels"]
        for rule in level["rules"]
        if rule["name"] == name
    ]


@pytest.mark.parametrize(
    "measured, total, scale, fraction",
    [
        (4, 4, 1, "meets meets meets"),
        (16, 128, 4, "meets meets fails"),
        (16, 160, 4, "meets fails fails"),
        (16, 161, 4, "fails fails fails"),
        (14, 28, 4, "fails fails fails"),
        (16, 32, 1, "meets fails fails"),
        (2, 900, 14, "meets fails fails"),
    ],
)
def test_a_part_of_the_machine_is_scaled_and_judged(perwatt, measured, total, scale, fraction):
    options = f"--nodes-measured {measured} --nodes-total {total} --interconnect-power 1.5kW"
    result = green(perwatt, trace(row=lambda s: f"{at(s)},{scale * draw(s)}"), options).result
    assert result["core_power_w"] == pytest.approx(3000 * scale * total / measured + 1500)
    assert not result["provisional"] and statuses(result, "fraction") == fraction.split()


def test_rules_follow_the_readings(perwatt):
    job = "--job-start 2024-01-31T09:59 --job-end 2024-01-31T10:11"
    fine = green(perwatt, trace("time,a_wh,b_wh", counters, range(-60, 661)), job).result
    for name in ("duration", "sampling", "intervals", "edges", "span", "readings"):
        assert set(statuses(fine, name)) == {"meets"}, name
    assert [level["status"] for level in fine["levels"]] == ["cannot_show"] * 3
    assert fine["job_power_w"] == pytest.approx(3000)
    coarse = green(perwatt, trace(seconds=range(-60, 700, 70))).result
    assert statuses(coarse, "sampling") == ["cannot_show", "cannot_show", "fails"]
    assert statuses(coarse, "edges") == ["cannot_show", "cannot_show", "fails"]
    assert statuses(coarse, "span") == ["meets", "cannot_show", "cannot_show"]
    assert statuses(coarse, "intervals") + statuses(coarse, "readings") == ["fails"] * 4


def test_explicit_times_stamps_and_gaps(perwatt):
    (perwatt.folder / "p.csv").write_text("time_s,p_w\n0,1\n10,100\n20,200\n30,600\n40,1\n90,1\n")
    command = "green500 --power p.csv --gflops 300 --start 5 --end "
    for options, watts in (("", 300), ("--stamps start", 150), ("--stamps end", 400)):
        result = perwatt(f"{command} 35 {options}").result
        assert result["core_power_w"] == pytest.approx(watts)
        assert statuses(result, "duration") == ["fails"] * 3
    assert "gap of 50 s" in perwatt(command + "90", status=2).err
    assert statuses(perwatt(command + "90 --max-gap 50s").result, "intervals") == ["fails"] * 2


@pytest.mark.parametrize(
    "options, message",
    [
        ("--gflops 5", "either --hpl-log"),
        ("--nodes-total 5", "go together"),
        ("--nodes-measured 6 --nodes-total 5", "cannot be more"),
        ("--interconnect-power 12", "with its unit"),
        ("--unit kW", "--unit says kW"),
        ("--power-zone Mars/Base", "not known"),
        ("--column volts", "there are power_w"),
    ],
)
def test_usage_errors(perwatt, options, message):
    assert message in green(perwatt, trace(), options, status=2).err


def test_real_files(perwatt):
    data = Path(os.environ.get("PERWATT_DATA", "")).resolve()
    if not (data / "power/frontier.csv").exists():
        pytest.skip("not here: PERWATT_DATA does not lead to power/frontier.csv")
    phase = "--start 2023-04-29T01:12:46 --end 2023-04-29T03:24:55 --gflops 1.194e9".split()
    run = perwatt(["green500", "--power", str(data / "power/frontier.csv"), *phase])
    assert "22.70 MW" in run.out and run.result["core_readings"] == 528
    for name, start, gflops, seconds in (
        ("netlib-alaska", datetime(2020, 9, 15, 9, 50), 832.95, 1236),
        ("superbench", datetime(2023, 2, 3, 16, 30), 8126.1, 4645),
    ):
        power = trace(row=lambda m: f"{start + timedelta(minutes=m)},400", seconds=range(90))
        result = green(perwatt, power, hpl=(data / f"hpl/{name}.log").read_text()).result
        assert (result["gflops"], result["core_time_s"]) == (gflops, seconds)
