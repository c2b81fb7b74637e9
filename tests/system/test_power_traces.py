"""Meters' files for green500, as programs and people write them."""

import random
from datetime import datetime, timedelta, timezone

import pytest
from green500_files import START, at, counters, draw, green, log, trace


EPOCH = int(START.replace(tzinfo=timezone.utc).timestamp())


def thirds(s):
    return f"{at(s)},{draw(s) / 3},{2 * draw(s) / 3}"


def with_missed_polls(s):
    """No row from 100 s to 500 s is whole, nor is the one at the start."""
    time, a, b = counters(s).split(",")
    missed = s == 0 or 100 < s < 500
    return f"{time},{'' if missed and s % 2 else a},{'NaN' if missed and not s % 2 else b}"


def gpu_rows(indexed, step=3):
    def row(s, gpu):
        time = f"{at(s):%Y/%m/%d %T}.{step * gpu:03}"
        return f"{time}, Some GPU, {f'{gpu}, ' * indexed}P{int(s < 0)}, {draw(s) / 4:.2f} W"

    return lambda s: "\n".join(row(s, gpu) for gpu in range(4))


def pdu_rows(s):
    places = [(r, p) for r in (1, 2) for p in (1, 2) if (r, p, s) != (2, 1, 200)]
    return "\n".join(f"{at(s)},{r},{p},{1000 * r + p + s / 4.8}" for r, p in places)


def by_meter(header, row, meters):
    return header + "\n" + "".join(f"{row(s, m)}\n" for m in meters for s in range(-60, 661, 5))


def series(*names):
    return by_meter(
        'sep=;\n"Series";"Time";"Value"',
        lambda s, name: f'"{name}";"{at(s):%FT%T}+00:00";{draw(s) // 2}',
        names,
    )


def in_turns(s):
    return f"{at(s)},{'oben' if s % 2 else 'unten'},{draw(s) / 2}"


def staggered(name, labels):
    """Each meter's rows fall evenly between the others'."""

    def rows(s):
        times = (at(s + 5 * i / len(labels)) for i in range(len(labels)))
        return "\n".join(f"{t:%F %T.%f},{m},{draw(s) / len(labels)}" for t, m in zip(times, labels))

    return trace(f"time,{name},p_w", rows)


def shares(name, parts):
    return by_meter(f"time,{name},p_w", lambda s, m: f"{at(s)},{m},{draw(s) * parts[m]}", parts)


def counter(joules, seconds=range(-60, 661, 5)):
    return trace("time,a_j,b_j", lambda s: f"{at(s)},{9e6 + 1e3 * s},{joules(s)}", seconds)


DMON = "#Date      Time      gpu  pwr  gtemp  mtemp  sm\n#YYYYMMDD  HH:MM:SS  Idx    W  C  C  %"


def dmon_rows(s):
    rows = [f" {at(s):%Y%m%d  %T}  {gpu}  {draw(s) // 2}  61  -  99" for gpu in (0, 1)]
    return "\n".join(rows + [DMON] * (s % 100 == 0))


