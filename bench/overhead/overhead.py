#!/usr/bin/env python3
"""Measures what `audit run` costs a program on a GPU. Results come from total times, so that a
burst counts in full. Exits 1 if a target is missed, and 2 if a row failed."""

import argparse
import os
import statistics
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial

from overhead_sides import (
    CALLS,
    HERE,
    Output,
    Process,
    RowError,
    Side,
    alone,
    alternate,
    audited,
    bare,
    take_turns,
)

EXIT_EVENTS = 100_000
MEMORY_EVENTS = 500_000
MORE_STARTS = 2
ALONE, COUNTS, DEFAULT, ALL = "alone", "--counts-only", "default", "--time all"
BARE, PROFILER = "bare CUPTI", "torch.profiler"
LINE = "{:<42} {:>11} {:>11}  {:<15} {:>9} {:>9}  {}"


@dataclass
class Row:
    name: str
    unit: str
    audited: float
    baseline: float
    against: str
    target: float | None  # None for a row that only explains another
    is_difference: bool = False

    def result(self) -> float:
        return self.audited - self.baseline if self.is_difference else self.audited / self.baseline

    def is_met(self) -> bool:
        return self.target is None or self.result() <= self.target

    def __str__(self) -> str:
        sides = [f"{side:.4g} {self.unit}" for side in (self.audited, self.baseline)]
        number = f"{{:+.0f}} {self.unit}" if self.is_difference else "{:.3f}x"
        judgement = "", ""
        if self.target is not None:
            judgement = number.format(self.target), "met" if self.is_met() else "MISSED"
        return LINE.format(
            self.name, *sides, self.against, number.format(self.result()), *judgement
        )


@dataclass(frozen=True)
class Targets:
    counts_only: float | None = None
    default: float | None = None
    time_all: float | None = None


BARE_CALLS = Targets(1.08, 1.12, 1.10)
SOLVER = Targets(1.04, 1.06, 1.10)
FRAMEWORK = Targets(1.03, 1.05, 1.10)


def sides_of(*command: str) -> dict[str, Side]:
    """Only the default's cost depends on the length of the run, so only it works in every round."""
    return {
        ALONE: replace(alone(*command), period=15),
        COUNTS: replace(audited(*command, options=[COUNTS]), period=15),
        DEFAULT: audited(*command),
        ALL: replace(audited(*command, options=ALL.split()), period=20),
        BARE: replace(bare(*command), period=20),
    }


def compare(work: str, command: Sequence[str], targets: Targets, seconds: float) -> Iterator[Row]:
    """Two starts of one program differ by a few percent, so the cheap sides have several."""
    named = [*sides_of(*command).items()]
    for _ in range(MORE_STARTS):
        named += [pair for pair in sides_of(*command).items() if pair[0] in (ALONE, COUNTS)]
    if targets is FRAMEWORK:
        named.append((PROFILER, replace(alone(*command, "--profiler"), period=30)))
    with ExitStack() as resources, ThreadPoolExecutor(len(named)) as pool:
        processes = [Process(side, resources) for _, side in named]
        turns_s = take_turns(processes, seconds)
        outputs = list(pool.map(Process.finish, processes))
    times_ms: dict[str, list[float]] = defaultdict(list)
    for (name, _), turn_s in zip(named, turns_s, strict=True):
        times_ms[name].append(turn_s * 1e3)
    [share] = [
        float(each["timed_share"])
        for (name, _), each in zip(named, outputs, strict=True)
        if name == DEFAULT
    ]
    for side, against, target in (
        (COUNTS, ALONE, targets.counts_only),
        (DEFAULT, ALONE, targets.default),
        (ALL, BARE, targets.time_all),
        (ALL, ALONE, None),
        (PROFILER, ALONE, None),
    ):
        if side in times_ms:
            ours, theirs = (statistics.mean(times_ms[name]) for name in (side, against))
            timed = f", {share:.1%} timed" if side == DEFAULT else ""
            yield Row(f"{work}: {side}{timed}", "ms", ours, theirs, against, target)
    yield Row(
        f"{work}: slowest start alone",
        "ms",
        max(times_ms[ALONE]),
        min(times_ms[ALONE]),
        "fastest",
        None,
    )


