"""A bad capture or spool gets exit 2 and its cause, quickly, and is left as it was."""

import contextlib
import json
import os
import random
import re
import sqlite3
import struct
from pathlib import Path

import pytest
from support import FIXTURES, audit, report
from support.spool import Spool

PAGE_BYTES = 4096
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"
SMALL_RUN_UPLOADS = {"count": 50, "bytes": 50 * 4096}
READERS = [
    ["report"],
    ["gate", "--max-bytes", "1GB"],
    ["diff", "good.db"],
    ["export", "--format", "perfetto"],
    ["merge", "-o", "merged.db", "good.db"],
]


def small_run():
    spool = Spool()
    process = spool.process()
    process.device()
    process.alloc(4096)
    for step in range(1, 51):
        process.copy("h2d", 4096, at=100 * step)
        process.launch(at=100 * step + 50)
    return spool


@pytest.fixture
def spool():
    """It imports whole before a test spoils it, so a later refusal is the spoiling's."""
    folder = small_run().write()
    audit("import", "--keep-spool", folder, "-o", "whole.db")
    result = report("whole.db")
    assert result["totals"]["h2d"] == SMALL_RUN_UPLOADS and result["run"]["trusted"]
    return folder


@pytest.fixture
def capture():
    small_run().capture("good.db")
    return Path(small_run().capture("bad.db"))


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def refusal(*arguments):
    result = audit(*arguments, status=2, timeout=30)
    assert re.fullmatch(r"audit: [^\n]*\n", result.stderr)
    return result.stderr


def overwrite(offset, data):
    def spoil(path):
        with open(path, "r+b") as file:
            file.seek(offset)
            file.write(data)

    return spoil


def truncate(size):
    return lambda path: os.truncate(path, size if size >= 0 else path.stat().st_size + size)


def replace_with(make):
    return lambda path: (path.unlink(), make(path))


def sql(script):
    def spoil(path):
        with contextlib.closing(sqlite3.connect(path)) as database:
            database.executescript(script)

    return spoil


def edit(script):
    """A change made on purpose, which the checksums would refuse."""
    return sql(f"DROP TABLE IF EXISTS checksums; {script}")


def first_page(path, table):
    """Where it starts in the file, and where its rows start."""
    with contextlib.closing(sqlite3.connect(path)) as database:
        query = "SELECT rootpage FROM sqlite_schema WHERE name = ?"
        start = (database.execute(query, [table]).fetchone()[0] - 1) * PAGE_BYTES
    return start, start + struct.unpack_from(">H", Path(path).read_bytes(), start + 5)[0]


def share_one_long_text(path):
    """Lists one long row 200 times in its page."""
    edit("UPDATE arguments SET text = hex(zeroblob(500000))")(path)
    page, row = first_page(path, "arguments")
    overwrite(page + 3, struct.pack(">H", 200))(path)
    overwrite(page + 8, struct.pack(">H", row - page) * 200)(path)


def loosened(table, script):
    """The table without its constraints, as someone else's program might write it."""
    return sql(
        f"CREATE TABLE loose AS SELECT * FROM {table}; DROP TABLE {table};"
        f"PRAGMA legacy_alter_table = ON; ALTER TABLE loose RENAME TO {table}; {script}"
    )


