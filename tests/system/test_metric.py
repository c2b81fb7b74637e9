"""--metric: the program's own figure of merit, in measure, compare and tune."""

import subprocess

import pytest
from harness import PROGRAM, SIMULATED_TIME, watts

RATE = ["--metric", r"Performance:\s+([0-9.]+)"]


def measure(perwatt, script, *options, **more):
    return perwatt(["measure", *RATE, *options], "sh", "-c", script, **more)


def test_the_last_rate_is_taken_with_its_unit_and_the_output_passes_unchanged(perwatt, new_node):
    new_node().add_rapl().serve()
    output = "Performance: 1 ns/day\r\nPerformance: 48.0 ns/day, 0.5 hours/ns\nno end of line"
    script = f"sleep 0.3; printf '{output}'; echo complaint >&2"
    run = measure(perwatt, script, "--html", "page.html")
    result = run.result
    assert run.out == output.replace("\r", "") and run.err.startswith("complaint\n")
    assert (result["metric"], result["metric_unit"]) == (48, "ns/day")
    assert result["metric_per_kwh"] == pytest.approx(2 / (watts(result) / 1000))
    assert "ns per kWh" in run.err and "ns per kWh" in (perwatt.folder / "page.html").read_text()


def test_stderr_is_searched_and_a_unit_may_head_the_column(perwatt):
    script = "printf '              (ns/day)  (hour/ns)\nPerformance:    12.000      2.000\n' >&2"
    result = measure(perwatt, script).result
    assert (result["metric"], result["metric_unit"]) == (12, "ns/day")
    assert result["metric_per_w"] is None
    assert measure(perwatt, script, "--metric-unit", "steps/s").result["metric_unit"] == "steps/s"


