"""Timing stops and starts again in a long run. The program is unharmed, and counts stay exact."""

import pytest
from support import PROGRAMS, audit, report, site_at

SOURCE = "tests/programs/gpu/long_runs.cu"


@pytest.mark.parametrize(
    "name",
    [
        "phases",
        "never_waiting",
        "early_graph",
        "late_graph",
        "updated_graph",
        "threads",
        "persistent_kernel",
        "reset",
    ],
)
def test_counts_are_exact_though_only_part_is_timed(name):
    steps = int(audit("run", PROGRAMS / "long_runs", name, timeout=40).stdout)
    result = report()
    assert result["run"]["trusted"], result["run"]["caveats"]
    upload = site_at(result, "h2d", SOURCE, "@upload")
    assert (upload["count"], upload["bytes"]) == (steps, 4 * steps)
    assert site_at(result, "launch", SOURCE, "@launch")["count"] == steps
    assert 0 < result["run"]["timed_share"] < 1
