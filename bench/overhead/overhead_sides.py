"""The ways of running a program that overhead.py compares, and two ways of alternating them."""

import json
import os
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
Times = dict[str, list[float]]  # each side's, by its name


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

    def ask(self, request: str) -> float:
        assert self.child.stdin is not None and self.child.stdout is not None
        with suppress(BrokenPipeError, ValueError):
            self.child.stdin.write(f"{request}\n".encode())
            return float(self.child.stdout.readline())
        raise self.failure(f"gave no time for {request!r}")

    def finish(self) -> Output:
        lines = self.child.communicate()[0].decode(errors="replace").splitlines()
        ended_at_s = time.time()
        if self.child.returncode != 0:
            raise self.failure(f"exited {self.child.returncode}")
        output = dict(line.split(": ", 1) for line in lines if ": " in line)
        output["ended_at_s"] = str(ended_at_s)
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


def check_capture(capture: str, script: str | None, _: Output) -> None:
    """A run that lost records would look cheaper than it is."""
    report = report_of(capture)
    if not report["run"]["trusted"] or report["totals"]["launches"] == 0:
        raise RowError(f"the capture is not whole: {report['run']['caveats']}")
    if script is not None and not any(site["file"] == script for site in report["sites"]):
        raise RowError("the capture has no Python lines")


def check_bare(layers: str, output: Output) -> None:
    if "records" in layers and int(output.get("discarded_bytes", 0)) == 0:
        raise RowError("bare CUPTI received no records")
    if layers != "records" and output["called_back"] != "yes":
        raise RowError("bare CUPTI received no callbacks")


@cache
def cupti_path() -> str:
    """The baseline uses the very library that audit chooses."""
    return run(audited(CALLS, "events", "2"))["cupti"]


def alone(*command: str) -> Side:
    return Side(command)


def audited(*command: str, options: Sequence[str] = ()) -> Side:
    capture = f"audit{''.join(options)}.db"
    script = next((word for word in command if word.endswith(".py")), None)
    check = partial(check_capture, capture, script)
    return Side((AUDIT, "run", "-q", "-o", capture, *options, "--", *command), check=check)


def bare(*command: str, layers: str = "records") -> Side:
    injection = str(HERE / "liboverhead_bare_cupti.so")
    environment = {"CUDA_INJECTION64_PATH": injection, "BARE_CUPTI": cupti_path()}
    return Side(command, {**environment, "BARE_LAYERS": layers}, partial(check_bare, layers))


def order(count: int, repeat: int) -> list[int]:
    """A B, B A, A B, so that a drift favours none."""
    return sorted(range(count), reverse=repeat % 2 == 1)


def alternate(repeats: int, *sides: Side) -> list[list[Output]]:
    """Runs each side from start to end, and gives each one's outputs."""
    outputs: list[list[Output]] = [[] for _ in sides]
    for repeat in range(repeats):
        for index in order(len(sides), repeat):
            outputs[index].append(run(sides[index]))
    return outputs


def take_turns(
    repeats: int, turns: int, requests: Sequence[str], sides: dict[str, Side]
) -> dict[str, Times]:
    """Gives the times for each request. The sides stay alive and work in turn, because a shared
    host's speed can change by half between one start of a program and the next."""
    times: dict[str, Times] = {request: {name: [] for name in sides} for request in requests}
    names = list(sides)
    for _ in range(repeats):
        with ExitStack() as resources, ThreadPoolExecutor(len(sides)) as pool:
            processes = [Process(side, resources) for side in sides.values()]
            for request in requests:  # so that none is still starting while another is timed
                list(pool.map(partial(Process.ask, request=request), processes))
            for request in requests:
                for turn in range(turns):
                    for index in order(len(sides), turn):
                        times[request][names[index]].append(processes[index].ask(request))
            list(pool.map(Process.finish, processes))
    return times
