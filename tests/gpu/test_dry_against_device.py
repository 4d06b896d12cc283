"""A dry run gives the device's own counts, bytes and errors, or says that it cannot."""

import functools
import subprocess

import pytest
from support import PROGRAMS, WORKLOADS, audit, caveat_kinds, profile, report
from support.dry import STATIC, by_site, run_dry
from support.scenarios import NEEDS_KERNEL_RESULTS, RUNTIMES, SCENARIOS
from support.workloads import PITFALLS, optional

TOTALS = ("h2d", "d2h", "d2d", "launches", "failed_launches", "syncs", "allocations")
TOTALS += ("peak_device_bytes", "leaked_bytes")
OWN_SCENARIOS = ("basic", "contents", "batch", "callbacks", "small_reads", "last_read", "mapped")
OWN_SCENARIOS += ("captured_graph", "explicit_graph", "graph_memory", "memory_nodes")
OWN_SCENARIOS += ("captured_memory_freed_outside", "memset_slices", "array_runs")
HEAT = ("--size", 512, "--steps", 10)
COMMANDS = [
    *((RUNTIMES["static"], name) for name in sorted(SCENARIOS.keys() - NEEDS_KERNEL_RESULTS)),
    *((STATIC, name) for name in OWN_SCENARIOS),
    (PROGRAMS / "dry_shared", "basic"),
    (PROGRAMS / "dry_linked",),
    (PROGRAMS / "dry_thrust",),
    (WORKLOADS / "heat_broken", *HEAT),
    (WORKLOADS / "heat_fixed", *HEAT),
    (WORKLOADS / "saxpy",),
    (WORKLOADS / "gemm", "--sweep", "--size", 131, "--repeats", 2),
    *((WORKLOADS / name,) for name in PITFALLS),
]


@functools.cache
def device_description():
    return subprocess.check_output([STATIC, "properties"], text=True)


def nearest_profile():
    names = [name for name in ("A100", "T4") if name in device_description()]
    return ["--device", *(names or ["H100"])]


def assert_equal_to_device(*command):
    device = profile(*command)
    dry, _ = run_dry(*command, options=nearest_profile())
    assert device["run"]["trusted"], device["run"]["caveats"]
    assert caveat_kinds(dry, blocking=True) <= {"result-dependent"}
    ours, theirs = by_site(dry).items(), by_site(device).items()
    assert ours == theirs, f"dry only: {ours - theirs}\ndevice only: {theirs - ours}"
    for total in TOTALS:
        assert dry["totals"][total] == device["totals"][total], total


@pytest.mark.parametrize(
    "command", COMMANDS, ids=lambda it: " ".join(map(str, [it[0].name, *it[1:]]))
)
def test_dry_and_device_are_equal_site_by_site(command):
    assert_equal_to_device(*command)


@pytest.mark.parametrize("name", ["heat_mpi_broken", "heat_mpi_fixed"])
def test_one_mpi_rank_is_equal_site_by_site(name):
    assert_equal_to_device(optional(name), *HEAT)


@pytest.mark.parametrize("name", ["gemm_cublas", "heat_acc_broken", "heat_acc_fixed"])
def test_a_dry_run_of_a_library_or_the_driver_passes_the_devices_baseline(name):
    command = optional(name), "--size", 256
    audit("run", "--save-results", "saved", *command)
    audit("gate", "--baseline", "baseline.json", "--update")
    device = report()["totals"]
    audit("run", "--dry-run", "--results", "saved", *command)
    audit("gate", "--baseline", "baseline.json")
    assert report()["totals"]["d2h"] == device["d2h"]
