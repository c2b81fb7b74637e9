import json
import signal
import subprocess

import pytest
from harness import PROGRAM, REAL_TIME, SIMULATED_TIME, WAIT_AT_GATE, marking, paced

pytestmark = SIMULATED_TIME

CLOCKS = "--over cpu-clock=1GHz,1.5GHz,2GHz,2.5GHz"


def test_finds_the_optimum_of_the_power_law_and_leaves_all_as_found(perwatt, new_node):
    node = new_node().add_rapl().serve()
    found = node.settings()
    run = perwatt(f"tune {CLOCKS} --max-slowdown none", *paced(1.2))
    baseline, best = run.result["baseline"], run.result["best"]
    assert best["setting"] == {"cpu-clock": 2000} and run.result["outcome"] == "confirmed_gain"
    assert baseline["setting"] == {"cpu-clock": 3000} and baseline["as_found"] == ["cpu-clock"]
    assert best["energy_j"] / baseline["energy_j"] == pytest.approx(60 / (80 / 3 + 45), rel=0.01)
    assert (
        len(run.result["trials"]) == 5 and 2 <= len(run.result["confirmation"]["winner_runs"]) <= 10
    )
    assert run.err.splitlines()[-1] == run.result["verdict"]
    assert run.result["verdict"].startswith("Use cpu-clock=2GHz: it saves 1")
    assert "only part of the node" in run.err and "Up to 24 more runs" in run.err
    achieved = [trial["achieved_clocks_mhz"]["cpu-clock"] for trial in run.result["trials"]]
    assert achieved == pytest.approx([3000, 1000, 1500, 2000, 2500], rel=1e-3)
    assert "achieved clock" in run.err
    assert run.result["job_line"].startswith("perwatt measure --set cpu-clock=2GHz -- ")
    assert run.result["fastest"] == baseline and run.result["least_energy"] == best
    profile = perwatt.result_file.rename(perwatt.folder / "tuned.json")
    assert perwatt(f"measure --profile {profile}", "true").result["setting"] == {"cpu-clock": 2000}
    assert node.settings() == found and node.journals() == []


def test_keeps_the_baseline_when_every_saving_is_too_slow(perwatt, new_node):
    new_node().add_rapl().serve()
    result = perwatt("tune --over cpu-clock=2GHz", *paced(0.9)).result
    assert result["best"] == result["baseline"] and "5% slowdown limit" in result["verdict"]


def test_a_bare_knob_stands_for_the_hardwares_range(perwatt, new_node):
    new_node(driver="acpi-cpufreq").serve()
    result = perwatt(
        "tune --over cpu-clock --objective time --confirm 0 --exhaustive", "true"
    ).result
    assert [t["setting"]["cpu-clock"] for t in result["trials"][1:]] == [2500, 2000, 1500, 1000]


def test_energy_without_a_meter_is_refused_before_any_run(perwatt):
    run = perwatt("tune --over threads=1,2", "touch", "ran", status=1)
    assert "--objective time" in run.err and list(perwatt.folder.iterdir()) == []


def test_tunes_parameters_for_time_without_a_meter_and_a_failure_never_wins(perwatt):
    script = (
        "case {mode} in slow) sleep 0.3;; fast) sleep 0.05;; crash) kill -9 $$;; *) exit 3; esac"
    )
    run = perwatt("tune --over mode=slow,broken,crash,fast --objective time", "sh", "-c", script)
    assert (
        run.result["best"]["setting"] == {"mode": "fast"} and run.result["best"]["energy_j"] is None
    )
    assert [trial["exit_status"] for trial in run.result["trials"]] == [0, 3, 137, 0]
    assert "failed: exit status 3" in run.err and "energy was not measured" in run.err