SAME = {
    "dmon": (trace(DMON, dmon_rows), ""),
    "many numbered nodes": (staggered("node", range(1, 241)), ""),
    "numbered by the user's column": (staggered("slot", [4, 7]), "--meter-column slot"),
    "phases": (shares("Phase", {"L1": 0.2, "L2": 0.3, "L3": 0.5}), ""),
    "a job's name and phase": (
        trace("time,job_name,phase,p_w", lambda s: f"{at(s)},j{s < 0},p{s < 0},{draw(s)}"),
        "",
    ),
    "remarks": (trace("time,p_w,label", lambda s: f"{at(s)},{draw(s)},{'idle' * (s < 0)}"), ""),
    "named rows": (shares("name", {"rack1": 0.4, "rack2": 0.6}), ""),
    "two models of GPU": (
        trace(
            "timestamp, name, index, power.draw [W]",
            lambda s: "\n".join(f"{at(s)}, {m}, {draw(s) / 2} W" for m in ("T4, 0", "RTX 4, 1")),
        ),
        "",
    ),
    "counted rows": (
        by_meter("id,time,node,p_w", lambda s, m: f"{s + m},{at(s)},{m},{draw(s) / 2}", [61, 62]),
        "",
    ),
    "noise in a column": (
        trace("time,level,p_w", lambda s: f"{at(s)},{random.Random(s).randrange(9)},{draw(s)}"),
        "",
    ),
    "reset before the phase": (counter(lambda s: 2e3 * (s if s >= 0 else s + 900)), ""),
    "plain": (trace(), ""),
    "newest first": (trace(seconds=range(660, -61, -5)), ""),
    "shuffled": (trace(seconds=random.Random(1).sample(range(-60, 661, 5), 145)), ""),
    "a meter's name": (trace("time,PDU"), "--unit W"),
    "rounded stamps": (
        trace(
            row=lambda s: f"{at(s + (s % 50 == 20))},{draw(s) + {20: 40, 21: -40}.get(s % 50, 0)}",
            seconds=range(-9, 610),
        ),
        "",
    ),
    "bus addresses": (
        by_meter(
            "timestamp, pci.bus_id, utilization.gpu [%], power.draw [W]",
            lambda s, bus: f"{at(s)}, 00000000:{bus}:00.0, {s % 3} %, {draw(s) / 2} W",
            ["3B", "8B"],
        ),
        "",
    ),
    "twice": (trace() + trace(), ""),
    "columns": (trace("time,a (W),b (W),inlet", lambda s: thirds(s) + ",21"), ""),
    "total": (trace("time,a_w,b_w,Total_kW", lambda s: f"{thirds(s)},{draw(s) / 1e3}"), ""),
    "chosen": (trace("time,a_w,b_w,max_w", lambda s: thirds(s) + ",9000"), "--column ?_w"),
    "alike": (trace("time,n1,n2", thirds), "--unit W"),
    "energy": (trace("time,a watt hours,b_wh", counters), ""),
    "units in cells": (trace("time,p", lambda s: f"{at(s)}, {draw(s) / 1e3} kW"), ""),
    "no header": (trace(""), "--unit w"),
    "spreadsheet": (
        trace(
            "\ufeffRack 4\nExported;2024-02-01 09:00\n\nDate;Time;Power\n;;[kW]",
            lambda s: f"{at(s):%d.%m.%Y;%T};{draw(s) // 1000},{draw(s) % 1000 // 100}",
        ).replace("\n", "\r\n")
        + ";;\r\nTotal;;9\r\n",
        "",
    ),
    "unix time": (
        trace("p_w,ts", lambda s: f"{draw(s)},{(EPOCH + s - 3600) * 1000}"),
        "--run-zone Europe/Berlin",
    ),
    "zones": (
        trace(row=lambda s: f"{at(s + 7200)},{draw(s)}"),
        "--run-zone UTC --power-zone +02:00",
    ),
    "line break": (trace('time,"Rack power\n(kW)"', lambda s: f"{at(s)},{draw(s) / 1e3}"), ""),
    "missed polls": (trace("time,a_wh,b_wh", with_missed_polls), ""),
    "missed rows": (
        trace("time,a_wh,b_wh", counters, [*range(-60, 99, 5), *range(300, 700, 5)]),
        "",
    ),
    "nvidia-smi": (trace("timestamp, name, index, pstate, power.draw [W]", gpu_rows(True)), ""),
    "pdu rows": (trace("time,rack,pdu,energy_wh", pdu_rows), ""),
    "sh5util": (
        by_meter(
            "Step,Node,ElapsedTime,EpochTime,Power,CPUFrequency",
            lambda s, node: f"0,{node},{s + 60},{EPOCH + s},{draw(s) // 2},2400000",
            ["ash", "birch"],
        ),
        "--run-zone UTC --unit W",
    ),
    "grafana": (series("rack1", "rack2"), "--run-zone UTC --unit W"),
    "meters chosen": (series("rack1", "rack2", "total"), "--run-zone UTC --unit W --meter rack*"),
    "meter column": (trace("time,Platz,p_w", in_turns), "--meter-column Platz"),
    "unit column": (trace("time,value,unit", lambda s: f"{at(s)},{draw(s) / 1e3},kW"), ""),
    "ptdaemon": (
        trace("", lambda s: f"Time,{at(s):%m-%d-%Y %T}.000,Watts,{draw(s)}.0,Volts,230.1,Mark,x"),
        "",
    ),
    "fault outside": (trace().replace("09:59:05,500", "09:59:05,#REF!"), ""),
}


