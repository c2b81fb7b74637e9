"""Scores perwatt tune's decision procedure on recorded sweeps and on simulated programs."""

import argparse
import os
from pathlib import Path

from bench.tuning import invented
from bench.tuning.cases import read_workloads
from bench.tuning.recorded import Study

PARTS = ("replays", "conditions", "optimiser", "programs")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    data = Path(os.environ.get("PERWATT_DATA", "../shared/data"))
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "perwatt" / "bayes"
    add = parser.add_argument
    add("--sweeps", type=Path, default=data / "sweeps", help="a folder of sweep files")
    add("--only", choices=PARTS, action="append", help="a part to run (default: all)")
    add("--seeds", type=int, default=10)
    add("--workloads", type=int, default=12, help="of each file for each seed, in the replays")
    add("--tunings", type=int, default=200, help="of each simulated program")
    add("--first-seed", type=int, default=2000, help="of the simulated programs")
    add("--as-shipped", action="store_true", help="leave no device out; for sweeps never seen")
    add("--cache", type=Path, default=cache, help="where the optimiser's answers are kept")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    parts = options.only or PARTS
    if "programs" in parts:
        invented.report(options.tunings, options.first_seed)
    if set(parts) == {"programs"}:
        return
    files = list(filter(None, map(read_workloads, sorted(options.sweeps.glob("*.csv")))))
    if not files:
        raise SystemExit(f"There are no sweeps in {options.sweeps}. Name a folder with --sweeps.")
    study = Study(files, options.seeds)
    if not options.as_shipped and len({workloads[0].device for workloads in files}) > 1:
        study.leave_each_device_out(each=2)
    if "replays" in parts:
        study.report_replays(options.workloads)
    if "conditions" in parts:
        study.report_conditions(each=1)
    if "optimiser" in parts:
        study.report_optimiser(options.cache)


if __name__ == "__main__":
    main()