def test_every_combination_reaches_the_command_as_plain_text(perwatt):
    words = [
        "tune",
        "--over",
        "threads=3,5",
        "--over",
        "a=x y;$(id), {threads}",
        "--objective",
        "time",
    ]
    show = 'printf "%s|%s\\n" "${OMP_NUM_THREADS:-unset}" "$0"'
    run = perwatt([*words, "--confirm", "0"], "sh", "-c", show, "<{a}>${a}{b}")
    assert run.out.splitlines() == [
        f"{threads}|<{a}>${{a}}{{b}}"
        for threads, a in [
            ("unset", "x y;$(id)"),
            (3, "x y;$(id)"),
            (3, "{threads}"),
            (5, "x y;$(id)"),
            (5, "{threads}"),
        ]
    ]


def test_compares_per_unit_of_work_without_set_up(perwatt):
    script = """
steps, pause = {"short": (1, 0), "efficient": (10, 0.3)}["{job}"]
sleep(pause)
begin(b"solve"); sleep(0.4); work(b"solve", steps); end(b"solve")
"""
    result = perwatt(
        "tune --over job=short,efficient --objective time --confirm 0", *marking(script)
    ).result
    assert result["region"] == "solve" and result["best"]["setting"] == {"job": "efficient"}
    assert result["best"]["work"] == 10 and result["best"]["time_s"] == pytest.approx(0.4, rel=0.02)


def test_a_clock_that_does_not_hold_never_wins(perwatt, mounted_node):
    node = mounted_node().add_rapl().serve()
    for policy in node.policies:
        policy.firmware_limit = 2_000_000
    result = perwatt("tune --over cpu-clock=2.5GHz --confirm 0", *paced(0.2), status=1).result
    assert "read 2GHz" in result["trials"][1]["failure"] and result["best"] == result["baseline"]


def test_ctrl_c_restores_the_clock_and_keeps_the_finished_trials(perwatt, mounted_node):
    node = mounted_node().add_rapl().serve()
    found = node.settings()
    script = f"echo >> count; [ $(wc -l < count) -lt 3 ] || {{ exec {WAIT_AT_GATE}; }}; sleep 0.05"
    process = perwatt.start(f"tune {CLOCKS}", "sh", "-c", script, save=False)
    with perwatt.at_gate():
        process.send_signal(signal.SIGINT)
        run = perwatt.finish(process, status=-signal.SIGINT)
    assert node.settings() == found and node.journals() == []
    [saved] = perwatt.state.glob("perwatt/tune-*.json")
    result = json.loads(saved.read_text())
    assert (
        len(result["trials"]) == 2 and result["best"] is None and result["outcome"] == "unfinished"
    )
    assert str(saved) in run.err and "1GHz" in run.err


def test_a_failed_baseline_ends_the_tuning(perwatt):
    words = "tune --over threads=1,2 --objective time"
    assert len(perwatt(words, "false", status=1).result["trials"]) == 1
    assert "command not found" in perwatt(words, "no-such-command", status=127).err
    assert "never entered region 'x'" in perwatt(words + " --region x", "true", status=1).err


@REAL_TIME
def test_linpack_is_an_ordinary_client(perwatt):
    run = perwatt(
        "tune --over threads=1,2 --objective time --confirm 0 --check true",
        PROGRAM,
        "linpack",
        "-n",
        "500",
    )
    assert run.result["region"] == "linpack.solve"
    assert {trial["work"] for trial in run.result["trials"]} == {500 * 500 * (2 / 3 * 500 + 1.5)}
    assert "1 thread," in run.out


@pytest.mark.parametrize(
    "words, cause",
    [
        ("", "what to tune"),
        ("--over size=1,2", "{size} stands nowhere"),
        ("--over n", "has no value"),
        ("--over n=1", "only one setting"),
        ("--over threads=0", "not a value for threads"),
        ("--over n=1,2 --objective speed", "not an objective"),
        ("--over n=1,2 --max-slowdown 0.05", "percentage"),
        ("--over n=1,2 --confirm 1", "no interval"),
        ("--over n=" + ",".join(map(str, range(1001))), "over 1000"),
    ],
    ids=lambda text: text[:30],
)
def test_bad_usage_exits_2_and_names_the_cause(perwatt, words, cause):
    run = perwatt(f"tune {words}", "echo", "{n}", status=2)
    assert cause in run.err and run.out == ""


