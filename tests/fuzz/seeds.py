"""Writes a fuzz target's first inputs to ./seeds, and for `capture` the file ./seed.db."""

import gzip
import json
import struct
import sys
from pathlib import Path

from support import FIXTURES, audit
from support.spool import DEFINES_NODE, DEVICE, HOST, START_NS, Spool

SIZES = ["4096", "1_000_000", "1,000", "1e6", "1.5GB", "2 mib", "0.5 %", "8191 PiB"]
SETTINGS = """\
version: 1
limits: {max-bytes: 2 MiB, max-copies: 1_000}
per: process
ranges:
  step: {max-bytes: 1kB, per: occurrence, skip: 2}
baseline: baseline.json
tolerance: 5%
fail-on: [per-step-copy]
accept: result-dependent
warn-only: false
waivers:
  - {function: "solve*", file: a.cu, source: residual, kind: d2h, reason: printed}
  - {rule: tiny-copies, function: load, reason: once}
skip: {functions: [copy_*], folders: [vendor]}
kernels:
  step: {flops: 2e9, bytes: 1 GB, precision: fp32}
"""


def run_with_every_record(dry):
    spool = Spool(dry=dry)
    process = spool.process()
    process.device(rates=(10**12, 10**10, 10**9, 10**9, 10**10, 10**10))
    path = process.string("/bin/sh")
    process.record("module", struct.pack("<IIQQI36s", 1, path, 0, 0, 0, b""))
    process.alloc(1 << 20)
    process.alloc(1 << 20, DEVICE * 2, "managed")
    process.record("label", struct.pack("<QII", DEVICE, process.string("field"), 0))
    for step in range(1, 9):
        at, line = step * 10**6, [("/src/a.py", 7, "step"), ("/src/main.py", 1, "main")]
        process.range("push", step, "step", at=at)
        process.copy("h2d", 1 << 20, at=at + 1, device_ns=10**5, hash=7, content=1, stack=line)
        process.launch(at=at + 200_000, device_ns=1000, work=(10**6, 10**6, 2))
        process.copy("d2h", 1 << 20, at=at + 300_000, device_ns=10**5, hash=7, content=1)
        process.sync(at=at + 500_000)
        process.range("end", step, at=at + 600_000)
    process.copy("d2d", 4, flags=DEFINES_NODE, correlation=1)
    process.activity("d2d", process.call("graph-launch", at=10**7), 4, node=1, at=10**7)
    process.launch(error="cudaErrorInvalidConfiguration", at=10**7)
    process.record("content", struct.pack("<3Q2I", HOST, 1 << 20, 7, 1, 0))
    for kind in range(1, 7):
        times = START_NS + kind, START_NS + kind + 1
        process.record("migration", struct.pack("<4Q4I", DEVICE * 2, 4096, *times, kind, 0, 0, 0))
    process.record("counters", process.shape("kernel") + struct.pack("<II9d", 0, 0, *[1e6] * 9))
    process.record("caveat", struct.pack("<4I", 15, process.string("a message"), 1, 0))
    process.overhead(10**6, 100)
    process.free(at=10**8)
    return spool


def spools():
    for dry in [False, True]:
        spool = run_with_every_record(dry)
        manifest = json.dumps(spool.manifest).encode()
        preamble = struct.pack("<BBbbI", 1 + dry, 2, -1, -1, len(manifest))
        yield preamble + manifest + b"".join(spool.processes[0].records)


def captures():
    run_with_every_record(dry=False).capture("seed.db")
    return [bytes([action, table]) + bytes(14) for action in range(8) for table in range(0, 32, 4)]


def baselines():
    capture = run_with_every_record(dry=False).capture()
    for name, scope in [("whole", []), ("range", ["--range", "step", "--per", "occurrence"])]:
        audit("gate", capture, "--baseline", name, "--update", *scope)
        yield Path(name).read_bytes()


SEEDS = {
    "sizes": lambda: map(str.encode, SIZES),
    "settings": lambda: [SETTINGS.encode(), SETTINGS.encode("utf-16")],
    "baseline": baselines,
    "results": lambda: [gzip.decompress((FIXTURES / "poisson-1.results").read_bytes())],
    "spool": spools,
    "capture": captures,
}

if __name__ == "__main__":
    Path("seeds").mkdir()
    for number, seed in enumerate(SEEDS[sys.argv[1]]()):
        Path("seeds", str(number)).write_bytes(seed)
