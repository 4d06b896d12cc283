#!/usr/bin/env python3
"""Measures what `audit run` costs a program on a GPU. The sides of each row alternate. A side is
given as its median and range, and a result as the median and middle half over the pairs. Exits 1
if a target is missed, and 2 if a row failed."""

import argparse
import math
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from overhead_sides import (
    CALLS,
    HERE,
    Output,
    RowError,
    Side,
    Times,
    alone,
    alternate,
    audited,
    bare,
    run,
    take_turns,
)

WORKLOADS = HERE.parent / "workloads"
CALLS_PER_TURN = 8000
EXIT_EVENTS = 100_000
WORKLOAD_MS = 2000
COUNTS, FULL, ALONE, BARE = "--counts-only", "full", "alone", "bare CUPTI"
LAYERS = "driver", "driver, runtime", "records, driver", "records, driver, runtime"
LINE = "{:<46} {:>26} {:>26}  {:<15} {:>22} {:>9}  {}"


@dataclass
class Row:
    name: str
    unit: str
    audited: list[float]
    baseline: list[float]
    against: str
    target: float | None  # None for a row that only explains another
    is_difference: bool = False

    def results(self) -> list[float]:
        pairs = zip(self.audited, self.baseline, strict=True)
        return sorted(a - b if self.is_difference else a / b for a, b in pairs)

    def is_met(self) -> bool:
        return self.target is None or statistics.median(self.results()) <= self.target

    def __str__(self) -> str:
        sides = [
            f"{statistics.median(side):.4g} {self.unit} ({min(side):.4g}-{max(side):.4g})"
            for side in (self.audited, self.baseline)
        ]
        number, unit = ("{:+.0f}", f" {self.unit}") if self.is_difference else ("{:.3f}", "x")
        results = self.results()
        result = number.format(statistics.median(results)) + unit
        if quarter := len(results) // 4:
            result += f" ({number}-{number})".format(results[quarter], results[-1 - quarter])
        judgement = "", ""
        if self.target is not None:
            judgement = number.format(self.target) + unit, "met" if self.is_met() else "MISSED"
        return LINE.format(self.name, *sides, self.against, result, *judgement)


def numbers(outputs: list[Output], name: str) -> list[float]:
    return [float(output[name].removesuffix(" ms")) for output in outputs]


def sides_of(command: Sequence[str], options: argparse.Namespace) -> dict[str, Side]:
    return {
        ALONE: alone(*command),
        COUNTS: audited(*command, options=[COUNTS]),
        BARE: bare(*command),
        FULL: audited(*command),
        **{layers: bare(*command, layers=layers) for layers in LAYERS if options.layers},
    }


def compare(work: str, unit: str, times: Times, counts: float | None, full: float) -> Iterator[Row]:
    """`counts` and `full` are the two modes' targets."""
    pairs = [
        (COUNTS, ALONE, counts),
        (COUNTS, BARE, counts and 1.0),
        (FULL, BARE, full),
        (FULL, ALONE, None),
        (FULL, "torch.profiler", 1.0),
        *((layers, ALONE, None) for layers in (BARE, *LAYERS)),
    ]
    for side, against, target in pairs:
        if side in times and against in times:
            yield Row(f"{work}: {side}", unit, times[side], times[against], against, target)


def calls_rows(
    names: dict[str, str], counts: float | None, options: argparse.Namespace
) -> Iterator[Row]:
    """`names` has a row's name for each request that the program is given."""
    sides = sides_of((CALLS, "turns", str(CALLS_PER_TURN)), options)
    times = take_turns(options.repeats or 3, options.turns, list(names), sides)
    for request, name in names.items():
        yield from compare(name, "us", times[request], counts, 1.10)


def workload_rows(words: str, count: int, options: argparse.Namespace) -> Iterator[Row]:
    """`words` ends with the option that takes `count`, which grows until the run is long enough."""
    name, *arguments = words.split()
    while True:
        command = str(WORKLOADS / name), *arguments, str(count)
        (time_ms,) = numbers([run(alone(*command))], "time")
        if time_ms >= WORKLOAD_MS:
            break
        count = math.ceil(count * 1.15 * WORKLOAD_MS / time_ms)
    ours, theirs = alternate(options.repeats or 7, audited(*command), alone(*command))
    yield Row(name, "ms", numbers(ours, "time"), numbers(theirs, "time"), "alone", 1.02)