def test_much_output_keeps_its_order_where_both_streams_meet(perwatt):
    script = "for i in $(seq 300); do echo $i; echo $i >&2; done; seq 300000; echo Performance: 3."
    run = measure(perwatt, script, stderr=subprocess.STDOUT)
    numbers = [*(i // 2 for i in range(2, 602)), *range(1, 300001)]
    assert run.out.startswith("".join(f"{n}\n" for n in numbers)) and run.result["metric"] == 3


@pytest.mark.parametrize(
    "output, reason",
    [
        ("nothing", "no line of its output matches"),
        ("Performance: 0.000", "not a rate above zero"),
        ("Performance: 1,500", "'1,500', which can be read in two ways"),
        ("Performance: 1 234.5", "'1 234.5', which can be read in two ways"),
        ("Performance: 12 ms", "--metric-unit ms/step"),
    ],
)
def test_a_run_without_a_sound_rate_fails_with_its_reason(perwatt, output, reason):
    run = measure(perwatt, f"echo {output}", status=1)
    assert reason in run.err and reason in run.result["runs"][0]["metric_error"]
    assert run.result["metric"] is None


@pytest.mark.parametrize(
    "pattern, line, rate, unit",
    [
        (r"([0-9.]+) ns/day", "1,234.5 ns/day", 1234.5, "ns/day"),
        (r"([0-9.]+) ns/day", "1.5e+03 ns/day", 1500, "ns/day"),
        (r"([0-9]+) ns/day", "at 12.25 ns/day", 12.25, "ns/day"),
        (r"([0-9.]+) ns/day", "at 1\u202f234.5 ns/day", 1234.5, "ns/day"),
        (r"rate ([0-9.]+)", "rate 1.5e+03 GFLOPS", 1500, "GFLOPS"),
        (r"rate ([0-9.]+)", "rate 12,5 it/s", 12.5, "it/s"),
        (r"rate ([0-9.]+)", "rate 1.234,5 it/s", 1234.5, "it/s"),
        (r"rate ([0-9.]+)", "rate 1,234,567 it/s", 1234567, "it/s"),
        (r"rate ([0-9. ]+) it", "rate 1 234.5 it/s", 1234.5, "it/s"),
        (r"step \d+ ([0-9.]+)", "step 1 234.5 it/s", 234.5, "it/s"),
        (r"^\d+,([0-9.]+)", "1,234.5", 234.5, ""),
        (r"rate,([0-9.]+)", "rate,1.5,2.5", 1.5, ""),
        (r"([0-9.]+) s/step", "0.25 s/step", 4, "step/s"),
        (r"([0-9.]+) hours/ns", "0.5 hours/ns", 2 / 3600, "ns/s"),
        (r"step\): ([0-9.]+)", "Time (ms/step): 20", 50, "step/s"),
        (r"day = +([0-9.]+)", "ns/day =  12.0  seconds/ns = 7200.0", 12, "ns/day"),
    ],
)
def test_a_figure_is_read_whole_and_as_a_rate(perwatt, pattern, line, rate, unit):
    result = perwatt(["measure", "--metric", pattern], "echo", line).result
    assert (result["metric"], result["metric_unit"] or "") == (pytest.approx(rate), unit)


def test_a_run_whose_unit_differs_from_the_first_fails(perwatt):
    script = "if [ {x} = a ]; then echo Performance: 900 MB/s; else echo Performance: 1.2 GB/s; fi"
    words = ["tune", "--over", "x=a,b", "--objective", "time", *RATE]
    result = perwatt(words, "sh", "-c", script, status=1).result
    assert "'GB/s'" in result["trials"][1]["failure"]


def test_a_reader_that_has_had_enough_ends_the_command(perwatt):
    script = f"{PROGRAM} measure --metric 'y([0-9])' -- yes | head -1"
    assert perwatt("measure", "timeout", "60", "sh", "-c", script).out == "y\n"


def test_a_file_without_a_last_newline_is_not_read_twice(perwatt):
    log = ["--metric-file", "log"]
    for _ in range(2):
        assert measure(perwatt, "printf 'Performance: 5' > log", *log).result["metric"] == 5
    assert "nothing new" in measure(perwatt, "touch log", *log, status=1).err
    assert "no line of log" in measure(perwatt, "echo ' done' >> log", *log, status=1).err


def test_a_launcher_passes_on_the_rate_and_values_that_go_together(perwatt):
    words = ["tune", "--over", "ranks/threads=1/8,2/4", "--objective", "time", *RATE]
    script = "echo Performance: $RANKS$OMP_NUM_THREADS"
    result = perwatt([*words, "--launcher", "env RANKS={ranks}"], "sh", "-c", script).result
    assert [trial["metric"] for trial in result["trials"]] == pytest.approx([18, 24])
    assert result["best"]["setting"] == {"ranks": 2, "threads": 4}
    assert "(at a rate of 24)" in result["verdict"] and "at 25.0%." in result["verdict"]


def test_a_file_is_searched_for_this_runs_rate_only(perwatt):
    log = ["--metric-file", "log"]
    assert measure(perwatt, "echo Performance: 5 > log", *log).result["metric"] == 5
    assert "nothing new to log" in measure(perwatt, "true", *log, status=1).err
    assert "no line of log" in measure(perwatt, "echo more >> log", *log, status=1).err
    assert measure(perwatt, "echo Performance: 7 >> log", *log).result["metric"] == 7


@pytest.mark.parametrize(
    "words, cause",
    [
        ("measure --metric (a", "not a regular expression"),
        ("measure --metric (a)(b)", "one group"),
        ("measure --metric-file log", "go with --metric"),
        ("tune --over cpu-clock --online --metric (a)", "--online"),
    ],
)
def test_bad_usage_runs_nothing(perwatt, words, cause):
    run = perwatt(words, "echo", "ran", status=2)
    assert cause in run.err and run.out == ""


@SIMULATED_TIME
def test_runs_of_a_fixed_duration_are_compared_by_their_rates(perwatt, new_node):
    new_node().add_rapl().serve()
    for name, rate in [("a.json", 10), ("b.json", 20)]:
        script = (
            f"echo >> {name}.count; sleep 0.2; echo Performance: {rate}.$(wc -l < {name}.count)"
        )
        measure(perwatt, script + " ns/day", "--runs", "3")
        perwatt.result_file.rename(perwatt.folder / name)
    run = perwatt("compare a.json b.json --html page.html")
    assert run.result["metric"]["ratio"] == pytest.approx(20.2 / 10.2, rel=1e-3)
    assert run.result["metric_yield"]["ratio"] == pytest.approx(20.2 / 10.2, rel=1e-3)
    assert "98.0% more ns/day" in run.result["verdict"] and "ns per kWh" in run.out
    assert "b.json.count" in (perwatt.folder / "page.html").read_text()


def test_tune_goes_by_the_rate_and_a_quiet_machine_takes_two_pairs(perwatt):
    words = ["tune", "--over", "rate=10,none,12,11", "--objective", "time", *RATE]
    run = perwatt(words, "echo", "Performance: {rate} steps/s")
    result = run.result
    assert result["best"]["setting"] == {"rate": 12} and result["runs"] == 9
    assert result["best"]["metric"] == pytest.approx(12) and "12 steps/s" in result["verdict"]
    assert "no line" in result["trials"][1]["failure"]


def test_noise_that_hides_the_answer_is_inconclusive(perwatt):
    rates = "100 101 108 96 109 94 95 107 95 106 104 98 108 96 97 106 99 105 107 97 107 95"
    script = f": {{x}}; echo >> count; set -- {rates}; shift $(($(wc -l < count) - 1)); "
    words = ["tune", "--over", "x=a,b", "--objective", "time", "--html", "page.html", *RATE]
    result = perwatt(words, "sh", "-c", script + "echo Performance: $1").result
    fresh = result["confirmation"]
    assert result["outcome"] == "inconclusive" and result["best"] == result["baseline"]
    assert len(fresh["winner_runs"]) == 10 < fresh["pairs_to_settle"] and fresh["noise"] > 0.04
    assert f"--confirm {fresh['pairs_to_settle']}" in result["verdict"]
    assert "Inconclusive" in (perwatt.folder / "page.html").read_text()


def test_values_that_go_together_are_tried_together(perwatt):
    words = ["tune", "--over", "ranks/threads=1/8,2/4,4/4", "--objective", "time", "--confirm", "0"]
    run = perwatt([*words, *RATE], "sh", "-c", "echo Performance: {ranks} $OMP_NUM_THREADS")
    assert run.out.splitlines() == [f"Performance: {pair}" for pair in ("1 8", "2 4", "4 4")]
    assert run.result["best"]["setting"] == {"ranks": 4, "threads": 4}
    assert run.result["job_line"].startswith("OMP_NUM_THREADS=4 ")
    for values, cause in [("1/8,2", "'2' has 1 value"), ("1/x,2/4", "not a value for threads")]:
        assert (
            cause in perwatt(f"tune --over ranks/threads={values}", "echo", "{ranks}", status=2).err
        )
