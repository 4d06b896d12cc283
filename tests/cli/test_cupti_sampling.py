"""When the shim takes CUPTI out of a long run, and brings it back."""

import pytest
from support import audit, fake, report, site_at
from support.scenarios import FAKE_SOURCE


def switches(scenario, options=(), **settings):
    """What CUPTI was told, once the counts have been checked."""
    env = fake.environment(cupti_log=1, **settings)
    lines = audit("run", *options, fake.PROGRAM, scenario, env=env).stdout.splitlines()
    [uploads] = [int(line.split()[1]) for line in lines if line.startswith("uploads")]
    result = report()
    assert result["run"]["trusted"], result["run"]["caveats"]
    site = site_at(result, "h2d", FAKE_SOURCE, "@often")
    assert (site["count"], site["bytes"]) == (uploads, 4 * uploads)
    assert (result["run"]["timed_share"] < 1) == (len(lines) > 3)
    return [line for line in lines if not line.startswith("uploads")]


def test_cupti_is_finalized_and_comes_back_for_a_new_line():
    assert switches("long_run")[:6] == ["subscribe", "on", "off", "finalize", "subscribe", "on"]


@pytest.mark.parametrize(
    ("scenario", "settings"), [("long_run", {"cuda_never_idle": 1}), ("long_run_with_graph", {})]
)
def test_where_finalizing_is_not_safe_it_is_only_paused(scenario, settings):
    told = switches(scenario, **settings)
    assert told[:4] == ["subscribe", "on", "off", "on"]
    assert "finalize" not in told


def test_time_all_never_switches():
    assert switches("long_run", ["--time", "all"]) == ["subscribe", "on"]