BAD_CAPTURES = {
    "missing": (Path.unlink, "No such file"),
    "empty": (truncate(0), "not a capture"),
    "cut in its header": (truncate(80), "truncated|not a capture"),
    "cut by a byte": (truncate(-1), "truncated"),
    "text": (lambda path: path.write_text("hello\n" * 100), "not a capture"),
    "a folder": (replace_with(Path.mkdir), "not a file"),
    "a pipe": (replace_with(os.mkfifo), "not a file"),
    "endless": (replace_with(lambda path: path.symlink_to("/dev/zero")), "not a file"),
    "someone else's database": (sql("PRAGMA application_id = 7"), "not a capture"),
    "marked as older": (sql("PRAGMA user_version = 1"), "its rows have changed"),
    "without a column of its version": (loosened("runs", "ALTER TABLE runs DROP timed"), "timed"),
    "newer": (sql("PRAGMA user_version = 999"), "format 999.*upgrade audit"),
    "overwritten": (overwrite(100, b"\xff" * 20000), "damaged"),
    "without a table": (sql("DROP TABLE stacks"), "stacks: missing"),
    "without a run": (sql("DELETE FROM runs"), "damaged"),
    "without a column": (loosened("frames", "ALTER TABLE frames RENAME line TO x"), "damaged"),
    "with a gap in its ids": (sql("DELETE FROM tallies WHERE id = 1"), "a row is missing"),
    "with a dangling id": (sql("UPDATE tallies SET stack_id = 99"), "refers to a missing row"),
    "with a negative total": (sql("UPDATE tallies SET bytes = -1"), "bytes is negative"),
    "with text for a number": (loosened("tallies", "UPDATE tallies SET bytes = 'x'"), "wrong type"),
    "with a gap for a number": (loosened("tallies", "UPDATE tallies SET count = NULL"), "missing"),
    "with broken text": (sql("UPDATE frames SET file = CAST(x'ff' AS TEXT)"), "not UTF-8"),
    "with a giant text": (sql("UPDATE frames SET file = hex(zeroblob(3000000))"), "too big"),
    "with an endless view": (
        sql(f"DROP TABLE stacks; CREATE VIEW stacks AS SELECT 1 id, ({ENDLESS}) flags"),
        "not a plain table",
    ),
    "with a computed column": (
        sql(
            "DROP TABLE stacks; CREATE TABLE stacks (id INTEGER PRIMARY KEY, flags AS (id - 1));"
            "INSERT INTO stacks (id) VALUES (1)"
        ),
        "not a plain table",
    ),
    "with a default": (
        edit(
            "ALTER TABLE arguments RENAME text TO old;"
            f"ALTER TABLE arguments ADD text TEXT DEFAULT '{'x' * 1000}'"
        ),
        "arguments: not a plain table",
    ),
    "with one text in many rows": (share_one_long_text, "more than the file can hold"),
    "with a giant schema": (
        sql("".join(f"CREATE VIEW v{i} AS VALUES {'(1),' * 50000}(1);" for i in range(10))),
        "schema: out of memory",
    ),
    "with a changed total": (sql("UPDATE tallies SET bytes = 0"), "tallies: its rows have changed"),
    "with a lost row": (sql("DELETE FROM arguments"), "arguments: its rows have changed"),
    "with a lost checksum": (sql("DELETE FROM checksums WHERE rowid = 2"), "checksums: a row"),
    "with endless checksums": (
        edit(f"CREATE VIEW checksums AS SELECT 'runs' table_name, ({ENDLESS}) checksum"),
        "checksums: not a plain table",
    ),
    "with a zeroed letter": (edit("UPDATE tallies SET kind = char(0) || '2d'"), "not UTF-8"),
    "with a virtual table": (
        sql("DROP TABLE stacks; CREATE VIRTUAL TABLE stacks USING fts5(id, flags)"),
        "not a plain table",
    ),
}


def test_every_reader_accepts_the_capture_that_the_other_tests_spoil(capture):
    assert report(capture)["totals"]["h2d"] == SMALL_RUN_UPLOADS
    for command in READERS:
        audit(*command, capture)


@pytest.mark.parametrize("fault", BAD_CAPTURES)
def test_every_reader_refuses_a_bad_capture_and_changes_nothing(capture, fault):
    spoil, cause = BAD_CAPTURES[fault]
    spoil(capture)
    before = contents()
    for command in READERS:
        assert re.search(f"bad.db.*({cause})", refusal(*command, capture))
    assert contents() == before


def killed_run():
    spool = Spool(exit_status=None, exit_signal=9)
    spool.process().copy("h2d", 4096)
    return Path(spool.capture("bad.db"))


@pytest.mark.parametrize("table", ["runs", "tallies", "caveats"])
def test_no_zeroed_byte_changes_a_report(table):
    capture = killed_run()
    whole, expected = capture.read_bytes(), report(capture)
    page, rows = first_page(capture, table)
    for offset in [*range(page, page + 16), *range(rows, page + PAGE_BYTES)]:
        if whole[offset] != 0:
            capture.write_bytes(whole[:offset] + b"\0" + whole[offset + 1 :])
            result = audit("report", "--format", "json", capture, status=None)
            assert "damaged" in result.stderr or json.loads(result.stdout) == expected, offset


def test_a_capture_without_checksums_still_cannot_lose_its_caveats():
    capture = killed_run()
    edit("")(capture)
    audit("gate", "--max-bytes", "1GB", capture, status=3)
    overwrite(first_page(capture, "caveats")[0] + 4, b"\0")(capture)
    assert "caveats: a page is malformed" in refusal("gate", "--max-bytes", "1GB", capture)


