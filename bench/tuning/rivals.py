"""Simple ways to choose a setting, which a tuner must beat."""

import math
from statistics import mean

from bench.tuning.cases import Case, Point, Workload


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


def quadratic_fit(case: Case, settings: int, runs: int) -> Point:
    """Spreads its runs over settings as far apart as can be, and fits the logarithms of time and
    energy. It goes through them forwards and backwards in turn, which cancels a drift."""
    workload = case.workload
    axes = list(zip(*workload.points))
    scaled = {
        point: [(x - min(axis)) / (max(axis) - min(axis)) for x, axis in zip(point, axes)]
        for point in workload.points
    }
    design = [workload.baseline]
    while len(design) < min(settings, len(scaled)):
        design.append(
            max(scaled, key=lambda point: min(math.dist(scaled[point], scaled[t]) for t in design))
        )
    tried = ((design + design[::-1]) * runs)[: max(runs, len(design))]
    measured = [case.measure(point, run) for run, point in enumerate(tried)]
    terms = {
        point: [a * b for i, a in enumerate([1.0, *x]) for b in [1.0, *x][i:]]
        for point, x in scaled.items()
    }

    def fitted(values: tuple[float, ...]) -> dict[Point, float]:
        logarithms = [math.log(value) for value in values]
        weights = least_squares([terms[point] for point in tried], logarithms)
        guesses = {p: sum(w * t for w, t in zip(weights, row)) for p, row in terms.items()}
        return guesses | (dict(zip(tried, logarithms)) if case.condition.noise == 0 else {})

    times, energies = map(fitted, zip(*measured))
    longest = times[workload.baseline] + math.log1p(case.limit)
    return min((point for point in times if times[point] <= longest), key=energies.__getitem__)


def best_fixed_setting(cases: list[Case]) -> Point:
    """The one setting that serves these cases best, chosen with hindsight and no runs."""
    points = sorted({point for case in cases for point in case.workload.points})
    return min(points, key=lambda p: mean(case.excess(case.workload.nearest(p)) for case in cases))


def default_budget(workload: Workload) -> int:
    return 2 + 3 * len(workload.knobs)
