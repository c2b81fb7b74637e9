"""Sends cases to perwatt's own decision procedure, by way of bench/tune_driver.cpp."""

import json
import math
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from bench.process import BUILD
from bench.tuning.cases import Case, Point

Fitted = tuple[float, ...]
"""Values for the members of FittedConstants, in src/tune/plan.hpp."""


@dataclass(frozen=True)
class Answer:
    case: Case
    choice: Point
    outcome: str
    visits: list[Point]
    fitted: Fitted

    @property
    def excess(self) -> float:
        return self.case.excess(self.choice)


def task_of(case: Case, fitted: Fitted | None) -> str:
    workload = case.workload
    return json.dumps(
        {
            "knobs": workload.knobs,
            "points": workload.points,
            "truths": [(workload.times[p], workload.energies[p]) for p in workload.points],
            "disturbances": case.disturbances,
            "limit": None if math.isinf(case.limit) else case.limit,
            "is_replay": case.condition.is_replay,
            "seed": case.seed,
            "fitted": fitted,
        }
    )


def tune_all(cases: list[Case], fitted: list[Fitted] | None = None) -> list[Answer]:
    """`fitted` has the constants for each case. Without it they are the product's."""
    tasks = [task_of(case, fitted[i] if fitted else None) for i, case in enumerate(cases)]
    workers = len(os.sched_getaffinity(0))

    def lines_of(worker: int) -> list[str]:
        return subprocess.check_output(
            BUILD / "bench_tune_driver",
            input="\n".join(tasks[worker::workers]),
            text=True,
        ).splitlines()

    with ThreadPoolExecutor(workers) as pool:
        shares = list(pool.map(lines_of, range(workers)))
    answers = []
    for i, case in enumerate(cases):
        reply = json.loads(shares[i % workers][i // workers])
        points = case.workload.points
        visits = [points[visit] for visit in reply["visits"]]
        answers.append(
            Answer(case, points[reply["choice"]], reply["outcome"], visits, tuple(reply["fitted"]))
        )
    return answers