def torch_rows(options: argparse.Namespace) -> Iterator[Row]:
    names = {
        "small 20": "small PyTorch step",
        "deep 20": "the same, 100 frames",
        "resnet 2": "ResNet-50 step",
    }
    command = options.python, str(HERE / "overhead_torch.py")
    sides = {**sides_of(command, options), "torch.profiler": alone(*command, "--profiler")}
    times = take_turns(options.repeats or 3, options.turns, list(names), sides)
    for request, name in names.items():
        yield from compare(name, "ms", times[request], 1.08, 1.04)


def exit_rows(options: argparse.Namespace) -> Iterator[Row]:
    def wait_ms(output: Output) -> float:
        return (float(output["ended_at_s"]) - float(output["returned_at_s"])) * 1e3

    command = CALLS, "events", str(EXIT_EVENTS)
    ours, theirs = alternate(options.repeats or 3, audited(*command), alone(*command))
    teardown_ms = statistics.median(map(wait_ms, theirs))  # the program's own, after main
    added_ms = [wait_ms(output) - teardown_ms for output in ours]
    name = f"exit to prompt, {EXIT_EVENTS:,} events"
    yield Row(name, "ms", added_ms, numbers(theirs, "start_up_ms"), "CUDA start-up", 1.0)


def memory_rows(options: argparse.Namespace) -> Iterator[Row]:
    command = CALLS, "events", str(options.events)
    sides = alternate(options.repeats or 1, audited(*command), bare(*command))
    ours, theirs = (numbers(side, "peak_mib") for side in sides)
    name = f"peak memory, {options.events:,} events"
    yield Row(name, "MiB", ours, theirs, "bare CUPTI", 64, is_difference=True)


KINDS = "launch", "upload", "download"
GROUPS: dict[str, Callable[[argparse.Namespace], Iterator[Row]]] = {
    "calls": partial(calls_rows, {f"{kind} 1": kind for kind in (*KINDS, "solver")}, 1.15),
    "threads": partial(calls_rows, {f"{kind} 8": f"{kind}, 8 threads" for kind in KINDS}, None),
    "heat_broken": partial(workload_rows, "heat_broken --steps", 50),
    "heat_fixed": partial(workload_rows, "heat_fixed --steps", 10_000),
    "gemm": partial(workload_rows, "gemm --repeats", 5),
    "torch": torch_rows,
    "exit": exit_rows,
    "memory": memory_rows,
}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"any of {', '.join(GROUPS)} (default: all)")
    parser.add_argument("--repeats", type=int, help="runs of each side (default: 1 to 7, by row)")
    parser.add_argument("--turns", type=int, default=16, help="of each side in a run (default: 16)")
    parser.add_argument("--layers", action="store_true", help="also time CUPTI's empty callbacks")
    parser.add_argument("--events", type=int, default=500_000, help="for the memory row")
    parser.add_argument("--python", default="python3", help="an interpreter that has PyTorch")
    options = parser.parse_args()
    for name in set(options.rows) - set(GROUPS):
        parser.error(f"there is no row {name!r}; choose from {', '.join(GROUPS)}")
    if options.turns < 1 or (options.repeats is not None and options.repeats < 1):
        parser.error("--repeats and --turns take a whole number from 1")
    return options


def main() -> int:
    options = parse_options()
    headings = "ROW", "MEASURED", "BASELINE", "WHICH IS", "RESULT", "AT MOST", ""
    print(LINE.format(*headings), flush=True)
    status = 0
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in options.rows or GROUPS:
            start_s = time.monotonic()
            try:
                for row in GROUPS[name](options):
                    print(row, flush=True)
                    status = max(status, 0 if row.is_met() else 1)
            except (RowError, OSError) as error:
                print(f"{name}: not measured: {error}", flush=True)
                status = 2
            print(f"{name} took {time.monotonic() - start_s:.0f} s", file=sys.stderr)
    return status


if __name__ == "__main__":
    sys.exit(main())
