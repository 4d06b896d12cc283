"""A dry run gets into real nvcc binaries, and counts what a device would."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from support import KIB, LIBRARIES, PROGRAMS, ROOT, caveat_kinds, site_at
from support.dry import BYTES, FOLDER, STATIC, run_dry
from support.scenarios import (
    FAILED_LAUNCHES,
    NEEDS_KERNEL_RESULTS,
    RUNTIMES,
    SCENARIOS,
    assert_sites,
)
from support.toolkit import NVCC
from support.workloads import moved

SOURCE = f"{FOLDER}/scenarios.cu"
GRAPHS = f"{FOLDER}/graphs.cpp"
SPLIT = f"{FOLDER}/split_calls.cpp"
REPLAYS = 5


def assert_basic(program):
    result, _ = run_dry(program, "basic")
    assert (result["run"]["mode"], result["run"]["trusted"]) == ("dry", True)
    assert moved(site_at(result, "h2d", SOURCE, "// basic up")) == (3, 3 * BYTES)
    assert moved(site_at(result, "d2d", SOURCE, "// basic across")) == (1, BYTES)
    assert moved(site_at(result, "d2h", SOURCE, "// basic down")) == (1, BYTES)
    assert site_at(result, "launch", SOURCE, "// basic launch")["count"] == 3
    assert site_at(result, "sync", SOURCE, "// basic wait")["count"] == 1
    totals = result["totals"]
    assert (totals["peak_device_bytes"], totals["leaked_bytes"]) == (2 * BYTES, 0)
    assert [kernel["name"].split("(")[0] for kernel in result["kernels"]] == ["nothing"]


@pytest.mark.parametrize("program", ["dry_static", "dry_shared", "dry_fixed_address"])
def test_each_way_of_linking_the_runtime_gives_the_same_sites(program):
    assert_basic(PROGRAMS / program)


@pytest.mark.parametrize("command", [["dry_linked"], ["dry_opener", "libdry_plugin.so"]])
def test_a_runtime_in_a_library_is_stood_in_for_from_its_first_constructor(command):
    result, _ = run_dry(*(PROGRAMS / word for word in command))
    assert result["run"]["trusted"]
    assert moved(site_at(result, "h2d", f"{FOLDER}/plugin.cu", "// plugin up")) == (2, 2 * BYTES)
    assert moved(result["totals"]["h2d"]) == (4, 4 * BYTES)
    assert (result["totals"]["launches"], result["totals"]["leaked_bytes"]) == (2, 0)


@pytest.mark.parametrize(
    ("runtime", "name"),
    [("static", name) for name in sorted(SCENARIOS.keys() - NEEDS_KERNEL_RESULTS)]
    + [("shared", name) for name in ("launches", "per_thread", "symbols")],
)
def test_every_kind_of_call_counts_as_on_a_device(runtime, name):
    result, _ = run_dry(RUNTIMES[runtime], name)
    assert caveat_kinds(result, blocking=True) <= {"result-dependent"}
    assert_sites(result, SCENARIOS[name])
    assert result["totals"]["failed_launches"] == FAILED_LAUNCHES.get(name, 0)


@pytest.mark.parametrize("scenario", ["contents", "batch", "callbacks", "starved_callback"])
def test_bytes_come_back_as_they_were_sent(scenario):
    result, _ = run_dry(STATIC, scenario)  # which exits 1 if they do not
    assert result["run"]["trusted"]


def test_a_captured_copy_counts_once_per_replay_at_the_line_that_captured_it():
    result, _ = run_dry(STATIC, "captured_graph")
    assert moved(site_at(result, "h2d", GRAPHS, "// captured up")) == (REPLAYS, REPLAYS * BYTES)
    assert moved(site_at(result, "d2h", GRAPHS, "// captured down")) == (REPLAYS, REPLAYS * BYTES)
    assert result["totals"]["launches"] == REPLAYS


def test_replays_follow_edges_changed_nodes_and_disabled_nodes():
    result, _ = run_dry(STATIC, "explicit_graph")
    assert moved(result["totals"]["h2d"]) == (5, BYTES + 3 * 100 + 10)
    assert moved(result["totals"]["d2h"]) == (3, 3 * BYTES)


def test_a_graphs_own_memory_is_there_for_every_replay():
    result, _ = run_dry(STATIC, "graph_memory")
    assert moved(result["totals"]["h2d"]) == (REPLAYS, REPLAYS * BYTES)
    assert result["totals"]["leaked_bytes"] == 0


def test_memory_nodes_count_as_they_are_added_and_each_outside_free_has_its_bytes():
    result, _ = run_dry(STATIC, "memory_nodes")
    for kind, text, size in (
        ("alloc", "// kept node", 3 * BYTES),
        ("alloc", "// scratch node", BYTES),
        ("free", "// free node", BYTES),
        ("free", "// freed outside", 3 * BYTES),
        ("free", "// freed again", 3 * BYTES),
    ):
        assert moved(site_at(result, kind, GRAPHS, text)) == (1, size)
    totals = result["totals"]
    assert (totals["peak_device_bytes"], totals["leaked_bytes"]) == (4 * BYTES, 0)


def test_a_3d_memset_counts_once_for_each_slice_that_has_rows_after_it():
    result, _ = run_dry(STATIC, "memset_slices")
    for text, expected in {
        "// whole box": (1, 100 * 6 * 4),
        "// narrow slices": (1, 10 * 6 * 3),
        "// short slices": (3, 100 * 5 * 3),
        "// one slice": (1, 10 * 2),
        "// dense short slices": (4, 100 * 2 * 4),
    }.items():
        assert moved(site_at(result, "memset", SPLIT, text)) == expected


def test_a_run_through_an_array_counts_its_part_rows_apart():
    result, _ = run_dry(STATIC, "array_runs")
    for kind, text, expected in (
        ("h2d", "// whole rows", (1, KIB)),
        ("h2d", "// inside a row", (1, 32)),
        ("h2d", "// a row and more", (2, 256 + 8)),
        ("h2d", "// ragged up", (3, KIB)),
        ("d2h", "// ragged down", (3, KIB)),
    ):
        assert moved(site_at(result, kind, SPLIT, text)) == expected


def test_nvtx_ranges_hold_their_copies():
    result, _ = run_dry(STATIC, "ranges")
    found = {each["name"]: each["h2d_bytes"] for each in result["ranges"]}
    assert (found["outer"], found["step"]) == (100 + 3 * BYTES, 3 * BYTES)


def test_threads_on_several_devices_lose_nothing():
    result, _ = run_dry(STATIC, "threads", options=["--devices", 2])
    assert moved(result["totals"]["h2d"]) == (800, 800 * BYTES)
    assert (result["totals"]["launches"], result["totals"]["leaked_bytes"]) == (800, 0)


def test_a_copy_between_devices_is_a_peer_copy_and_a_reset_frees_one_device():
    result, _ = run_dry(STATIC, "peers", options=["--devices", 2])
    assert moved(site_at(result, "peer", SOURCE, "// between devices")) == (1, BYTES)


def test_a_child_can_use_cuda_only_if_forked_before_its_parent_did():
    result, _ = run_dry(STATIC, "forks")
    assert (result["run"]["processes"], result["totals"]["allocations"]) == (2, 3)


@pytest.mark.parametrize(
    ("device", "description"),
    [
        ("H100", "sm_90, 132 multiprocessors, 227 KiB shared"),
        ("A100", "sm_80, 108 multiprocessors, 163 KiB shared"),
        ("T4", "sm_75, 40 multiprocessors, 64 KiB shared"),
    ],
)
def test_the_program_sees_the_chosen_device(device, description):
    _, output = run_dry(STATIC, "properties", options=["--device", device])
    assert device in output and description in output


@pytest.mark.parametrize("device", ["H100", "T4"])
def test_thrust_runs_and_its_copies_land_on_the_users_lines(device):
    source, size = f"{FOLDER}/thrust.cu", 100_000 * 4
    result, _ = run_dry(PROGRAMS / "dry_thrust", "sum", options=["--device", device])
    assert moved(site_at(result, "h2d", source, "// thrust up")) == (1, size)
    assert moved(site_at(result, "d2h", source, "// thrust down")) == (1, size)
    assert moved(site_at(result, "d2h", source, "// thrust sum")) == (1, 4)
    assert caveat_kinds(result, blocking=True) == {"result-dependent"}


def test_tens_of_gigabytes_of_untouched_memory_cost_next_to_nothing():
    result, peak_kib = run_dry(STATIC, "huge")
    assert result["totals"]["peak_device_bytes"] == (20 + 20 + 20) << 30
    assert moved(result["totals"]["d2d"]) == (1, 20 << 30)
    assert int(peak_kib) < 100 * KIB


def test_the_same_program_runs_out_of_memory_on_a_t4():
    _, output = run_dry(STATIC, "huge", options=["--device", "T4"], status=1)
    assert "cudaErrorMemoryAllocation" in output


def test_a_process_that_never_uses_cuda_leaves_no_spool():
    Path("spool").mkdir()
    env = {
        "LD_PRELOAD": str(LIBRARIES / "libaudit-dry.so"),
        "AUDIT_SPOOL": os.path.abspath("spool"),
    }
    for command, status in ((["sh", "-c", "ls | cat"], 0), ([STATIC], 2)):
        done = subprocess.run(command, env={**os.environ, **env}, capture_output=True, check=False)
        assert (done.returncode, os.listdir("spool")) == (status, [])
    subprocess.run([STATIC, "basic"], env={**os.environ, **env}, check=True)
    assert len(os.listdir("spool")) == 1


def nvcc_12():
    candidates = [os.environ.get("AUDIT_NVCC_12"), NVCC]
    for path in filter(None, [*candidates, *Path("/usr/local").glob("cuda-12*/bin/nvcc")]):
        if re.search(r"release 12\.", subprocess.check_output([path, "--version"], text=True)):
            return path
    return pytest.skip("no CUDA 12 compiler: set AUDIT_NVCC_12 to one")


def test_programs_built_with_cuda_12_get_its_layouts_signatures_and_errors():
    nvcc, program = nvcc_12(), Path("program").resolve()
    sources = [ROOT / SOURCE, *(ROOT / FOLDER).glob("*.cpp")]
    subprocess.run([nvcc, "-g", "-arch=compute_75", "-o", program, *sources], check=True)
    assert_basic(program)
    assert "sm_90, 132 multiprocessors, 227 KiB shared" in run_dry(program, "properties")[1]
    assert "4096 threads: cudaErrorInvalidConfiguration" in run_dry(program, "errors")[1]
    for scenario in "contents", "batch":
        assert run_dry(program, scenario)[0]["run"]["trusted"]
    for scenario in "captured_graph", "explicit_graph":  # These test what they download.
        ours, theirs = (run_dry(each, scenario)[0] for each in (program, STATIC))
        assert caveat_kinds(ours, blocking=True) <= {"result-dependent"}
        for kind in "h2d", "d2h":
            assert moved(ours["totals"][kind]) == moved(theirs["totals"][kind])
