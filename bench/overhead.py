"""What perwatt measure costs: the time to start, the CPU time of sampling, and markers."""

import argparse
import tempfile
import time
from pathlib import Path
from statistics import median

from bench.process import BUILD, PERWATT, run


def write_zones(root: Path, packages: int) -> None:
    """Plain files in place of powercap, with package, core and DRAM zones."""
    for package in range(packages):
        for suffix, name in {"": f"package-{package}", ":0": "core", ":1": "dram"}.items():
            zone = root / "sys/class/powercap" / f"intel-rapl:{package}{suffix}"
            zone.mkdir(parents=True)
            (zone / "name").write_text(name)
            (zone / "energy_uj").write_text("1000")
            (zone / "max_energy_range_uj").write_text("262143328850")


def start_up_seconds(environment: dict[str, str]) -> float:
    times = []
    for _ in range(101):
        start = time.perf_counter()
        run([PERWATT, "measure", "--", "true"], environment)
        times.append(time.perf_counter() - start)
    return median(times)


def share_of_a_core(environment: dict[str, str], seconds: float) -> float:
    """All of perwatt's CPU time, start-up included."""
    return run([PERWATT, "measure", "--", "sleep", str(seconds)], environment).cpu_seconds / seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20)
    seconds = parser.parse_args().seconds
    with tempfile.TemporaryDirectory() as folder:
        write_zones(Path(folder), packages=2)
        hosts: dict[str, dict[str, str]] = {
            "this machine's sensors": {},
            "6 simulated RAPL zones": {"PERWATT_SYSROOT": folder},
        }
        print(f"{'':24}{'measure -- true':>18}{'share of one core':>20}")
        for name, environment in hosts.items():
            milliseconds = 1000 * start_up_seconds(environment)
            print(f"{name:24}{milliseconds:15.1f} ms{share_of_a_core(environment, seconds):20.3%}")
    print(f"{'target: under':24}{30:15} ms{0.005:20.1%}")
    markers = str(BUILD / "bench_regions")
    alone = float(run([markers]).output)
    recorded = float(run([PERWATT, "measure", "--", markers]).output)
    print(f"\nA begin and end pair, alone: {alone} ns (target: under 20)")
    print(f"A begin and end pair, recorded: {recorded} ns (target: under 1000)")


if __name__ == "__main__":
    main()