def test_five_runs_find_the_optimum_in_the_hardwares_range(perwatt, mounted_node):
    mounted_node().add_rapl().serve()
    result = perwatt("tune --over cpu-clock --max-slowdown none --confirm 0", *paced(1)).result
    assert len(result["trials"]) <= 5 and len(result["predictions"]) == 21
    gigahertz = result["best"]["setting"]["cpu-clock"] / 1000
    assert 80 / gigahertz + 5 * gigahertz**2 < 60 * 1.02


def test_base_power_moves_the_optimum_up(perwatt, mounted_node):
    mounted_node().add_rapl().serve()
    words = (
        "tune --over cpu-clock=1.5GHz,2GHz,2.5GHz --max-slowdown none --confirm 0 --base-power 150W"
    )
    result = perwatt(words, *paced(1.5)).result
    assert result["best"]["setting"] == {"cpu-clock": 2500} and "part of the node" not in str(
        result
    )


def test_a_hung_trial_is_killed_with_its_children_and_the_rest_go_on(perwatt):
    script = "[ {x} = hang ] && { (sleep 1.5; touch survivor) & wait; }; sleep 0.1"
    words = "tune --over x=a,hang,b --objective time --confirm 0 --trial-timeout 0.5s"
    result = perwatt(words, "sh", "-c", script).result
    assert [trial["failure"] is None for trial in result["trials"]] == [True, False, True]
    assert "hung" in result["trials"][1]["failure"]
    perwatt.await_all_processes()
    assert not (perwatt.folder / "survivor").exists()


def test_an_implausibly_short_trial_wins_only_if_it_is_checked(perwatt):
    words = ["tune", "--over", "t=1,0", "--objective", "time", "--confirm", "0"]
    run = perwatt(words, "sleep", "{t}", status=1)
    assert run.result["best"]["setting"] == {"t": 1} and "implausibly short" in run.err
    assert perwatt([*words, "--check", "true"], "sleep", "{t}").result["best"]["setting"] == {
        "t": 0
    }


def test_prepare_and_check_surround_each_trial_unmetered(perwatt):
    steps = [
        "--prepare",
        "echo before {x} >> log; sleep 0.3",
        "--check",
        "echo after >> log; [ {x} = a ]",
    ]
    result = perwatt(
        ["tune", "--over", "x=a,b", "--objective", "time", *steps], "true", status=1
    ).result
    assert (perwatt.folder / "log").read_text() == "before a\nafter\nbefore b\nafter\n"
    assert result["trials"][0]["time_s"] < 0.3 and "--check" in result["trials"][1]["failure"]


def test_stops_before_the_allocation_ends_and_resumes_later(perwatt):
    words = "tune --over x=a,b,c,d --objective time --confirm 0"
    command = ["sh", "-c", "echo {x} >> log; sleep 0.4"]
    end = {"SLURM_JOB_END_TIME": str(perwatt.clock.unix_time() + 6.3), "SLURM_JOB_NODELIST": "n1"}
    first = perwatt(words, *command, env=end, status=1)
    done = len(first.result["trials"])
    assert 0 < done < 4 and "--resume" in first.err
    perwatt.result_file.rename(perwatt.folder / "old.json")
    log = perwatt.folder / "log"
    for nodes, again in {"n1": "", "n2": "a"}.items():
        log.unlink()
        result = perwatt(
            words + " --resume old.json", *command, env={"SLURM_JOB_NODELIST": nodes}
        ).result
        assert (
            "".join(log.read_text().split()) == again + "abcd"[done:] and len(result["trials"]) == 4
        )
    assert "another tuning" in perwatt(words + " --resume old.json", "echo", "{x}", status=2).err


def test_the_model_searches_a_parameter_with_no_physics(perwatt):
    script = "import math; sleep(0.05 + 0.03 * math.log2({tile} / 64) ** 2)"
    tiles = ",".join(str(2**power) for power in range(3, 11))
    result = perwatt(
        f"tune --over tile={tiles} --objective time --confirm 0 --budget 7", *marking(script)
    ).result
    assert len(result["trials"]) <= 7 and result["best"]["setting"]["tile"] in (32, 64, 128)


