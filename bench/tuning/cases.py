"""What is tuned: recorded sweeps and invented programs, and what disturbs their runs."""

import csv
import math
import random
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

KNOBS = ("core_mhz", "mem_mhz", "uncore_mhz", "power_cap_w")
MOST_RUNS = 50
Point = tuple[float, ...]


@dataclass(frozen=True)
class Workload:
    """The true time and energy at each setting. The highest setting is the baseline."""

    file: str
    name: str
    knobs: list[str]
    times: dict[Point, float]
    energies: dict[Point, float]

    @property
    def device(self) -> str:
        """Files whose names agree up to the first dash were measured on one device."""
        return self.file.split("-")[0]

    @cached_property
    def points(self) -> list[Point]:
        return sorted(self.times, reverse=True)

    @property
    def baseline(self) -> Point:
        return self.points[0]

    def slowdown(self, point: Point) -> float:
        return self.times[point] / self.times[self.baseline] - 1

    def saving(self, point: Point) -> float:
        return 1 - self.energies[point] / self.energies[self.baseline]

    def nearest(self, wanted: Point) -> Point:
        return min(self.points, key=lambda point: math.dist(point, wanted))

    def with_cliff(self, generator: random.Random) -> "Workload":
        """Below some value of the first knob, runs take 20 to 60% longer at the same power."""
        edge = generator.choice(sorted({point[0] for point in self.points})[1:])
        height = generator.uniform(1.2, 1.6)

        def raised(truth: dict[Point, float]) -> dict[Point, float]:
            return {p: value * (height if p[0] < edge else 1) for p, value in truth.items()}

        return replace(self, times=raised(self.times), energies=raised(self.energies))


@dataclass(frozen=True)
class Condition:
    """Noise is the standard deviation of a run's time and energy, which move together, as they do
    when a run is delayed; the power has a fifth as much of its own. Drift lengthens each run by a
    share of the last, or shortens it. An outlier takes 10 to 50% longer."""

    name: str
    noise: float = 0
    drift: float = 0
    wander: float = 0
    outlier_share: float = 0
    has_cliff: bool = False
    is_replay: bool = False


REPLAY = Condition("replay", is_replay=True)


@dataclass(frozen=True)
class Case:
    """One tuning. Every method meets the same disturbances, run by run."""

    workload: Workload
    condition: Condition
    limit: float
    seed: int

    @cached_property
    def disturbances(self) -> list[tuple[float, float]]:
        """For each run, the factors on its time and its energy."""
        condition = self.condition
        generator = random.Random(f"{self.workload.name} {condition.name} {self.seed}")
        step = math.log1p(condition.drift) * generator.choice((-1, 1))
        level = 0.0
        factors = []
        for _ in range(MOST_RUNS):
            time = math.exp(level + generator.gauss(0, condition.noise))
            if generator.random() < condition.outlier_share:
                time *= generator.uniform(1.1, 1.5)
            factors.append((time, time * math.exp(generator.gauss(0, condition.noise / 5))))
            level += step + generator.gauss(0, condition.wander)
        return factors

    def measure(self, point: Point, run: int) -> tuple[float, float]:
        time, energy = self.disturbances[run]
        return self.workload.times[point] * time, self.workload.energies[point] * energy

    @cached_property
    def ideal(self) -> Point:
        allowed = [p for p in self.workload.points if self.workload.slowdown(p) <= self.limit]
        return min(allowed, key=self.workload.energies.__getitem__)

    def breaks_limit(self, choice: Point) -> bool:
        """Under noise no method can place the limit exactly, so a point over it is allowed."""
        return self.workload.slowdown(choice) > self.limit + (0.01 if self.condition.noise else 0)

    def excess(self, choice: Point) -> float:
        """Energy over the ideal's. A choice that breaks the limit scores no better than the
        baseline, and none scores below zero."""
        energies = self.workload.energies
        energy = energies[choice]
        if self.breaks_limit(choice):
            energy = max(energy, energies[self.workload.baseline])
        return max(energy / energies[self.ideal] - 1, 0)


def read_workloads(file: Path) -> list[Workload]:
    groups = defaultdict(list)
    with file.open(newline="") as stream:
        for row in csv.DictReader(stream):
            groups[row["workload"]].append(row)
    workloads = []
    for name, rows in groups.items():
        knobs = [knob for knob in KNOBS if len({row.get(knob) for row in rows}) > 1]
        points = {tuple(float(row[knob]) for knob in knobs): row for row in rows}
        times, energies = (
            {point: float(row[key]) for point, row in points.items()}
            for key in ("time_s", "energy_j")
        )
        if knobs:
            workloads.append(Workload(file.stem, name, knobs, times, energies))
    return workloads


def sample_cases(
    files: list[list[Workload]], condition: Condition, limit: float, seeds: int, each: int
) -> list[Case]:
    """For each file and seed, up to `each` workloads. The seeds take a file's workloads in turn."""
    cases = []
    for workloads in files:
        order = random.Random(workloads[0].file).sample(workloads, len(workloads))
        count = min(each, len(order))
        for turn in range(seeds * count):
            workload = order[turn % len(order)]
            if condition.has_cliff:
                workload = workload.with_cliff(random.Random(f"{workload.name} {turn}"))
            cases.append(Case(workload, condition, limit, 1 + turn // count))
    return cases