@pytest.mark.parametrize("name", SAME)
def test_every_form_of_a_trace_gives_the_same_figure(perwatt, name):
    run = green(perwatt, *SAME[name])
    assert run.result["core_power_w"] == pytest.approx(3000)
    assert run.result["gflops_per_w"] == pytest.approx(2)
    assert run.result["provisional"] and "2.000 Gflop/s per watt, provisional" in run.out
    assert ("line 3" in run.err) == (name == "fault outside")
    assert ("without a time" in run.err) == (name == "spreadsheet")
    inside = [w for t, w in zip(*run.result["trace"].values()) if 20 < t < 580]
    assert inside and inside == pytest.approx([3000] * len(inside))


REFUSED = {
    "--unit": trace("time,power"),
    "no unit is given": trace("time,power_mw"),
    "--run-zone": trace(row=lambda s: f"{EPOCH + s},{draw(s)}"),
    "1 h after": trace(row=lambda s: f"{at(s)},{draw(s - 3600)}", seconds=range(0, 4300, 20)),
    "--time-column": trace("a,b,p_w", lambda s: f"{at(s)},{at(s + 5)},1"),
    "--date-order": trace(row=lambda s: f"01/02/2024 {at(s):%T},1"),
    "may belong": trace("time,node1_w,node2", thirds),
    "power and energy": trace("time,a_w,a_j", thirds),
    "in bursts": trace("timestamp, name, pstate, power.draw [W]", gpu_rows(False)),
    "follow each other": trace("timestamp, name, pstate, power.draw [W]", gpu_rows(False, 0)),
    "blocks of rows": by_meter(
        "time,Platz,p_w", lambda s, m: f"{at(s + m)},{m},{draw(s) / 2}", [0, 2]
    ),
    "there are column 2, column 3": trace("", lambda s: f"{at(s)},3000 W,5000 W"),
    "there are cpu, gpu.": trace("time,cpu,gpu", thirds),
    "told apart by Platz": trace("time,Platz,p_w", in_turns),
    "told apart by slot": staggered("slot", [4, 7, 9]),
    "told apart by where": staggered("where", [f"n{i}" for i in range(240)]),
    "told apart by side": shares("side", {"left": 0.5, "right": 0.5}),
    "--meter-column 'column 2'": trace(
        "", lambda s: "\n".join(f"{at(s)}, {gpu}, 750.0 W" for gpu in range(4))
    ),
    "'0' may be the sum": shares("outlet", {0: 1, 1: 0.4, 2: 0.6}),
    "there are 1, 2, Main": shares("outlet", {"Main": 1.2, 1: 0.4, 2: 0.6}),
    "there are fans, node": shares("Sensor ID", {"node": 1, "fans": 0.1}),
    "L123_w may be the sum": trace("time,L1_w,L2_w,L123_w", lambda s: f"{thirds(s)},{draw(s)}"),
    "line 15: within the core phase, the unit is not": trace(
        "time,value,unit", lambda s: f"{at(s)},{'230,V' if s == 5 else '3,kW'}"
    ),
    "line 15: at an edge of the core phase, the counter leaps": counter(
        lambda s: 9e6 + 2e3 * s if s else 0
    ),
    "line 134: at an edge": counter(lambda s: 2**32 if s == 600 else 9e6 + 2e3 * s),
    "may have been reset": trace(
        "time,e_j",
        lambda s: f"{at(s)},{3e3 * (s + 60 if s < 99 else s - 200)}",
        [*range(-60, 20, 5), *range(300, 700, 5)],
    ),
    "b_j stops counting": counter(lambda s: 9e6 + 2e3 * min(s, 200)),
    "--meter; there are rack1, total": series("rack1", "total"),
    "--meter; there are cpu, gpu": series("cpu", "gpu"),
    "meter 1 does not cover": trace(
        "time,gpu,p_w", lambda s: f"{at(s)},0,9\n" + f"{at(s)},1,9" * (s < 99)
    ),
    "at an edge of the core phase, b_wh": trace(
        "time,a_wh,b_wh", lambda s: f"{at(s)},{s + 60},{'' if -30 < s < 90 else s + 60}"
    ),
    "marks thousands": trace("time;power_w", lambda s: f"{at(s)};1.203"),
    "the power is 1.002": trace("time;power_w", lambda s: f"{at(s)};{'1.002' if s == 50 else 998}"),
    "limit_w may not be": trace("time,limit_w"),
    "there are chassis_power, fan_power, b1_t and 3 like it": trace(
        "time,b1_t,b2_t,b3_t,b4_t,chassis_power,fan_power", lambda s: f"{at(s)},1,1,1,1,9,2"
    ),
    "does not cover": trace(seconds=range(20, 700, 5)),
    "line 35: the core phase has a gap of 60 s": trace(
        seconds=[*range(-60, 101, 5), *range(160, 700, 5)]
    ),
    "line 15: within the core phase, b_w has no reading": trace(
        "time,a_w,b_w", lambda s: f"{at(s)},1,{'' if s == 5 else 2}"
    ),
    "is negative": trace().replace("10:01:00,", "10:01:00,-"),
    "a_j falls": trace("time,a_j,b_j", lambda s: f"{at(s)},{(s + 60) % 400},{(s + 60) * 900}"),
    "same time": trace() + f"{at(5)},1\n",
    "has 3 cells": trace().replace(",3000", ",3,000"),
    "second header": trace("time,a_w,b_w", thirds) + "time,b_w,c_w\n",
    "the power is 0": trace().replace("10:01:00,3000", "10:01:00,0"),
    "is empty": "",
    "no power": trace(row=lambda s: f"{at(s)},0"),
}


