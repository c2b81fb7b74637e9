"""Recorded sweeps, replayed as they are and with disturbances added."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from statistics import mean

from bench.tuning import bayes, rivals
from bench.tuning.cases import MOST_RUNS, REPLAY, Case, Condition, Point, Workload, sample_cases
from bench.tuning.driver import Answer, Fitted, tune_all

LIMITS = {"none": math.inf, "5%": 0.05}
GRID: list[Fitted] = list(product((0.5, 1, 2), (0.3, 0.8)))
CONDITIONS = [
    Condition("no noise"),
    *(Condition(f"{n}% noise", noise=n / 100) for n in (1, 2, 5)),
    Condition("2% noise, 3% drift", noise=0.02, drift=0.03),
    Condition("1% noise, outliers", noise=0.01, outlier_share=0.05),
    Condition("1% noise, a cliff", noise=0.01, has_cliff=True),
    Condition("replay, a cliff", has_cliff=True, is_replay=True),
]
Choices = list[tuple[Case, Point]]


def excess_by_file(choices: Iterable[tuple[Case, Point]]) -> dict[str, float]:
    excesses = defaultdict(list)
    for case, choice in choices:
        excesses[case.workload.file].append(100 * case.excess(choice))
    return {file: mean(values) for file, values in excesses.items()}


def score(choices: Iterable[tuple[Case, Point]]) -> float:
    """The mean over the files, so that one with many workloads weighs no more than another."""
    return mean(excess_by_file(choices).values())


def ours(answers: Iterable[Answer]) -> Choices:
    return [(answer.case, answer.choice) for answer in answers]


def quadratic(answers: list[Answer]) -> Choices:
    """With as many runs as perwatt made."""
    return [
        (
            a.case,
            rivals.quadratic_fit(a.case, rivals.default_budget(a.case.workload), len(a.visits)),
        )
        for a in answers
    ]


def fixed(answers: list[Answer]) -> Choices:
    groups = defaultdict(list)
    for answer in answers:
        groups[answer.case.workload.file].append(answer.case)
    settings = {file: rivals.best_fixed_setting(cases) for file, cases in groups.items()}
    return [(c, c.workload.nearest(settings[file])) for file in groups for c in groups[file]]


METHODS: list[Callable[[list[Answer]], Choices]] = [ours, quadratic, fixed]


def mishaps(answers: list[Answer]) -> tuple[int, int]:
    """The choices that break the limit, and those that take 1% more energy than the baseline."""
    return (
        sum(answer.case.breaks_limit(answer.choice) for answer in answers),
        sum(answer.case.workload.saving(answer.choice) < -0.01 for answer in answers),
    )


@dataclass
class Study:
    files: list[list[Workload]]
    seeds: int
    constants: dict[str, Fitted] | None = None
    """By device, the constants that are best for the others. Without them, the product's."""

    def cases(self, condition: Condition, limit: float, each: int) -> list[Case]:
        return sample_cases(self.files, condition, limit, self.seeds, each)

    def tune(self, cases: list[Case]) -> list[Answer]:
        constants = self.constants
        return tune_all(cases, [constants[c.workload.device] for c in cases] if constants else None)

    def leave_each_device_out(self, each: int) -> None:
        cases = [case for limit in LIMITS.values() for case in self.cases(REPLAY, limit, each)]
        choices = {fitted: ours(tune_all(cases, [fitted] * len(cases))) for fitted in GRID}

        def best_without(device: str) -> Fitted:
            return min(
                GRID, key=lambda f: score(c for c in choices[f] if c[0].workload.device != device)
            )

        self.constants = {
            device: best_without(device)
            for device in sorted({case.workload.device for case in cases})
        }
        print("Roughness and own share that are best without each device:", self.constants)
        print(f"Best with all: {best_without('')}; the product has {tune_all(cases[:1])[0].fitted}")

    def report_replays(self, each: int) -> None:
        print("\nReplayed, no noise: mean excess energy in percent, with no limit and with 5%")
        print(f"{'':30}" + f"{'perwatt':>10}{'quadratic':>10}{'fixed':>10}" * len(LIMITS))
        answers = [self.tune(self.cases(REPLAY, limit, each)) for limit in LIMITS.values()]
        columns = [excess_by_file(method(some)) for some in answers for method in METHODS]
        for file in columns[0]:
            print(f"{file:30}" + "".join(f"{column[file]:10.2f}" for column in columns))
        print(f"{'mean':30}" + "".join(f"{mean(column.values()):10.2f}" for column in columns))
        broken, worse = mishaps(sum(answers, []))
        print(
            f"Of {sum(map(len, answers))} choices, {broken} break the limit, and {worse} take 1% "
            "more energy than the baseline.\nTargets: a mean of 0.5, no file above 1, and none.",
            flush=True,
        )

    def report_conditions(self, each: int) -> None:
        print("\nThe whole procedure on the sweeps, with simulated disturbances")
        names = ("limit", "runs", "perwatt", "quadratic", "fixed", "over", "worse", "of")
        print(f"{'':22}" + "".join(f"{name:>10}" for name in names))
        for condition, (label, limit) in product(CONDITIONS, LIMITS.items()):
            answers = self.tune(self.cases(condition, limit, each))
            print(
                f"{condition.name:22}{label:>10}{mean(len(a.visits) for a in answers):10.1f}"
                + "".join(f"{score(method(answers)):10.2f}" for method in METHODS)
                + "".join(f"{count:10}" for count in (*mishaps(answers), len(answers))),
                flush=True,
            )

    def report_optimiser(self, cache: Path) -> None:
        print("\nscikit-optimize, on one workload of each file for each seed: mean excess energy")
        names = ("limit", "perwatt", "same runs", "50 runs", "to match")
        print(f"{'':34}" + "".join(f"{name:>10}" for name in names))
        noisy = Study(self.files, min(self.seeds, 3)).cases(CONDITIONS[2], LIMITS["5%"], 1)
        starts = {"as geopmopt": bayes.AS_GEOPMOPT, "eager": bayes.EAGER}
        for label, limit in LIMITS.items():
            answers = self.tune(self.cases(REPLAY, limit, 1))
            for start, random_runs in starts.items():
                print_optimiser_row(
                    f"{'replay, ' + start:34}{label:>10}", answers, random_runs, cache
                )
        print_optimiser_row(
            f"{'2% noise, as geopmopt':34}{'5%':>10}", self.tune(noisy), bayes.AS_GEOPMOPT, cache
        )


def print_optimiser_row(label: str, answers: list[Answer], random_runs: int, cache: Path) -> None:
    """To match is the least multiple of perwatt's runs at which the optimiser does as well."""
    histories = [bayes.choices_by_run(answer.case, random_runs, cache) for answer in answers]

    def score_at(multiple: float) -> float:
        return score(
            (answer.case, history[min(round(multiple * len(answer.visits)), MOST_RUNS) - 1])
            for answer, history in zip(answers, histories)
        )

    own = score(ours(answers))
    match = next((f"{m / 10}x" for m in range(10, 101) if score_at(m / 10) <= own), "never")
    print(
        f"{label}{own:10.2f}{score_at(1):10.2f}{score_at(MOST_RUNS):10.2f}{match:>10}", flush=True
    )