def test_a_caveat_says_if_the_rest_of_the_run_suffers(perwatt):
    script = 'begin(b"io"); sleep(0.2 / {x}); work(b"io", 1); end(b"io"); sleep(0.4 * {x})'
    run = perwatt("tune --over x=1,3 --objective time --confirm 0", *marking(script))
    assert "in region 'io'" in run.result["verdict"] and "the whole run costs" in run.err


def test_a_cold_first_run_is_not_the_baseline(perwatt, mounted_node):
    mounted_node().add_rapl().serve()
    script = "[ -e warm ] || sleep 1.5; touch warm; sleep 0.2"
    result = perwatt("tune --over cpu-clock=2GHz --confirm 0", "sh", "-c", script).result
    assert result["baseline"]["time_s"] < 1 and result["trials"][1]["failure"] is None


def test_a_winner_that_fails_in_a_fresh_run_gives_way_to_the_next(perwatt):
    script = "[ {t} = 0.15 ] && { mkdir once || exit 3; }; sleep {t}"
    result = perwatt("tune --over t=0.5,0.15,0.25 --objective time", "sh", "-c", script).result
    assert result["trials"][1]["failure"] == "exit status 3"
    assert result["best"]["setting"] == {"t": 0.25}


def test_a_hung_check_fails_its_trial_and_a_hung_trial_keeps_the_deadline(perwatt):
    words = "tune --over x=a,b --objective time --confirm 0".split()
    check = ["--trial-timeout", "0.5s", "--check", "[ {x} = a ] || sleep 100"]
    assert "--check hung" in perwatt(words + check, "true", status=1).result["trials"][1]["failure"]
    hang = ["sh", "-c", "[ {x} = a ] || sleep 100"]
    run = perwatt([*words, "--time-limit", "6s"], *hang, status=1)
    assert len(run.result["trials"]) == 1 and "time limit" in run.err


def test_no_output_replaces_another(perwatt):
    words = "tune --over x=a,b --objective time --confirm 0"
    assert "two different" in perwatt(words + " --csv s --profile ./s", "echo", "{x}", status=2).err
    perwatt(words + " --json done.json", "echo", "{x}", save=False)
    again = words + " --json done.json --resume done.json"
    assert "finished" in perwatt(again, "echo", "{x}", save=False, status=2).err


def test_a_clock_that_does_not_move_is_a_failure_and_not_no_gain(perwatt, new_node):
    node = new_node(packages=1).add_rapl()
    for policy in node.policies:
        node.tree.add(policy.folder, {"scaling_cur_freq": 3_000_000})
    node.serve()
    run = perwatt("tune --over cpu-clock=2GHz,2.5GHz", "sleep", "0.3", status=1)
    assert run.result["outcome"] == "inconclusive" and run.result["trials"][2]["missed_clock"]
    assert "set to 2GHz, but the clock stayed at 3GHz" in run.result["verdict"]


@pytest.mark.parametrize("shell, word", [("sh", "a\nb\t\\n'é\x1b"), ("bash", "end\n\n")])
def test_the_printed_job_line_runs_as_the_trials_did(perwatt, shell, word):
    (perwatt.folder / "my input").write_text("from stdin")
    words = "tune --over x=a,b --objective time --confirm 0 --quiet"
    with (perwatt.folder / "my input").open() as stream:
        run = perwatt(words, "sh", "-c", 'printf %s "$0"; cat; : {x}', word, stdin=stream)
    [line] = [line for line in run.err.splitlines() if line.startswith("For a job script: ")]
    job = [shell, "-c", line.removeprefix("For a job script: ")]
    assert subprocess.check_output(job, cwd=perwatt.folder, text=True) == word + "from stdin"
    assert "baseline" not in run.err and run.err.endswith(run.result["verdict"] + "\n")
