"""What each scenario of tests/programs/gpu must report, worked out from its source."""

import re
import sqlite3
from contextlib import closing
from typing import NamedTuple

from support import KIB, MIB, PROGRAMS, ROOT, fake, profile

SOURCE = "tests/programs/gpu/scenarios.cu"
DRIVER_SOURCE = "tests/programs/gpu/driver_scenarios.cpp"
FAKE_SOURCE = "tests/programs/gpu/fake_scenarios.c"
RUNTIMES = {"static": PROGRAMS / "scenarios_static", "shared": PROGRAMS / "scenarios_shared"}
DRIVER_PROGRAM = PROGRAMS / "scenarios_driver"


class Site(NamedTuple):
    mark: str  # the line ends with "// @mark"
    kind: str
    bytes: int = 0  # in all
    count: int = 1


FINISH = Site("finish", "sync")
GRAPH_BYTES = 3 * (4 + MIB + 1 + 64 * MIB)  # three replays of three sizes

# Allocations and frees that only set a scenario up are not listed.
SCENARIOS = {
    "allocations": [
        Site("malloc", "alloc", 1000),
        Site("malloc-pitch", "alloc", 1024 * 10),
        Site("malloc-host", "alloc", 2000),
        Site("host-alloc", "alloc", 3000),
        Site("register", "alloc", 8192),
        Site("malloc-managed", "alloc", 4000),
        Site("malloc-async", "alloc", 5000),
        Site("malloc-array", "alloc", 64 * 8 * 4),
        Site("malloc-volume", "alloc", 16 * 8 * 2 * 4),
        Site("free-pitch", "free", 1024 * 10),
        Site("free-host", "free", 2000),
        Site("free-mapped", "free", 3000),
        Site("unregister", "free", 8192),
        Site("free-managed", "free", 4000),
        Site("free-async", "free", 5000),
        Site("free-array", "free", 64 * 8 * 4),
        Site("free-volume", "free", 16 * 8 * 2 * 4),
        FINISH,
    ],
    "copies": [
        Site("upload", "h2d", 3 * (MIB + 1), 3),
        Site("download", "d2h", 7),
        Site("on-device", "d2d", 1000),
        Site("async-upload", "h2d", 2000),
        Site("async-download", "d2h", 3000),
        Site("async-on-device", "d2d", 4000),
        Site("default-upload", "h2d", 11),
        Site("default-download", "d2h", 12),
        Site("default-on-device", "d2d", 13),
        Site("peer", "d2d", 14),
        Site("async-peer", "d2d", 15),
        FINISH,
    ],
    "blocks": [
        Site("2d-upload", "h2d", 100 * 20),
        Site("2d-download", "d2h", 100 * 30),
        Site("2d-on-device", "d2d", 100 * 40),
        Site("3d-upload", "h2d", 100 * 10 * 5),
        Site("3d-download", "d2h", 100 * 10 * 5),
        FINISH,
    ],
    "arrays": [
        Site("to-array", "h2d", 256 * 8),
        Site("from-array", "d2h", 256 * 4),
        Site("between-arrays", "d2d", 256 * 2),
        Site("to-volume", "h2d", 16 * 8 * 2 * 4),
        FINISH,
    ],
    "symbols": [
        Site("to-symbol", "h2d", 4096),
        Site("from-symbol", "d2h", 96),
        Site("to-constant", "h2d", 256),
        Site("device-to-symbol", "d2d", 100),
        Site("symbol-by-address", "d2d", 200),
        FINISH,
    ],
    "per_thread": [
        Site("ptds-upload", "h2d", 100),
        Site("ptds-memset", "memset", 300),
        Site("ptsz-launch", "launch"),
        Site("ptsz-download", "d2h", 200),
        Site("named-stream", "h2d", 400),
        Site("ptsz-wait", "sync"),
        FINISH,
    ],
    "threads": [Site("threaded", "h2d", 8 * 500 * 4, 8 * 500), FINISH],
    "memsets": [
        Site("memset", "memset", MIB + 1),
        Site("async-memset", "memset", 4),
        Site("2d-memset", "memset", 100 * 20),
        Site("3d-memset", "memset", 100 * 32 * 5),
        FINISH,
    ],
    "launches": [
        Site("chevrons", "launch", count=5),
        Site("launch-kernel", "launch"),
        Site("launch-ex", "launch"),
        Site("cooperative", "launch"),
        FINISH,
    ],
    "refusals": [FINISH],
    "waits": [
        Site("stream-wait", "sync", count=2),
        Site("event-wait", "sync"),
        Site("slow-kernel", "launch"),
        FINISH,
    ],
    "captured_graph": [
        Site("captured-upload", "h2d", GRAPH_BYTES, 9),
        Site("captured-on-device", "d2d", GRAPH_BYTES, 9),
        Site("captured-download", "d2h", GRAPH_BYTES, 9),
        Site("captured-memset", "memset", GRAPH_BYTES, 9),
        Site("captured-kernel", "launch", count=9),
        FINISH,
    ],
    "explicit_graph": [
        Site("node-up", "h2d", 4 * 4, 4),
        Site("node-kernel", "launch", count=4),
        Site("node-memset", "memset", 4 * 400, 4),
        Site("node-down", "d2h", 4 * MIB, 4),
        FINISH,
    ],
    "updated_graph": [
        Site("before", "h2d", 2 * 100 + 300, 3),
        Site("after", "h2d", 3600, 4),
        FINISH,
    ],
    "while_graph": [
        Site("turns", "h2d", 4),
        Site("loop-upload", "h2d", 10 * KIB, 10),
        Site("loop-memset", "memset", 10 * 100, 10),
        Site("loop-download", "d2h", 10 * (MIB + 1), 10),
        Site("loop-kernel", "launch", count=10),
        FINISH,
    ],
    "batches": [
        Site("batch", "h2d", 2 * (100 + 64 * KIB + 500), 6),
        Site("batch", "d2h", 2 * 300, 2),
        Site("batch", "d2d", 2 * 400, 2),
        Site("3d-batch", "h2d", 2 * 100 * 10 * 2, 2),
        FINISH,
    ],
    "managed_copies": [
        Site("managed-upload", "h2d", 100),
        Site("managed-download", "d2h", 200),
        Site("managed-default-upload", "h2d", 300),
        Site("managed-default-download", "d2h", 400),
        Site("managed-to-device", "d2d", 500),
        Site("device-to-managed", "d2d", 600),
        Site("between-managed", "d2d", 700),
        Site("managed-as-host", "d2d", 800),
        Site("managed-memset", "memset", 900),
        FINISH,
    ],
    "three_ways": [
        Site("by-copy", "h2d", 64 * MIB),
        Site("by-faults", "launch"),
        Site("by-reading", "launch"),
        FINISH,
    ],
    "reset": [Site("before-reset", "h2d", 100), Site("after-reset", "h2d", 200), FINISH],
}

