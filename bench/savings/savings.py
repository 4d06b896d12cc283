#!/usr/bin/env python3
"""Compares each finding's predicted saving with what its fix saves, on a GPU.

Each round profiles the broken program, for a prediction, then times it and its fixed twin
unprofiled. A host's speed of copying wanders, so medians over the rounds are compared. Exits 1 if a
prediction is missing or off by more than 15% (25% for a wait), or an upper bound is exceeded.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import median

WAIT_TOLERANCE = 0.25  # What a wait costs depends most on the host's speed, which tracing changes.
ROW = "{:<19}{:>10}{:>10}{:>22}{:>25}{:>7}  {}"


class BenchError(Exception):
    pass


@dataclass(frozen=True)
class Pair:
    rule: str
    stem: str = ""  # of the programs' names, where it is not the rule's
    options: tuple[str, ...] = ()
    must_predict: bool = True
    tolerance: float = 0.15

    def command(self, prefix: Path, version: str) -> list[str]:
        name = f"{self.stem or self.rule.replace('-', '_')}_{version}"
        return [str(prefix / "libexec/audit/workloads" / name), *self.options]


@dataclass(frozen=True)
class Prediction:
    saving_ms: float
    is_upper_bound: bool

    def holds(self, measured_ms: float, tolerance: float) -> bool:
        if self.is_upper_bound:
            return measured_ms <= self.saving_ms
        return abs(self.saving_ms - measured_ms) <= tolerance * measured_ms


PAIRS = (
    Pair("per-step-copy", "heat", ("--steps", "50")),
    Pair("round-trip"),
    Pair("repeated-upload"),
    Pair("unused-upload"),
    Pair("constant-upload"),
    Pair("tiny-copies"),
    Pair("scalar-readback", tolerance=WAIT_TOLERANCE),
    Pair("sync-in-loop", tolerance=WAIT_TOLERANCE),
    Pair("sync-in-loop", "short_kernels", tolerance=WAIT_TOLERANCE),
    Pair("pageable-copy"),
    Pair("alloc-churn"),
    Pair("managed-thrash"),
    Pair("strided-copy"),
    Pair("default-stream"),
    Pair("device-copy"),
    Pair("repeated-download"),
    Pair("slow-call"),
    # These are about memory and correctness. A saving is checked only if one is claimed.
    Pair("leak", must_predict=False),
    Pair("failed-call", must_predict=False),
)


def output_of(*command: str) -> str:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        raise BenchError(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}".strip())
    return done.stdout


def time_ms(command: list[str]) -> float:
    found = re.search(r"^time: ([0-9.]+) ms$", output_of(*command), re.MULTILINE)
    if found is None:
        raise BenchError(f"{command[0]} printed no time")
    return float(found[1])


def predict(prefix: Path, pair: Pair) -> Prediction | None:
    audit = str(prefix / "bin/audit")
    with tempfile.TemporaryDirectory() as folder:
        capture = f"{folder}/audit.db"
        output_of(audit, "run", "-o", capture, "--", *pair.command(prefix, "broken"))
        findings = json.loads(output_of(audit, "report", "--format", "json", capture))["findings"]
    # The twin makes this fix alone, so it also saves what an overlapping finding would claim.
    priced = [each for each in findings if each["rule"] == pair.rule and each["saving_alone_ns"]]
    if not priced:
        return None
    return Prediction(
        sum(each["saving_alone_ns"] for each in priced) / 1e6,
        any(each["saving_is_upper_bound"] for each in priced),
    )


def with_range(values: list[float]) -> str:
    return f"{median(values):.1f} ({min(values):.0f}-{max(values):.0f})"


def compare(prefix: Path, pair: Pair, rounds: int) -> bool:
    """Prints the pair's row, and says whether its prediction held."""
    predictions: list[Prediction] = []
    broken_ms: list[float] = []
    fixed_ms: list[float] = []
    for _ in range(rounds):
        prediction = predict(prefix, pair)
        if prediction is None:
            outcome = "FAILED: no prediction" if pair.must_predict else "no saving claimed"
            print(ROW.format(pair.rule, *"-----", outcome), flush=True)
            return not pair.must_predict
        predictions.append(prediction)
        broken_ms.append(time_ms(pair.command(prefix, "broken")))
        fixed_ms.append(time_ms(pair.command(prefix, "fixed")))

    saved_ms = [broken - fixed for broken, fixed in zip(broken_ms, fixed_ms, strict=True)]
    predicted_ms = [each.saving_ms for each in predictions]
    typical = Prediction(median(predicted_ms), all(each.is_upper_bound for each in predictions))
    measured_ms = median(saved_ms)
    held = typical.holds(measured_ms, pair.tolerance)
    cells = (
        f"{median(broken_ms):.1f}",
        f"{median(fixed_ms):.1f}",
        with_range(saved_ms),
        f"{'<= ' if typical.is_upper_bound else ''}{with_range(predicted_ms)}",
        f"{typical.saving_ms / measured_ms:.2f}" if measured_ms > 0 else "-",
    )
    print(ROW.format(pair.rule, *cells, "ok" if held else "FAILED"), flush=True)
    return held


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    build = os.environ.get("AUDIT_PREFIX", Path(__file__).resolve().parents[2] / "build")
    rules = list(dict.fromkeys(pair.rule for pair in PAIRS))
    add = parser.add_argument
    add("--prefix", type=Path, default=build, help="audit's build or installation")
    add("--rounds", type=int, default=7, help="rounds for each pair (default: 7)")
    add("--rule", action="append", choices=rules, metavar="RULE", help="only this; can be repeated")
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")

    print(ROW.format("RULE", "BROKEN ms", "FIXED ms", "SAVED ms", "PREDICTED ms", "RATIO", ""))
    chosen = [pair for pair in PAIRS if pair.rule in (arguments.rule or rules)]
    try:
        held = [compare(arguments.prefix, pair, arguments.rounds) for pair in chosen]
    except (BenchError, OSError) as failure:
        print(f"savings: {failure}\nsavings: this needs a GPU and a built audit", file=sys.stderr)
        return 2
    return 0 if all(held) else 1


if __name__ == "__main__":
    sys.exit(main())