@pytest.mark.parametrize("change", [sql, edit])
def test_an_index_a_view_and_a_vacuum_are_not_damage(capture, change):
    expected = report(capture)
    change(
        "CREATE INDEX by_size ON tallies (bytes DESC, lower(kind));"
        "CREATE INDEX by_frame ON stack_frames (frame_id DESC, depth, stack_id);"
        "CREATE VIEW mine AS SELECT * FROM v_sites; ANALYZE; PRAGMA page_size = 1024; VACUUM"
    )(capture)
    assert report(capture) == expected


def test_a_merged_capture_has_checksums_of_its_own(capture):
    edit("")(capture)
    audit("merge", "-o", "merged.db", capture, "good.db")
    sql("UPDATE tallies SET count = count + 1")("merged.db")
    assert "its rows have changed" in refusal("report", "merged.db")


def test_checksums_stay_those_of_released_captures():
    """Another way to compute them would make every earlier capture look damaged."""
    audit("merge", FIXTURES / "capture-1/gemm_counters.db", "-o", "copy.db")
    with contextlib.closing(sqlite3.connect("copy.db")) as database:
        checksums = dict(database.execute("SELECT * FROM checksums"))
    # A table that has since gained columns is covered by opening capture-1/every_table.db.
    assert checksums["kernels"] == 2072840729884387963


def test_damage_among_the_events_stops_what_reads_them_and_leaves_no_output(capture):
    sql("UPDATE events SET tally_id = 99 WHERE rowid = 90")(capture)
    before = contents()
    assert "damaged" in refusal("export", "--format", "perfetto", "-o", "trace.json", capture)
    assert "damaged" in refusal("merge", "-o", "merged.db", "good.db", capture)
    assert contents() == before


def test_the_triggers_and_views_of_a_capture_are_neither_run_nor_passed_on(capture):
    sql(
        f"CREATE TRIGGER trap AFTER INSERT ON events BEGIN {ENDLESS}; END;"
        f"CREATE VIEW trap_view AS {ENDLESS}"
    )(capture)
    before = contents()
    assert report(capture)["totals"] == report("good.db")["totals"]
    assert contents() == before
    audit("merge", "-o", "merged.db", capture, "good.db", timeout=30)
    assert b"trap" not in Path("merged.db").read_bytes()


def test_totals_too_large_to_add_do_not_wrap_round_to_a_pass(capture):
    edit(f"UPDATE tallies SET kind = 'h2d', bytes = {2**63 - 1}")(capture)
    assert audit("gate", "--max-bytes", "1GB", capture, status=None).returncode in [1, 2]


def test_no_text_of_a_capture_reaches_the_terminal_or_a_spreadsheet_as_code(capture):
    text = "'=cmd|' || char(27) || '[2J' || char(127, 155, 8238, 8294, 13)"
    edit(
        f"UPDATE frames SET file = {text}, function = {text}, source = {text};"
        f"UPDATE kernels SET name = {text}, signature = {text}; UPDATE devices SET name = {text};"
        f"UPDATE arguments SET text = {text}; UPDATE tallies SET api = {text};"
        f"UPDATE processes SET host = {text}, command = {text};"
        f"INSERT INTO caveats (run_id, process_id, stack_id, kind, blocking, message)"
        f" VALUES (1, 1, 1, {text}, 0, {text})"
    )(capture)
    for command in [
        *(["report", "--by", by] for by in ["site", "kernel", "buffer", "process"]),
        *(["report", "--format", name] for name in ["text", "markdown", "csv", "json", "html"]),
        ["gate", "--max-bytes", "1"],
        ["diff", "good.db"],
        ["diff", "--format", "json", "good.db"],
        ["export", "--format", "folded"],
        ["export", "--format", "perfetto"],
    ]:
        result = audit(*command, capture, status=None)
        assert result.returncode in [0, 1] and "cmd" in result.stdout, command
        assert not re.search("[\x1b\x7f\x9b\u202e\u2066]", result.stdout + result.stderr), command
        assert "csv" not in command or not re.search(r'(^|,)"?=', result.stdout, re.M)


