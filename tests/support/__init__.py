"""Where things are, and how tests run `audit`."""

import ctypes
import functools
import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PREFIX = Path(os.environ.get("AUDIT_PREFIX", ROOT / "build")).resolve()
AUDIT = PREFIX / "bin/audit"
LIBRARIES = PREFIX / "lib/audit"
WORKLOADS = PREFIX / "libexec/audit/workloads"
PROGRAMS = PREFIX / "libexec/audit/tests"
FIXTURES = ROOT / "tests/fixtures"

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30


def audit(*arguments, status=0, env=None, timeout=120, **options):
    """Runs audit and checks its exit status, unless that is None."""
    result = subprocess.run(
        [str(AUDIT), *map(str, arguments)],
        env={**os.environ, "AUDIT_SOURCE_DIR": str(ROOT), **(env or {})},
        capture_output=True,
        text=True,
        errors="replace",
        timeout=timeout,
        **options,
    )
    assert status is None or result.returncode == status, (
        f"exit {result.returncode}, not {status}\n{result.stdout}\n{result.stderr}"
    )
    return result


def report(*arguments):
    """The JSON report."""
    return json.loads(audit("report", "--format", "json", *arguments).stdout)


def profile(*command, options=(), output="audit.db", **run_options):
    """Records a command and returns its JSON report."""
    audit("run", "-o", output, *options, "--", *command, **run_options)
    return report(output)


def caveat_kinds(result, blocking=None):
    caveats = result["run"]["caveats"]
    return {each["kind"] for each in caveats if blocking in (None, each["blocking"])}


def spools():
    """Those that runs have left in the current folder."""
    return list(Path().glob("*.spool-*"))


def line_of(source, text):
    """The number of the only line of a file, given from the root, that holds the text."""
    lines = (ROOT / source).read_text().splitlines()
    numbers = [number for number, line in enumerate(lines, 1) if text in line]
    assert len(numbers) == 1, f"{text!r} is on {len(numbers)} lines of {source}"
    return numbers[0]


def site_at(result, kind, source, text):
    """The only site of this kind on the line that holds the text."""
    line = line_of(source, text)
    found = [
        site
        for site in result["sites"]
        if (site["kind"], site["line"]) == (kind, line) and site["file"].endswith(Path(source).name)
    ]
    listing = [(site["kind"], site["file"], site["line"]) for site in result["sites"]]
    assert len(found) == 1, f"{len(found)} {kind} sites at {source}:{line} among {listing}"
    return found[0]


@functools.cache
def has_gpu():
    try:
        return ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
    except OSError:
        return False
