"""Completed workflows a second: a signed 1 kB webhook starts three durable steps."""

import argparse
import shutil
import sys
from statistics import median

import uvloop

from benchmarks.contenders import CONTENDERS
from benchmarks.load import RunFailed
from benchmarks.measure import Figures, measure
from benchmarks.servers import Backends


async def compete(backends: Backends, options: argparse.Namespace) -> dict[str, Figures]:
    """Each contender's medians. They take turns, so a slow spell does not fall on one alone."""
    rounds: dict[str, list[Figures]] = {name: [] for name in options.only}
    for number in range(1, options.rounds + 1):
        print_heading(f"Round {number}")
        for name, results in rounds.items():
            async with CONTENDERS[name](backends) as server:
                results.append(await measure(server, options.workflows, options.connections))
            print_row(name, results[-1])
    return {
        name: Figures(*map(median, zip(*results, strict=True))) for name, results in rounds.items()
    }


def print_heading(title: str) -> None:
    print(
        f"\n{title:<22}{'workflows/s':>14}{'intake p50 ms':>16}{'intake p99 ms':>16}"
        f"{'alone ms':>11}"
    )


def print_row(name: str, figures: Figures) -> None:
    rate, p50, p99, alone = figures
    print(f"{name:<22}{rate:>14.1f}{p50:>16.1f}{p99:>16.1f}{alone:>11.1f}", flush=True)


def print_summary(medians: dict[str, Figures]) -> None:
    print_heading("Median")
    for name, figures in medians.items():
        print_row(name, figures)
    rates = {name: figures.workflows_per_second for name, figures in medians.items()}
    if rivals := [name for name in rates if name.startswith("dbos")]:
        best = max(rivals, key=rates.__getitem__)
        print()
        for name, rate in rates.items():
            if name.startswith("hookline"):
                time = medians[name].alone_ms / min(medians[each].alone_ms for each in rivals)
                print(f"{name}: {rate / rates[best]:.2f}x {best}, and alone {time:.2f}x the time")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.throughput", description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--workflows", type=int, default=6000, help="in each round")
    parser.add_argument("--connections", type=int, default=64)
    usable = [name for name in CONTENDERS if "temporal" not in name or shutil.which("temporal")]
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, default=usable)
    options = parser.parse_args()
    if options.rounds < 1 or options.connections < 1 or options.workflows < 40:
        parser.error("it takes at least one round, one connection and 40 workflows")
    return options


def main() -> None:
    options = parse_options()
    try:
        with Backends() as backends:
            print_summary(uvloop.run(compete(backends, options)))
    except RunFailed as failure:
        sys.exit(f"The run failed: {failure}")


if __name__ == "__main__":
    main()
