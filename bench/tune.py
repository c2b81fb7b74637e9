"""Replays recorded sweeps through perwatt tune, beside random search and a quadratic fit."""

import argparse
import csv
import json
import math
import os
import random
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median

from bench.process import PERWATT, run

KNOBS = ("core_mhz", "mem_mhz", "uncore_mhz", "power_cap_w")
LIMITS = {"none": math.inf, "5%": 1.05}
Point = tuple[float, ...]


@dataclass(frozen=True)
class Workload:
    file: Path
    name: str
    knobs: list[str]
    times: dict[Point, float]
    energies: dict[Point, float]

    @property
    def baseline(self) -> Point:
        return max(self.times)

    @property
    def budget(self) -> int:
        return min(2 + 3 * len(self.knobs), len(self.times))

    def allows(self, point: Point, limit: float) -> bool:
        return self.times[point] <= limit * self.times[self.baseline]

    def excess(self, choice: Point, limit: float) -> float:
        """A choice that breaks the limit scores as the baseline."""
        best = min(energy for point, energy in self.energies.items() if self.allows(point, limit))
        return self.energies[choice if self.allows(choice, limit) else self.baseline] / best - 1


def read_workloads(file: Path) -> list[Workload]:
    groups = defaultdict(list)
    with file.open(newline="") as stream:
        for row in csv.DictReader(stream):
            groups[row["workload"]].append(row)
    workloads = []
    for name, rows in groups.items():
        knobs = [knob for knob in KNOBS if len({row[knob] for row in rows}) > 1]
        points = {tuple(float(row[knob]) for knob in knobs): row for row in rows}
        times, energies = (
            {point: float(row[key]) for point, row in points.items()}
            for key in ("time_s", "energy_j")
        )
        if knobs:
            workloads.append(Workload(file, name, knobs, times, energies))
    return workloads


def replay(workload: Workload, limit: str, seed: int) -> tuple[Point, list[float]]:
    """perwatt's choice, and its errors in energy on the rows that it did not see."""
    options = [
        f"--replay={workload.file}",
        f"--workload={workload.name}",
        f"--max-slowdown={limit}",
    ]
    result = json.loads(
        run([PERWATT, "tune", *options, f"--seed={seed}", "--json=/dev/stdout"]).output
    )

    def point(entry: dict[str, dict[str, float]]) -> Point:
        return tuple(float(entry["setting"][knob]) for knob in workload.knobs)

    assert len(result["trials"]) <= workload.budget
    seen = {point(trial) for trial in result["trials"]}
    unseen = [entry for entry in result["predictions"] if point(entry) not in seen]
    return point(result["best"]), [
        abs(entry["energy_j"] / workload.energies[point(entry)] - 1) for entry in unseen
    ]


def random_search(workload: Workload, limit: float) -> float:
    """The mean excess of 100 searches."""
    generator = random.Random(1)
    others = sorted(set(workload.times) - {workload.baseline})
    excesses = []
    for _ in range(100):
        tried = [workload.baseline, *generator.sample(others, workload.budget - 1)]
        allowed = [point for point in tried if workload.allows(point, limit)]
        excesses.append(workload.excess(min(allowed, key=workload.energies.__getitem__), limit))
    return mean(excesses)


def least_squares(rows: list[list[float]], values: list[float]) -> list[float]:
    """With a slight ridge, since two memory clocks cannot fix a square term."""
    size = len(rows[0])
    system = [
        [sum(row[i] * row[j] for row in rows) + 1e-9 * (i == j) for j in range(size)]
        + [sum(row[i] * value for row, value in zip(rows, values))]
        for i in range(size)
    ]
    for i in range(size):
        system[i] = [entry / system[i][i] for entry in system[i]]
        for j in set(range(size)) - {i}:
            system[j] = [own - system[j][i] * other for own, other in zip(system[j], system[i])]
    return [row[-1] for row in system]


def quadratic_fit(workload: Workload, limit: float) -> float:
    """Runs settings as far apart as can be, and fits the logarithms of time and energy."""
    axes = list(zip(*workload.times))
    scaled = {
        point: [(x - min(axis)) / (max(axis) - min(axis)) for x, axis in zip(point, axes)]
        for point in workload.times
    }
    tried = [workload.baseline]
    while len(tried) < workload.budget:
        tried.append(
            max(scaled, key=lambda point: min(math.dist(scaled[point], scaled[t]) for t in tried))
        )
    terms = {
        point: [a * b for i, a in enumerate([1.0, *x]) for b in [1.0, *x][i:]]
        for point, x in scaled.items()
    }

    def fitted(truth: dict[Point, float]) -> dict[Point, float]:
        weights = least_squares(
            [terms[point] for point in tried], [math.log(truth[point]) for point in tried]
        )
        guesses = {
            point: math.exp(sum(w * t for w, t in zip(weights, row)))
            for point, row in terms.items()
        }
        return guesses | {point: truth[point] for point in tried}

    times, energies = fitted(workload.times), fitted(workload.energies)
    allowed = [point for point in times if times[point] <= limit * times[workload.baseline]]
    return workload.excess(min(allowed, key=energies.__getitem__), limit)


def score(file: Path, seed: int, pool: ThreadPoolExecutor) -> list[float]:
    """Prints a row, and returns its percentages."""
    workloads = read_workloads(file)
    figures = []
    errors = []
    broken = 0
    for text, limit in LIMITS.items():
        replays = list(pool.map(lambda workload: replay(workload, text, seed), workloads))
        figures.append(mean(w.excess(choice, limit) for w, (choice, _) in zip(workloads, replays)))
        figures += [
            mean(rival(w, limit) for w in workloads) for rival in (random_search, quadratic_fit)
        ]
        broken += sum(not w.allows(choice, limit) for w, (choice, _) in zip(workloads, replays))
        errors += [error for _, own in replays for error in own]
    percentages = [100 * figure for figure in [*figures, median(errors or [0])]]
    print(
        f"{file.stem:30}"
        + "".join(f"{p:9.2f}" for p in percentages)
        + f"{broken:5} of {len(workloads)}",
        flush=True,
    )
    return percentages


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    default = Path(os.environ.get("PERWATT_DATA", "../shared/data")) / "sweeps"
    parser.add_argument("--sweeps", type=Path, default=default, help="a folder of sweep files")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    files = sorted(options.sweeps.glob("*.csv"))
    if not files:
        raise SystemExit(f"There are no sweeps in {options.sweeps}. Name a folder with --sweeps.")
    print("Replayed sweeps: mean excess energy over the true best, in percent")
    print(f"{'':30}{'no limit':>27}{'5% slowdown limit':>27}{'model':>9}{'broke':>9}")
    print(
        f"{'':30}"
        + "".join(f"{name:>9}" for name in ["perwatt", "random", "quadr."] * 2 + ["error", "limit"])
    )
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        rows = [score(file, options.seed, pool) for file in files]
    print(f"{'mean of the files':30}" + "".join(f"{mean(column):9.2f}" for column in zip(*rows)))
    print(
        "Targets: 1 in each file and 0.5 over the files; a median error under 3 on the unseen rows."
    )


if __name__ == "__main__":
    main()