@pytest.mark.parametrize("message", REFUSED)
def test_doubts_and_faults_in_a_trace_are_named(perwatt, message):
    run = green(perwatt, REFUSED[message], status=2)
    assert message in run.err and "power.csv" in run.err and run.result is None


def test_a_trace_runs_through_the_hour_that_came_twice(perwatt):
    def row(minute):
        local = datetime(2024, 10, 27, 1) + timedelta(minutes=minute - 60 * (minute >= 120))
        return f"{local},{3000 if minute >= 120 else 500}"

    power, hpl = trace(row=row, seconds=range(240)), log(start=datetime(2024, 10, 27, 1, 10))
    run = green(perwatt, power, "--run-zone UTC --power-zone Europe/Berlin", hpl)
    assert run.result["core_power_w"] == pytest.approx(3000)


@pytest.mark.parametrize(
    "header, cells, cause",
    [
        ("pdu1_w,pdu2_w", lambda s: f"1000,{1200 if s < 200 else 0}", "pdu2_w goes to or from 0"),
        ("power_w", lambda s: 65535000 if s == 100 else 3000, "ten times its median"),
    ],
)
def test_a_meter_that_would_skew_the_figure_is_refused(perwatt, header, cells, cause):
    assert (
        cause
        in green(perwatt, trace(f"time,{header}", lambda s: f"{at(s)},{cells(s)}"), status=2).err
    )


@pytest.mark.parametrize(
    "header",
    [
        "a_w,b_w,total_w",
        "inlet_w,outlet1_w,outlet2_w",
        "node_w,gpu1_w,gpu2_w",
        "Load (W),Rated capacity (W),Voltage",
        "power.draw [W],power.draw.instant [W],utilization.gpu [%]",
        "power_1min_w,power_5min_w,power_15min_w",
        "rapl:0 (W),rapl:0:0 (W),rapl:1 (W)",
        "power_w,power1_w,power2_w",
        "Power (W),Power (W),Power (W)",
    ],
)
def test_columns_that_are_not_plainly_alike_are_never_added(perwatt, header):
    power = trace(f"time,{header}", lambda s: f"{at(s)},3000,700,500")
    error = green(perwatt, power, status=2).err
    assert "--column" in error and header.split(",")[1] in error


def test_a_coarse_counter_is_read_from_tick_to_tick(perwatt):
    counter = trace("time,energy_kwh", lambda s: f"{at(s)},{(s + 900) // 160 / 10}")
    assert green(perwatt, counter).result["core_power_w"] == pytest.approx(2250)