NEEDS_KERNEL_RESULTS = {"while_graph"}
FAILED_LAUNCHES = {"refusals": 2}

DRIVER_SCENARIOS = {
    "driver": [
        Site("upload", "h2d", 1000),
        Site("memset", "memset", 100 * 4),
        Site("2d-memset", "memset", 100 * 2 * 3),
        Site("launch", "launch"),
        Site("download", "d2h", 2000),
        Site("onto-itself", "d2d", 3000),
        Site("wait", "sync"),
    ],
    "mapped": [
        Site("map", "alloc", 4 * MIB, 2),
        Site("to-mapped", "h2d", 4 * MIB),
        Site("mapped-wait", "sync"),
        Site("unmap", "free", 4 * MIB, 2),
    ],
}

BASIC = [
    Site("upload", "h2d", 3000, 3),
    Site("launch", "launch"),
    Site("memset", "memset", 300),
    Site("download", "d2h", 200),
    Site("wait", "sync"),
]


def on_fake(scenario, options=(), env=None, **settings):
    """The report of one of FAKE_SOURCE's scenarios, with the fake driver's settings."""
    env = {**fake.environment(**settings), **(env or {})}
    return profile(fake.PROGRAM, scenario, options=options, env=env)


def caveat_text(result, kind):
    return " ".join(each["message"] for each in result["run"]["caveats"] if each["kind"] == kind)


def rows(query):
    with closing(sqlite3.connect("audit.db")) as capture:
        return capture.execute(query).fetchall()


def marks_by_line(source):
    lines = enumerate((ROOT / source).read_text().splitlines(), 1)
    return {n: mark[1] for n, line in lines if (mark := re.search(r"(?://|#) @(\S+)$", line))}


def marked_sites(result, source):
    """A report's sites in the table's form. One on an unmarked line is named by its place."""
    marks = marks_by_line(source)
    found = []
    for site in result["sites"]:
        ours = (site["file"] or "").endswith(source.rsplit("/", 1)[-1])
        mark = marks.get(site["line"]) if ours else None
        place = f"{site['file'] or site['function']}:{site['line']}"
        if site["count"] > 0 and (mark or site["kind"] not in ("alloc", "free")):
            found.append(Site(mark or place, site["kind"], site["bytes"] or 0, site["count"]))
    return sorted(found)


def assert_sites(result, expected, source=SOURCE):
    """The report has these sites and no others, and its totals are their sums."""
    kinds = {site.kind for site in expected} | {"h2d", "d2h", "d2d", "memset", "launch", "sync"}
    found = [site for site in marked_sites(result, source) if site.kind in kinds]
    assert found == sorted(expected), (
        f"{set(found) - set(expected)} for {set(expected) - set(found)}"
    )
    totals = result["totals"]
    for kind in ("h2d", "d2h", "d2d"):
        sites = [site for site in expected if site.kind == kind]
        assert totals[kind]["count"] == sum(site.count for site in sites), totals
        assert totals[kind]["bytes"] == sum(site.bytes for site in sites), totals
    for kind, total in (("launch", "launches"), ("sync", "syncs")):
        assert totals[total] == sum(site.count for site in expected if site.kind == kind), totals


def assert_scenario(result, name):
    assert result["run"]["trusted"], result["run"]["caveats"]
    assert_sites(result, SCENARIOS[name])
    assert result["totals"]["failed_launches"] == FAILED_LAUNCHES.get(name, 0)
