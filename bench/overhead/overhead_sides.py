"""The ways of running a program that overhead.py compares, and two ways of alternating them."""

import itertools
import json
import math
import os
import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import IO, Any

HERE = Path(__file__).resolve().parent
AUDIT = str(HERE.parents[2] / "bin/audit")
CALLS = str(HERE / "overhead_calls")

Output = dict[str, str]  # a program's "name: value" lines

TURN_S = 0.04
CAPTURE_NUMBERS = itertools.count()


class RowError(Exception):
    pass


@dataclass(frozen=True)
class Side:
    command: tuple[str, ...]
    environment: dict[str, str] = field(default_factory=dict)
    check: Callable[[Output], None] | None = None  # raises if the run did less than it should


class Process:
    """A side that is running. It answers each line of input with a time."""

    def __init__(self, side: Side, resources: ExitStack) -> None:
        self.side = side
        self.started_at_s = time.time()
        self.errors: IO[str] = resources.enter_context(tempfile.TemporaryFile("w+"))
        self.child = subprocess.Popen(
            side.command,
            env={**os.environ, **side.environment},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.errors,
            bufsize=0,
        )
        resources.enter_context(self.child)

    def failure(self, what: str) -> RowError:
        self.errors.seek(0)
        return RowError(f"{' '.join(self.side.command)} {what}\n{self.errors.read()[-2000:]}")

    def ask(self, count: int) -> float:
        assert self.child.stdin is not None and self.child.stdout is not None
        with suppress(BrokenPipeError, ValueError):
            self.child.stdin.write(f"{count}\n".encode())
            return float(self.child.stdout.readline())
        raise self.failure(f"gave no time for a turn of {count}")

    def finish(self) -> Output:
        lines = self.child.communicate()[0].decode(errors="replace").splitlines()
        ended_at_s = time.time()
        if self.child.returncode != 0:
            raise self.failure(f"exited {self.child.returncode}")
        output = dict(line.split(": ", 1) for line in lines if ": " in line)
        output["started_at_s"], output["ended_at_s"] = str(self.started_at_s), str(ended_at_s)
        if self.side.check is not None:
            self.side.check(output)
        return output


def run(side: Side) -> Output:
    with ExitStack() as resources:
        output = Process(side, resources).finish()
    return output


def report_of(capture: str) -> Any:
    command = AUDIT, "report", "--format", "json", capture
    report = subprocess.run(command, capture_output=True, text=True)
    if report.returncode != 0:
        raise RowError(report.stderr)
    return json.loads(report.stdout)


def check_capture(capture: str, script: str | None, output: Output) -> None:
    """A run that lost records would look cheaper than it is."""
    report = report_of(capture)
    os.remove(capture)
    output["timed_share"] = str(report["run"]["timed_share"])
    if not report["run"]["trusted"] or not report["sites"]:
        raise RowError(f"the capture is not whole: {report['run']['caveats']}")
    if script is not None and not any(site["file"] == script for site in report["sites"]):
        raise RowError("the capture has no Python lines")


def check_bare(output: Output) -> None:
    if int(output.get("discarded_bytes", 0)) == 0:
        raise RowError("bare CUPTI received no records")


@cache
def cupti_path() -> str:
    """The baseline uses the very library that audit chooses."""
    return run(audited(CALLS, "events", "2"))["cupti"]


def alone(*command: str) -> Side:
    return Side(command)


def audited(*command: str, options: Sequence[str] = ()) -> Side:
    capture = f"audit-{next(CAPTURE_NUMBERS)}.db"
    script = next((word for word in command if word.endswith(".py")), None)
    check = partial(check_capture, capture, script)
    return Side((AUDIT, "run", "-q", "-o", capture, *options, "--", *command), check=check)


def bare(*command: str) -> Side:
    injection = str(HERE / "liboverhead_bare_cupti.so")
    return Side(
        command, {"CUDA_INJECTION64_PATH": injection, "BARE_CUPTI": cupti_path()}, check_bare
    )


def order(count: int, repeat: int) -> list[int]:
    """Shuffled, so that neither a drift nor a warm cache favours one side."""
    return random.Random(repeat).sample(range(count), count)


def alternate(repeats: int, *sides: Side) -> list[list[Output]]:
    """Runs each side from start to end, and gives each one's outputs."""
    outputs: list[list[Output]] = [[] for _ in sides]
    for repeat in range(repeats):
        for index in order(len(sides), repeat):
            outputs[index].append(run(sides[index]))
    return outputs


def warm_up(processes: Sequence[Process]) -> int:
    """Gives the count that makes a turn of the first last about TURN_S."""
    count, turn_s = 1, 0.0
    with ThreadPoolExecutor(len(processes)) as pool:  # none may be starting while another is timed
        list(pool.map(partial(Process.ask, count=1), processes))
    while turn_s < TURN_S / 2:
        turn_s = [process.ask(count) for process in processes][0]
        count = min(10 * count, math.ceil(count * TURN_S / turn_s))
    return count


def take_turns(
    groups: Sequence[Sequence[Process]], count: int, seconds: float
) -> list[list[float]]:
    """Gives each process's mean time for a turn. The groups take turns, because a shared host's
    speed drifts, until the first has worked for `seconds`. Each member of a group serves for one
    part of that, and the order is fixed, so that all find the caches equally cold."""
    turns: dict[Process, list[float]] = {process: [] for group in groups for process in group}
    parts = max(map(len, groups))
    for part in range(parts):
        members = [group[part % len(group)] for group in groups]
        worked_s = 0.0
        while worked_s < seconds / parts:
            for process in members:
                turns[process].append(process.ask(count))
            worked_s += turns[members[0]][-1]
    return [[statistics.mean(turns[process]) for process in group] for group in groups]
