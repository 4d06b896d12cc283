"""How bench/savings judges predictions, with scripts standing in for audit and a pair."""

import json
import sys
from pathlib import Path

import pytest
from support import ROOT
from support.workloads import run

BROKEN_MS, FIXED_MS = 110, 10


def printer(path, texts):
    """Makes a script that prints the next of the texts each time; `audit run` prints none."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.with_suffix(".txt").write_text("".join(f"{text}\n" for text in texts))
    path.write_text('#!/bin/sh\n[ "$1" = run ] && exit\nhead -n 1 "$0.txt"\nsed -i 1d "$0.txt"\n')
    path.chmod(0o755)


def report(predicted_ms, is_upper_bound):
    finding = {
        "rule": "round-trip",
        "saving_alone_ns": predicted_ms and predicted_ms * 10**6,
        "saving_is_upper_bound": is_upper_bound,
    }
    return json.dumps({"findings": [finding]})


def judge(reports, broken_ms, holds):
    workloads = Path("libexec/audit/workloads")
    printer(Path("bin/audit"), reports)
    printer(workloads / "round_trip_broken", [f"time: {each} ms" for each in broken_ms])
    printer(workloads / "round_trip_fixed", [f"time: {FIXED_MS} ms"] * len(reports))
    bench = (sys.executable, ROOT / "bench/savings/savings.py", "--prefix", Path.cwd())
    options = ("--rule", "round-trip", "--rounds", str(len(reports)))
    output = run(*bench, *options, status=0 if holds else 1).stdout
    assert ("FAILED" not in output) == holds


@pytest.mark.parametrize(
    ("predicted_ms", "is_upper_bound", "holds"),
    [
        (114, False, True),
        (116, False, False),
        (84, False, False),
        (300, True, True),
        (99, True, False),
        (None, False, False),
    ],
)
def test_a_prediction_must_be_near_the_saving_or_bound_it(predicted_ms, is_upper_bound, holds):
    judge([report(predicted_ms, is_upper_bound)], [BROKEN_MS], holds)


@pytest.mark.parametrize(
    ("predicted_ms", "broken_ms", "holds"),
    [
        ((150, 100, 100), (110, 110, 110), True),
        ((100, 100, 100), (110, 60, 110), True),
        ((100, 150, 150), (110, 110, 110), False),
        ((100, 100, 100), (160, 110, 160), False),
        ((100, 100, None), (110, 110, 110), False),
    ],
)
def test_the_typical_round_decides_but_each_must_predict(predicted_ms, broken_ms, holds):
    judge([report(each, False) for each in predicted_ms], broken_ms, holds)
