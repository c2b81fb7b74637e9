"""scikit-optimize's gp_minimize, which geopmopt calls, as a rival."""

import hashlib
import importlib
import json
import warnings
from pathlib import Path

from bench.tuning.cases import MOST_RUNS, Case, Point

AS_GEOPMOPT = 10
"""The random runs before the first guided one, by geopmopt's default."""
EAGER = 2
"""A start that suits a small budget better. Without noise, its repeated runs are free too."""

PENALTY = 10
"""A point of slowdown over the limit counts as this many points of energy."""


def optimise(case: Case, random_runs: int) -> list[Point]:
    """The best setting seen within the limit, after each run from the first to the fiftieth."""
    workload = case.workload
    axes = [sorted(set(values)) for values in zip(*workload.points)]
    is_quiet = case.condition.noise == 0
    runs: list[tuple[Point, float, float]] = []
    choices: list[Point] = []

    def cost(indices: list[int]) -> float:
        point = workload.nearest(tuple(axis[i] for axis, i in zip(axes, indices)))
        time, energy = case.measure(point, len(runs))
        if not (is_quiet and random_runs == EAGER and (point, time, energy) in runs):
            runs.append((point, time, energy))
            allowed = [run for run in runs if run[1] / runs[0][1] - 1 <= case.limit]
            choices.append(min(allowed, key=lambda run: run[2])[0])
        return energy / runs[0][2] + PENALTY * max(time / runs[0][1] - 1 - case.limit, 0)

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        importlib.import_module("skopt").gp_minimize(
            cost,
            [(0, len(axis) - 1) for axis in axes],
            x0=[axis.index(value) for axis, value in zip(axes, workload.baseline)],
            n_calls=MOST_RUNS,
            n_initial_points=random_runs,
            acq_func="EI",
            # A thousand samples cover these grids, so they find the greatest expected improvement.
            acq_optimizer="sampling",
            n_points=1000,
            random_state=case.seed,
            # Without noise, nothing can displace the ideal once it has been seen.
            callback=lambda _: is_quiet and choices[-1] == case.ideal,
        )
    return choices + choices[-1:] * (MOST_RUNS - len(choices))


def choices_by_run(case: Case, random_runs: int, cache: Path) -> list[Point]:
    """As `optimise`, which is slow, so its answers are kept in the folder `cache`."""
    key = repr((case, case.disturbances, random_runs, PENALTY))
    file = cache / (hashlib.sha256(key.encode()).hexdigest() + ".json")
    if not file.exists():
        cache.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(optimise(case, random_runs)))
    return [tuple(point) for point in json.loads(file.read_text())]
