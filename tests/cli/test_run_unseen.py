"""A process that `audit run` cannot record, or that outlives it, is never passed over."""

import os
import subprocess
from pathlib import Path

import pytest
from support import AUDIT, audit, caveat_kinds, fake, report, spools
from support.recorder import SCENARIOS, run, uploaded, whole_uploads
from support.spool import Spool
from support.wording import says

NOBODY = 65534


def test_a_child_that_outlives_the_program_is_named_and_blocks_nothing():
    os.mkfifo("held")
    held = os.open("held", os.O_RDWR)
    script = '"$0" uploads 5 10; exec 3<held; cat <&3 >/dev/null 2>&1 &'
    process, result = run("sh", "-c", script, SCENARIOS, options=["-q"])
    os.close(held)
    assert says(process.stderr, "outlived")
    assert whole_uploads(result) == (5, 50)
    assert "left-running" in caveat_kinds(result, blocking=False)


def test_children_that_have_ended_and_other_runs_are_no_survivors():
    other = [AUDIT, "run", "-o", "other.db", "sh", "-c", "echo; read line"]
    with subprocess.Popen(other, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as neighbour:
        neighbour.stdout.readline()
        process, result = run("sh", "-c", '"$0" uploads 5 10 & wait', SCENARIOS, options=["-q"])
    assert process.stderr == "" and "left-running" not in caveat_kinds(result)


def blocking_messages(result):
    return [each["message"] for each in result["run"]["caveats"] if each["blocking"]]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can change user")
def test_a_process_that_changes_user_before_cuda_starts_blocks_trust():
    script = f'"$0" uploads 5 10 && "$0" as-user {NOBODY}'
    result = run("sh", "-c", script, SCENARIOS, options=["--keep-spool"])[1]
    assert uploaded(result) == (5, 50)
    [message] = blocking_messages(result)
    assert says(message, "changed-user")
    audit("import", *spools(), "-o", "again.db")
    assert blocking_messages(report("again.db")) == [message]


def test_a_process_that_cannot_see_the_spool_blocks_trust():
    script = '"$0" uploads 5 10 && AUDIT_SPOOL="$PWD/elsewhere" "$0" uploads 1 1'
    result = run("sh", "-c", script, SCENARIOS)[1]
    assert caveat_kinds(result, blocking=True) == {"records-lost"}
    assert os.listdir() == ["audit.db"]


def test_an_alarm_with_the_wrong_key_is_ignored():
    script = '"$0" uploads 5 10; AUDIT_ALARM="${AUDIT_ALARM%?}-" AUDIT_SPOOL="$PWD/no" "$0" late'
    assert whole_uploads(run("sh", "-c", script, SCENARIOS)[1]) == (5, 50)


@pytest.mark.parametrize(
    "script, first, count",
    [('exec "$0" serve', "100", 2), ('read size; echo; exec "$0" serve', "", 1)],
    ids=["recording", "yet to start CUDA"],
)
def test_import_keeps_the_spool_of_a_program_that_still_runs(script, first, count):
    command = [AUDIT, "run", "sh", "-c", script, SCENARIOS]
    pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
    env = {**os.environ, **fake.environment()}
    with subprocess.Popen(command, env=env, text=True, **pipes) as process:
        print(first, file=process.stdin, flush=True)
        process.stdout.readline()
        process.kill()
        process.wait()
        assert says(audit("import", *spools()).stderr, "spool-in-use")
        process.communicate("100\n")
    assert not says(audit("import", *spools()).stderr, "spool-in-use")
    assert uploaded(report()) == (count, 100 * count) and spools() == []


def test_import_keeps_a_spool_that_another_machine_may_still_write():
    spool = Spool(ended_ns=None, exit_status=None)
    spool.process(state="recording").copy("h2d", 8)
    assert says(audit("import", spool.write()).stderr, "spool-on-another-machine")
    assert Path("test.spool").exists()
