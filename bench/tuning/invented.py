"""Invented programs whose true gain is known, tuned with the default options."""

from collections import Counter
from collections.abc import Callable
from statistics import mean

from bench.tuning.cases import Case, Condition, Point, Workload
from bench.tuning.driver import Answer, tune_all

LIMIT = 0.05


def program(name: str, knob: str, truths: dict[float, tuple[float, float]]) -> Workload:
    times: dict[Point, float] = {(value,): time for value, (time, _) in truths.items()}
    energies: dict[Point, float] = {(value,): energy for value, (_, energy) in truths.items()}
    return Workload("invented", name, [knob], times, energies)


def by_clock(name: str, bound: float, watts: Callable[[float], float]) -> Workload:
    """On 21 clocks from 1 to 3 GHz, with this share of the time following the clock."""
    times = {mhz: 1 - bound + bound * 3000 / mhz for mhz in range(1000, 3001, 100)}
    return program(name, "core_mhz", {f: (t, t * watts(f / 1000)) for f, t in times.items()})


def cubic_watts(ghz: float) -> float:
    return 80 + 5 * ghz**3


def with_step(height: float, edge: int) -> Workload:
    """On the same clocks, with a time that is flat down to `edge`, and this share longer below."""
    times = {mhz: 1 + (height if mhz < edge else 0) for mhz in range(1000, 3001, 100)}
    truths: dict[float, tuple[float, float]] = {
        f: (t, t * cubic_watts(f / 1000)) for f, t in times.items()
    }
    return program(f"{height:.0%} longer below {edge} MHz", "core_mhz", truths)


NEAR_LIMIT = by_clock("17% clock-bound", 0.17, cubic_watts)
MEMORY_BOUND = by_clock("memory-bound", 0.01, cubic_watts)
TWO_VALUES = program("one of two values is 10% better", "variant", {2: (1, 100), 1: (0.9, 90)})
SAME_TIME = program(
    "one of two values saves 10% in the same time", "variant", {2: (1, 100), 1: (1, 90)}
)
TOO_SLOW = program("one of two values is 8% slower", "variant", {2: (1, 100), 1: (1.08, 80)})
STEPS = [with_step(height, edge) for height, edge in ((0.06, 2600), (0.08, 2300), (0.15, 1800))]
TEN_PERCENT = by_clock("the best clock saves 10%", 0, lambda ghz: 90 + 10 * (ghz**3 - 1) / 26)
EQUAL_VALUES = program("two equal values", "variant", {2: (1, 100), 1: (1, 100)})
EQUAL_CLOCKS = by_clock("21 equal clocks", 0, lambda ghz: 100)

QUIET = Condition("0.1% noise", noise=0.001)
NOISY = Condition("5% noise", noise=0.05)
DRIFTING = Condition("2% noise, 3% drift", noise=0.02, drift=0.03)
OUTLIERS = Condition("1% noise, outliers", noise=0.01, outlier_share=0.05)
WANDERING = Condition("2% noise, 3% random walk", noise=0.02, wander=0.03)


def is_claim(answer: Answer) -> bool:
    return answer.outcome == "confirmed_gain"


def has_most_of_the_saving(answer: Answer) -> bool:
    saving = answer.case.workload.saving
    return is_claim(answer) and saving(answer.choice) >= 0.85 * saving(answer.case.ideal)


def is_over_the_limit(answer: Answer) -> bool:
    return answer.case.breaks_limit(answer.choice)


def is_brief(answer: Answer) -> bool:
    return is_claim(answer) and len(answer.visits) <= 9


Check = tuple[str, Callable[[Answer], bool], str]
LIMIT_CHECKS: list[Check] = [
    ("confirm 85% of the saving", has_most_of_the_saving, "at least 97"),
    ("are a point over the limit", is_over_the_limit, "at most 2"),
]
FOUND: list[Check] = [("confirm a gain", is_claim, "at least 90")]
CLAIMED: list[Check] = [("claim a gain", is_claim, "at most 2.5")]
BRIEF: list[Check] = [("confirm it within 9 runs", is_brief, "100")]

TRIALS: list[tuple[Workload, Condition, list[Check]]] = [
    *((NEAR_LIMIT, Condition(f"{n}% noise", n / 100), LIMIT_CHECKS) for n in (1, 1.5, 2)),
    *((w, c, FOUND) for w in (TWO_VALUES, TEN_PERCENT) for c in (NOISY, DRIFTING, WANDERING)),
    *((w, c, CLAIMED) for w in (EQUAL_VALUES, EQUAL_CLOCKS) for c in (NOISY, DRIFTING, WANDERING)),
    *((w, QUIET, BRIEF) for w in (TWO_VALUES, MEMORY_BOUND, NEAR_LIMIT)),
    *((SAME_TIME, c, FOUND) for c in (NOISY, DRIFTING, OUTLIERS)),
    (TOO_SLOW, NOISY, [("recommend it", is_claim, "few")]),
    *((w, QUIET, LIMIT_CHECKS) for w in STEPS),
]


def report(tunings: int, first_seed: int) -> None:
    seeds = range(first_seed, first_seed + tunings)
    print(f"\nSimulated programs, {tunings} tunings each, in percent of them")
    for workload, condition, checks in TRIALS:
        answers = tune_all([Case(workload, condition, LIMIT, seed) for seed in seeds])
        outcomes = Counter(answer.outcome for answer in answers)
        print(
            f"{workload.name}; {condition.name}: {mean(len(a.visits) for a in answers):.1f} runs, "
            f"{100 * outcomes['inconclusive'] / tunings:.1f} inconclusive, "
            f"{100 * outcomes['no_gain'] / tunings:.1f} no gain"
        )
        for label, holds, target in checks:
            share = 100 * sum(map(holds, answers)) / tunings
            print(f"  {share:5.1f} {label} (target: {target})", flush=True)
