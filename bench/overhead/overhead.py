#!/usr/bin/env python3
"""Measures what `audit run` costs a program on a GPU. Results come from total times, so that a
burst counts in full. Exits 1 if a target is missed, and 2 if a row failed."""

import argparse
import os
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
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
    warm_up,
)

EXIT_EVENTS = 100_000
MEMORY_EVENTS = 500_000
STARTS = 5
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
    return {
        ALONE: alone(*command),
        COUNTS: audited(*command, options=[COUNTS]),
        DEFAULT: audited(*command),
        ALL: audited(*command, options=ALL.split()),
        BARE: bare(*command),
        PROFILER: alone(*command, "--profiler"),
    }


def compare(work: str, command: Sequence[str], targets: Targets, seconds: float) -> Iterator[Row]:
    """Two starts of one program differ by a percent or two, so the cheap sides have several. The
    default's cost falls as a run goes on, so it has one long start, and waits for one side only."""
    starts = {ALONE: STARTS, COUNTS: STARTS, DEFAULT: 1, ALL: 1, BARE: 1}
    starts |= {PROFILER: 1} if targets is FRAMEWORK else {}
    with ExitStack() as resources, ThreadPoolExecutor(sum(starts.values())) as pool:
        groups = {
            name: [Process(sides_of(*command)[name], resources) for _ in range(number)]
            for name, number in starts.items()
        }
        processes = [process for group in groups.values() for process in group]
        count = warm_up(processes)

        def contest(names: Sequence[str], share: float) -> dict[str, list[float]]:
            turns_s = take_turns([groups[name] for name in names], count, share * seconds)
            return dict(zip(names, turns_s, strict=True))

        default = contest([DEFAULT, ALONE], 1)
        counts = contest([COUNTS, ALONE], 2 / 3)
        others = contest([name for name in starts if name not in (COUNTS, DEFAULT)], 1 / 20)
        outputs = dict(zip(processes, pool.map(Process.finish, processes), strict=True))
    timed = f", {float(outputs[groups[DEFAULT][0]]['timed_share']):.1%} timed"
    for turns_s, side, against, target in (
        (counts, COUNTS, ALONE, targets.counts_only),
        (default, DEFAULT, ALONE, targets.default),
        (others, ALL, BARE, targets.time_all),
        (others, ALL, ALONE, None),
        (others, PROFILER, ALONE, None),
    ):
        if side in turns_s:
            ours, theirs = (statistics.mean(turns_s[name]) * 1e3 for name in (side, against))
            name = f"{work}: {side}{timed if side == DEFAULT else ''}"
            yield Row(name, "ms", ours, theirs, against, target)
    pairs = sorted(zip(counts[COUNTS], counts[ALONE], strict=True), key=lambda s: s[0] / s[1])
    for which, (ours, theirs) in ("best", pairs[0]), ("worst", pairs[-1]):
        yield Row(f"{work}: {COUNTS}, {which} start", "ms", ours * 1e3, theirs * 1e3, ALONE, None)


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
