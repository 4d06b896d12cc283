"""Every kind of call, on a real device: exact counts and bytes, on the right lines."""

import itertools
import shutil
import subprocess
from pathlib import Path

import pytest
from support import MIB, ROOT, audit, caveat_kinds, profile, report
from support.scenarios import (
    DRIVER_PROGRAM,
    DRIVER_SCENARIOS,
    DRIVER_SOURCE,
    RUNTIMES,
    SCENARIOS,
    Site,
    assert_scenario,
    assert_sites,
    caveat_text,
    marked_sites,
    rows,
)
from support.wording import says

TORCH_SOURCE = "tests/programs/gpu/torch_scenarios.py"
in_both_modes = pytest.mark.parametrize("options", [[], ["--counts-only"]], ids=["full", "counts"])


@in_both_modes
@pytest.mark.parametrize("runtime", RUNTIMES)
@pytest.mark.parametrize("name", SCENARIOS)
def test_runtime_calls_equal_the_arithmetic(name, runtime, options):
    result = profile(RUNTIMES[runtime], name, options=options)
    if options and name == "while_graph":
        # Only device records tell how often a conditional node repeated.
        assert not result["run"]["trusted"]
    else:
        assert_scenario(result, name)


@in_both_modes
@pytest.mark.parametrize("name", DRIVER_SCENARIOS)
def test_driver_calls_equal_the_arithmetic(name, options):
    result = profile(DRIVER_PROGRAM, name, options=options)
    assert result["run"]["trusted"], result["run"]["caveats"]
    assert_sites(result, DRIVER_SCENARIOS[name], DRIVER_SOURCE)


@pytest.mark.parametrize("name", ["launches", "refusals", "captured_graph", "reset"])
def test_counters_change_no_count(name):
    assert_scenario(profile(RUNTIMES["static"], name, options=["--counters"]), name)


def test_graph_copies_of_512_mib_count_once_in_each_direction():
    size = 3 * (4 + MIB + 1 + 512 * MIB)
    sites = [site._replace(bytes=site.bytes and size) for site in SCENARIOS["captured_graph"]]
    result = profile(RUNTIMES["static"], "huge_graph")
    assert result["run"]["trusted"], result["run"]["caveats"]
    assert_sites(result, sites)


@pytest.mark.parametrize(
    ("name", "options"),
    [("delayed_while_graph", ["--delay", 2]), ("bracketed_while_graph", ["--profiler-api"])],
)
def test_a_while_node_made_before_the_window_counts_each_turn_inside_it(name, options):
    assert_scenario(profile(RUNTIMES["static"], name, options=options), "while_graph")


def test_a_million_replayed_nodes_are_exact_in_flat_device_memory():
    used_bytes = map(int, audit("run", RUNTIMES["static"], "long_replay").stdout.split())
    result, replays = report(), 100 * 4000
    assert result["run"]["trusted"], result["run"]["caveats"]
    expected = [
        Site("long-copy", "d2d", 4 * replays, replays),
        Site("long-memset", "memset", 4 * replays, replays),
        Site("long-kernel", "launch", count=replays),
        Site("finish", "sync", count=10),
    ]
    assert_sites(result, expected)
    # Other processes on the device come and go, but a leak would show in every round.
    assert min(after - before for before, after in itertools.pairwise(used_bytes)) < 2 * MIB


def test_copies_through_cublas_land_on_the_callers_lines():
    result = profile(DRIVER_PROGRAM, "cublas")
    assert result["run"]["trusted"], result["run"]["caveats"]
    assert [
        site for site in marked_sites(result, DRIVER_SOURCE) if site.kind in ("h2d", "d2h")
    ] == [
        Site("get-matrix", "d2h", 8 * MIB),
        Site("set-matrix", "h2d", 8 * MIB),
        Site("set-vector", "h2d", 8 * MIB),
    ]


def test_each_refusal_is_recorded_once_under_the_runtimes_names():
    profile(RUNTIMES["static"], "refusals")
    failures = rows("SELECT api, sum(count) FROM tallies WHERE error LIKE 'cudaError%' GROUP BY 1")
    assert dict(failures) == {
        "cudaLaunchKernel": 2,
        "cudaMalloc": 1,
        "cudaMemcpy": 2,
        "cudaSetDevice": 1,
    }


def test_copies_and_migrations_are_listed_apart():
    result = profile(RUNTIMES["static"], "three_ways")
    assert result["totals"]["h2d"]["bytes"] == 64 * MIB
    if "managed-unmeasured" not in caveat_kinds(result):
        migrated = rows("SELECT migrated_h2d_bytes FROM v_buffers WHERE memory = 'managed'")
        assert migrated == [(64 * MIB,)]


def test_beside_a_rival_subscriber_calls_are_counted_and_not_timed():
    result = profile(DRIVER_PROGRAM, "rival")
    assert says(caveat_text(result, "counts-only"), "rival-profiler")
    assert result["run"]["trusted"], result["run"]["caveats"]
    assert result["totals"]["h2d"]["count"] == 1


def torch_uploads(*arguments, options=()):
    python = shutil.which("python3")
    probe = "import importlib.util, sys; sys.exit(importlib.util.find_spec('torch') is None)"
    if subprocess.run([python, "-c", probe]).returncode != 0:
        pytest.skip("no PyTorch")
    Path("output").write_text(audit("run", *options, python, *arguments).stdout)
    result = report()
    assert result["run"]["trusted"], result["run"]["caveats"]
    return [site for site in marked_sites(result, TORCH_SOURCE) if site.kind == "h2d"]


def test_torch_profiler_between_two_uploads_loses_nothing():
    assert torch_uploads(ROOT / TORCH_SOURCE, "profiled") == [
        Site("after-profiler", "h2d", 12000),
        Site("before-profiler", "h2d", 4000),
        Site("in-profiler", "h2d", 8000),
    ]


@in_both_modes
def test_a_late_torch_profiler_costs_audit_nothing_and_when_counted_loses_nothing(options):
    uploads = torch_uploads(ROOT / TORCH_SOURCE, "device_uploads_seen_by_profiler", options=options)
    assert uploads == [Site("beside-profiler", "h2d", 7 * 8000, 7)]
    assert not options or Path("output").read_text() == "7\n"


def test_data_loader_workers_neither_hang_nor_repeat_copies():
    assert torch_uploads(ROOT / TORCH_SOURCE, "loader") == [Site("batch", "h2d", 40 * 1000, 10)]


def test_a_torch_graph_counts_each_replay_on_its_python_line():
    assert torch_uploads(ROOT / TORCH_SOURCE, "graphed") == [Site("captured", "h2d", 20000, 5)]


def test_torchrun_gives_one_capture_of_every_rank():
    launcher = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    uploads = torch_uploads(*launcher, "--nproc-per-node=2", ROOT / TORCH_SOURCE, "ranked")
    assert uploads == [Site("rank", "h2d", 4000 + 8000, 2)]
    assert report()["run"]["processes"] == 2
