"""Files of every released format still open whole. Never replace one."""

import contextlib
import shutil
import sqlite3
import subprocess

import pytest
from support import FIXTURES, MIB, audit, caveat_kinds, report
from support.spool import Spool

CAPTURES = FIXTURES / "capture-1"
# Two ranks, written by hand, with rows in every table. The other captures have no checksums.
CHECKSUMMED = CAPTURES / "every_table.db"
FIELD_BYTES, STEPS = 2048 * 2048 * 8, 1000
N = 1024  # of the products, each made three times by each kernel


def query(path, statement):
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as database:
        return database.execute(statement).fetchall()


def columns(path, kind):
    """The column names of each table, or of each view."""
    names = query(path, f"SELECT name FROM sqlite_schema WHERE type = '{kind}'")
    return {
        name: [row[1] for row in query(path, f"PRAGMA table_info({name})")] for (name,) in names
    }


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
    [(events, totals)] = query("copy.db", counts)
    assert events == totals > 0


def test_the_checksums_of_an_older_capture_still_hold_and_still_catch_a_change():
    assert report(CHECKSUMMED)["totals"]["h2d"] == {"count": 2 * 8, "bytes": 2 * 8 * MIB}
    shutil.copy(CHECKSUMMED, "changed.db")
    query("changed.db", "UPDATE runs SET wall_ns = wall_ns + 1")
    assert "(runs: " in audit("report", "changed.db", status=2).stderr


def test_an_older_capture_keeps_every_cell_in_a_merge_and_is_null_in_what_is_newer():
    audit("merge", CHECKSUMMED, "-o", "copy.db")
    assert query("copy.db", "PRAGMA user_version") > [(1,)]
    old, new = columns(CHECKSUMMED, "table"), columns("copy.db", "table")
    assert "timed" in new["runs"] and "timed" not in old["runs"]
    for table in (old.keys() | new.keys()) - {"checksums"}:
        cells = [f"[{name}]" if name in old.get(table, []) else "NULL" for name in new[table]]
        rows = query(CHECKSUMMED, f"SELECT {', '.join(cells)} FROM {table}") if table in old else []
        assert query("copy.db", f"SELECT * FROM {table}") == rows, table
        assert rows or table not in old, table


def test_older_and_newer_captures_add_up():
    spool = Spool(host="another")
    spool.process().copy("h2d", 5)
    captures = [CAPTURES / "heat_fixed.db", spool.capture("new.db"), CHECKSUMMED]
    audit("merge", *captures, "-o", "all.db")
    assert query("all.db", "SELECT timed FROM runs") == [(None,), (1,), (None,)]
    result = report("all.db")
    assert result == report(*captures)
    assert result["totals"]["h2d"] == {"count": 1 + 1 + 16, "bytes": 32 * MIB + 5 + 16 * MIB}
    assert result["verdict"]["kernel_ns"] >= report(captures[0])["verdict"]["kernel_ns"] > 0


def test_a_users_column_in_an_older_capture_is_not_taken_for_a_newer_one_of_ours():
    shutil.copy(CHECKSUMMED, "mine.db")
    query("mine.db", "ALTER TABLE runs ADD timed TEXT")
    query("mine.db", "UPDATE runs SET timed = 'on Monday'")
    assert report("mine.db") == report(CHECKSUMMED)


def test_every_released_view_keeps_its_columns():
    audit("merge", CHECKSUMMED, "-o", "copy.db")
    released, current = columns(CHECKSUMMED, "view"), columns("copy.db", "view")
    assert len(released) == 8
    for view, names in released.items():
        # A script may rely on the order of `SELECT *`.
        assert current[view][: len(names)] == names


def test_a_capture_of_format_2_keeps_its_loop():
    result = report(FIXTURES / "capture-2/heat_broken.db")
    assert result["totals"]["h2d"] == {"count": STEPS, "bytes": STEPS * FIELD_BYTES}
    assert [each["steps"] for each in result["phases"] if each["name"] == "loop"] == [STEPS]


def test_a_spool_of_format_3_imports_whole():
    """`poisson --size 64` on a GPU: 61 checks of ten sweeps each, and then the field."""
    subprocess.run(["tar", "-xf", FIXTURES / "spool-3.tar.xz"], check=True)
    audit("import", "spool")
    totals = report()["totals"]
    assert totals["d2h"] == {"count": 61 + 1, "bytes": 61 * 4 + 64 * 64 * 4}
    assert totals["launches"] == 61 * 10
