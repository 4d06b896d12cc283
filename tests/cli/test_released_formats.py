"""Files of every released format still open whole. Never replace one."""

import sqlite3
import subprocess

import pytest
from support import FIXTURES, MIB, audit, caveat_kinds, report

CAPTURES = FIXTURES / "capture-1"
FIELD_BYTES, STEPS = 2048 * 2048 * 8, 1000
N = 1024  # of the products, each made three times by each kernel


def test_broken_heat_copies_its_field_each_way_on_every_step():
    result = report(CAPTURES / "heat_broken.db")
    each_way = {"count": STEPS, "bytes": STEPS * FIELD_BYTES}
    assert result["totals"]["h2d"] == result["totals"]["d2h"] == each_way
    assert result["totals"]["peak_device_bytes"] == 2 * FIELD_BYTES
    assert result["run"]["trusted"]
    verdict = result["verdict"]
    assert (verdict["bound"], verdict["basis"], verdict["avoidable"]) == (
        "transfer",
        "measured",
        True,
    )
    finding = result["findings"][0]
    assert (finding["rule"], finding["line"]) == ("per-step-copy", 28)
    assert "cudaMemcpyHostToDevice" in finding["lines"][0]["source"]
    assert [(each["name"], each["launches"]) for each in result["kernels"]] == [
        ("heat_step", STEPS)
    ]


def test_fixed_heat_copies_it_once_each_way():
    result = report(CAPTURES / "heat_fixed.db")
    assert result["totals"]["h2d"] == result["totals"]["d2h"] == {"count": 1, "bytes": 32 * MIB}
    assert result["verdict"]["bound"] == "kernel"


def check_products(result):
    kernels = result["kernels"]
    assert {each["name"].split("<")[0] for each in kernels} == {"gemm_tiled", "gemm_tiled_2x2"}
    for kernel in kernels:
        assert (kernel["basis"], kernel["flops"]) == ("measured", 3 * 2 * N**3)
    assert result["totals"]["h2d"] == {"count": 2, "bytes": 2 * 4 * N * N}


def test_counters_give_two_operations_for_each_term_of_a_product():
    check_products(report(CAPTURES / "gemm_counters.db"))


def test_a_spool_imports_without_its_binary():
    subprocess.run(["tar", "-xf", FIXTURES / "spool-1.tar.xz"], check=True)
    audit("import", "spool")
    check_products(report())
    assert caveat_kinds(report(), blocking=True) == set()


def test_a_spool_that_states_its_extent_imports_whole():
    """From the fake driver, where the others are from a GPU."""
    subprocess.run(["tar", "-xf", FIXTURES / "spool-2.tar.xz"], check=True)
    audit("import", "spool")
    assert report()["totals"]["h2d"] == {"count": 3, "bytes": 3 * 100}
    assert caveat_kinds(report(), blocking=True) == set()


@pytest.mark.parametrize("name", ["heat_broken", "heat_fixed", "gemm_counters"])
def test_every_command_reads_a_capture_and_a_merge_keeps_each_event(name):
    capture = CAPTURES / f"{name}.db"
    for format in ["text", "csv", "markdown", "html"]:
        assert name.split("_")[0] in audit("report", capture, "--format", format).stdout
    audit("gate", capture, "--max-bytes", "0", status=1)
    audit("merge", capture, "-o", "copy.db")
    assert report("copy.db") == report(capture)
    counts = "SELECT (SELECT sum(count) FROM v_events), (SELECT sum(count) FROM v_totals)"
    events, totals = sqlite3.connect("copy.db").execute(counts).fetchone()
    assert events == totals > 0