@pytest.mark.parametrize("seed", range(20))
def test_random_damage_to_a_capture_is_refused_or_survived(capture, seed):
    chance, data = random.Random(seed), bytearray(capture.read_bytes())
    used = [offset for offset, byte in enumerate(data) if byte]
    for offset in chance.sample(used, 1 + seed):
        data[offset] = chance.randrange(256)
    capture.write_bytes(data)
    result = audit(*chance.choice(READERS), capture, status=None, timeout=30)
    assert result.returncode in [0, 1, 2, 3]
    assert result.returncode != 2 or "bad.db" in result.stderr


def list_of(value, count):
    return lambda path: path.write_text(f"[{f'{value},' * count}0]")


SEGMENT, PROCESS = "host-100/000000.seg", "host-100/process"
BAD_SPOOLS = {
    "no manifest": ("run.json", Path.unlink, "not a spool"),
    "half a manifest": ("run.json", truncate(20), "not a spool|damaged"),
    "a manifest of brackets": ("run.json", lambda path: path.write_text("[" * 10**5), "run.json"),
    "a huge manifest": ("run.json", truncate(1 << 34), "run.json"),
    "a manifest of objects": ("run.json", list_of("{}", 700_000), "too many values"),
    "a manifest of texts": ("run.json", list_of('"\\""', 3_100_000), "too many values"),
    "a pipe for a manifest": ("run.json", replace_with(os.mkfifo), "run.json"),
    "a newer manifest": ("run.json", lambda path: path.write_text('{"version": 99}'), "upgrade"),
    "a foreign process": (PROCESS, overwrite(0, b"#!/bin/sh"), "not part of a spool"),
    "a newer process": (PROCESS, overwrite(8, b"\x63"), "format 99.*upgrade audit"),
    "half a process": (PROCESS, truncate(100), "truncated"),
    "an unknown state": (PROCESS, overwrite(16, b"\x63"), "damaged"),
    "half a segment": (SEGMENT, truncate(1000), "truncated"),
    "a pipe for a segment": (SEGMENT, replace_with(os.mkfifo), "not a segment"),
    "an odd size": (SEGMENT, overwrite(0, struct.pack("<I", 13)), "damaged"),
    "a huge size": (SEGMENT, overwrite(0, struct.pack("<I", 2**32 - 8)), "damaged"),
    "a short record": (SEGMENT, overwrite(0, struct.pack("<II", 8, 5)), "damaged"),
    "a huge id": (SEGMENT, overwrite(8, struct.pack("<I", 2**32 - 1)), "damaged"),
    "a text past its record": (SEGMENT, overwrite(12, struct.pack("<I", 2**31)), "damaged"),
}


@pytest.mark.parametrize("fault", BAD_SPOOLS)
def test_a_bad_spool_is_refused_and_kept(spool, fault):
    name, spoil, cause = BAD_SPOOLS[fault]
    spoil(spool / name)
    before = sorted(spool.rglob("*"))
    assert re.search(cause, audit("import", spool, status=2, timeout=30).stderr)
    assert sorted(spool.rglob("*")) == before
    assert not Path("audit.db").exists() or not report()["run"]["trusted"]


def test_brackets_and_commas_in_a_command_are_only_text():
    command = ["./train"] + ['{[,,,,"' * 10_000] * 30
    assert Spool(command=command).report()["run"]["command"] == command


@pytest.mark.parametrize("lost, import_status, gate_status", [(SEGMENT, 2, 2), (PROCESS, 0, 3)])
def test_a_spool_with_a_file_missing_never_passes_the_gate(spool, lost, import_status, gate_status):
    (spool / lost).unlink()
    audit("import", spool, status=import_status)
    audit("gate", "--max-bytes", "1GB", status=gate_status)


def test_random_damage_to_a_spool_never_makes_a_capture_that_cannot_be_read():
    statuses = set()
    for seed in range(20):
        chance, run = random.Random(seed), small_run()
        spool, capture = run.write(f"{seed}.spool"), Path(f"{seed}.db")
        used_bytes = sum(map(len, run.processes[0].records))
        for _ in range(1 + seed):
            overwrite(chance.randrange(used_bytes), chance.randbytes(1))(spool / SEGMENT)
        status = audit("import", spool, "-o", capture, status=None, timeout=30).returncode
        statuses.add(status)
        if status == 0 or capture.exists():
            assert not report(capture)["run"]["trusted"] or status == 0, seed
    # Damage to a figure cannot be seen, and damage to a kind or an id must be.
    assert statuses == {0, 2}