def calls_rows(
    work: str, threads: int, targets: Targets, options: argparse.Namespace
) -> Iterator[Row]:
    name = work if threads == 1 else f"{work}, {threads} threads"
    return compare(name, (CALLS, work, str(threads)), targets, options.seconds)


def torch_rows(work: str, options: argparse.Namespace) -> Iterator[Row]:
    command = options.python, str(HERE / "overhead_torch.py"), work
    return compare(work, command, FRAMEWORK, options.seconds)


def mean(outputs: list[Output], name: str) -> float:
    return statistics.mean(float(output[name]) for output in outputs)


def ends_rows(options: argparse.Namespace) -> Iterator[Row]:
    """What is added before the program's first CUDA call returns, and after its main does."""

    def before_ms(outputs: list[Output]) -> float:
        return (mean(outputs, "ready_at_s") - mean(outputs, "started_at_s")) * 1e3

    def after_ms(outputs: list[Output]) -> float:
        return (mean(outputs, "ended_at_s") - mean(outputs, "returned_at_s")) * 1e3

    command = CALLS, "events", str(EXIT_EVENTS)
    sides = sides_of(*command)
    theirs, counts, ours = alternate(options.repeats, sides[ALONE], sides[COUNTS], sides[DEFAULT])
    for name, side in (COUNTS, counts), (DEFAULT, ours):
        yield Row(f"start-up: {name}", "ms", before_ms(side), before_ms(theirs), ALONE, 100, True)
    name = f"exit to prompt, {EXIT_EVENTS:,} events"
    yield Row(name, "ms", after_ms(ours) - after_ms(theirs), before_ms(theirs), "CUDA start-up", 1)


def memory_rows(_: argparse.Namespace) -> Iterator[Row]:
    sides = sides_of(CALLS, "events", str(MEMORY_EVENTS))
    ours, theirs = (mean(side, "peak_mib") for side in alternate(1, sides[ALL], sides[BARE]))
    yield Row(f"peak memory, {MEMORY_EVENTS:,} events", "MiB", ours, theirs, BARE, 64, True)


KINDS = "launch", "upload", "download"
GROUPS: dict[str, Callable[[argparse.Namespace], Iterator[Row]]] = {
    **{kind: partial(calls_rows, kind, 1, BARE_CALLS) for kind in KINDS},
    "solver": partial(calls_rows, "solver", 1, SOLVER),
    **{f"{kind}-threads": partial(calls_rows, kind, 8, Targets()) for kind in KINDS},
    **{work: partial(torch_rows, work) for work in ("small", "deep", "ddp", "resnet", "generate")},
    "ends": ends_rows,
    "memory": memory_rows,
}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"any of {', '.join(GROUPS)} (default: all)")
    parser.add_argument(
        "--seconds", type=float, default=30, help="that the default side works (default: 30)"
    )
    parser.add_argument("--repeats", type=int, default=7, help="runs a side in ends (default: 7)")
    parser.add_argument("--python", default="python3", help="one with PyTorch and transformers")
    options = parser.parse_args()
    for name in set(options.rows) - set(GROUPS):
        parser.error(f"there is no row {name!r}; choose from {', '.join(GROUPS)}")
    if options.seconds <= 0 or options.repeats < 1:
        parser.error("--seconds and --repeats take a number above 0")
    return options


def main() -> int:
    options = parse_options()
    print(
        LINE.format("ROW", "MEASURED", "BASELINE", "WHICH IS", "RESULT", "AT MOST", ""), flush=True
    )
    status = 0
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in options.rows or GROUPS:
            try:
                for row in GROUPS[name](options):
                    print(row, flush=True)
                    status = max(status, 0 if row.is_met() else 1)
            except (RowError, OSError) as error:
                print(f"{name}: not measured: {error}", flush=True)
                status = 2
    return status


if __name__ == "__main__":
    sys.exit(main())
