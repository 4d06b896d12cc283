"""What `audit run` keeps on the disk, and what it leaves to the program."""

import os
import resource
import subprocess
import sys

import pytest
from support import AUDIT, KIB, MIB, audit, caveat_kinds, fake, report, spools
from support.recorder import SCENARIOS, run, uploaded, whole_uploads
from support.wording import says

PAST_THE_WINDOW = 100_000  # calls, so that some are counted before their process ends

# Runs a shell script, and then waits for the spool to shrink to so many bytes and folders.
THEN_WAIT_FOR_SPOOL = """
import contextlib, os, pathlib, subprocess, sys, time
most_bytes, most_folders, *command = sys.argv[1:]
subprocess.run(["sh", "-c", *command])
spool, deadline = pathlib.Path(os.environ["AUDIT_SPOOL"]), time.monotonic() + 30
while time.monotonic() < deadline:
    with contextlib.suppress(FileNotFoundError):
        used = sum(file.stat().st_blocks * 512 for file in spool.glob("*/*"))
        if used <= int(most_bytes) and len(list(spool.glob("*/"))) <= int(most_folders):
            sys.exit(0)
    time.sleep(0.02)
sys.exit(1)
"""


def shrinks_to(most_bytes, most_folders, script):
    return sys.executable, "-c", THEN_WAIT_FOR_SPOOL, most_bytes, most_folders, script, SCENARIOS


@pytest.mark.parametrize("scenario", ["uploads 3 100", "end signal 9"])
def test_a_process_that_has_gone_keeps_only_the_disk_that_its_records_take(scenario):
    script = f'for i in 1 2 3 4 5; do "$0" {scenario}; done'
    assert uploaded(run(*shrinks_to(5 * 64 * KIB, 5, script))[1]) == (15, 1500)


def test_past_the_cap_a_process_that_has_gone_keeps_nothing():
    script = 'for i in $(seq 20); do "$0" uploads 3000 4; done'
    result = run(*shrinks_to(MIB, 2, script), options=["--max-events", 10])[1]
    assert whole_uploads(result) == (60_000, 240_000)


def test_a_spool_that_was_emptied_past_the_cap_imports_as_incomplete():
    script = 'for i in 1 2 3 4; do "$0" uploads 20 4; done; echo mine > audit.db'
    command = shrinks_to(MIB, 2, script)
    audit("run", "--max-events", 10, *command, env=fake.environment(), status=125)
    audit("import", *spools(), "-o", "saved.db")
    assert uploaded(report("saved.db")) == (20, 80)
    assert caveat_kinds(report("saved.db"), blocking=True) == {"records-lost"}


def test_a_kept_spool_is_whole_past_the_cap():
    # Its spare segment goes only once the process has been imported.
    script = '"$0" uploads "$1" 4; while [ -e *.spool-*/*/spare.seg ]; do sleep 0.02; done'
    options = ["--keep-spool", "--max-events", 10]
    run("sh", "-c", script, SCENARIOS, PAST_THE_WINDOW, options=options, timeout=60)
    audit("import", *spools(), "-o", "again.db")
    assert whole_uploads(report("again.db")) == (PAST_THE_WINDOW, 4 * PAST_THE_WINDOW)


def limit_files_to(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@pytest.mark.parametrize("limit", [0, 16 * KIB, 2 * MIB])
def test_a_limit_on_audits_own_files_is_named(limit):
    command = SCENARIOS, "uploads", 2 * PAST_THE_WINDOW, 4
    limited = {"preexec_fn": limit_files_to(limit), "env": fake.environment()}
    result = audit("run", *command, status=125, **limited)
    assert "raise `ulimit -f`" in result.stderr
    if limit == 2 * MIB:
        [spool] = spools()
        assert "raise `ulimit -f`" in audit("import", spool, status=2, **limited).stderr
        audit("import", spool)
        assert whole_uploads(report())[0] == 2 * PAST_THE_WINDOW


# The disk is a sixteenth free when the calls are made, and the capture would need more than all of
# that. The spool is on another.
ON_A_SMALL_DISK = """
mount -t tmpfs -o size=64m none small
"$0" run -o small/audit.db --spool . sh -c '
    head -c 60M /dev/zero > small/ballast
    "$0" uploads 400000 4
    while [ -e "$AUDIT_SPOOL"/*/spare.seg ]; do sleep 0.02; done
    head -c 3M /dev/zero > small/result' "$1" && cp small/audit.db .
"""


def test_the_capture_leaves_the_last_of_a_disk_to_the_program():
    os.mkdir("small")
    if subprocess.run(["unshare", "-rm", "mount", "-t", "tmpfs", "none", "small"]).returncode != 0:
        pytest.skip("no file system can be mounted here")
    command = ["unshare", "-rm", "sh", "-c", ON_A_SMALL_DISK, AUDIT, SCENARIOS]
    subprocess.run(command, env={**os.environ, **fake.environment()}, check=True, timeout=120)
    result = report()
    assert whole_uploads(result) == (400_000, 1_600_000)
    [capped] = [each for each in result["run"]["caveats"] if each["kind"] == "events-capped"]
    assert says(capped["message"], "disk-nearly-full")
