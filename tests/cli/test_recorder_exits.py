"""However a process forks, execs or ends, each call is counted once or the loss is stated."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import AUDIT, audit, caveat_kinds, fake, report
from support.recorder import (
    DEVICE_LIBRARY,
    PRELOADED,
    SCENARIOS,
    SCRIPTS,
    run,
    scenario,
    uploaded,
    whole_uploads,
)

LOSSES = {"cut-short", "records-lost"}
EDGE_S = 0.1


@pytest.mark.parametrize("how", ["exit", "_exit", "_Exit", "quick_exit", "handler"])
def test_every_exit_keeps_its_status_and_its_records(how):
    result = scenario("end", how, status=7)
    assert uploaded(result) == (3, 300)
    assert caveat_kinds(result, blocking=True) == {"program-failed"}


@pytest.mark.parametrize("name", ["SIGSEGV", "SIGABRT", "SIGINT", "SIGTERM", "SIGKILL"])
def test_calls_before_a_fatal_signal_are_kept_and_marked_cut_short(name):
    number = signal.Signals[name].value
    result = scenario("end", "signal", number, status=-number)
    assert uploaded(result) == (3, 300)
    assert "cut-short" in caveat_kinds(result, blocking=True)


def test_exit_from_a_handler_that_interrupts_a_call_does_not_hang():
    count, size = uploaded(scenario("interrupted", status=7, timeout=30))
    assert count > 0
    assert size == 4 * count


@pytest.mark.parametrize(
    "function", ["execl", "execlp", "execle", "execv", "execvp", "execve", "execvpe", "fexecve"]
)
def test_both_sides_of_an_exec_are_recorded(function):
    assert whole_uploads(scenario("exec", function)) == (2, 107)


def test_recording_goes_on_after_an_exec_that_fails():
    assert whole_uploads(scenario("failed-exec")) == (2, 107)


def test_children_neither_hang_nor_repeat_their_parents_records():
    result = scenario("children", timeout=30)
    assert whole_uploads(result) == (2, 120)
    assert result["run"]["processes"] == 1


@pytest.mark.parametrize("name", ["failed-exec", "children"])
def test_neither_a_failed_exec_nor_a_childs_exit_marks_the_process_as_ended(name):
    result = run("sh", "-c", '"$0" "$1" kill; true', SCENARIOS, name)[1]
    assert "cut-short" in caveat_kinds(result, blocking=True)


def test_a_copy_from_a_late_destructor_is_counted():
    assert whole_uploads(scenario("late")) == (2, 107)


@pytest.mark.parametrize("cuda_starts", ["before", "after"])
def test_a_process_ends_with_its_last_thread_after_main_has_left(cuda_starts):
    process, result = run("timeout", "-s", "KILL", 30, SCENARIOS, "main-leaves", cuda_starts)
    assert process.stdout == "open\n"
    assert whole_uploads(result) == (2, 27)


def test_programs_under_a_shell_make_one_capture():
    script = '"$0" uploads 2 10 & "$0" uploads 3 100 | cat; wait; exec "$0" uploads 1 1000'
    result = run("sh", "-c", script, SCENARIOS)[1]
    assert whole_uploads(result) == (6, 1320)
    assert result["run"]["processes"] == 3


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
@pytest.mark.parametrize("ending", ["close", "terminate"])
def test_multiprocessing_workers_are_recorded(method, ending):
    result = run(sys.executable, SCRIPTS / "python_pool.py", DEVICE_LIBRARY, method, ending)[1]
    assert uploaded(result) == (2, 200)
    assert result["run"]["processes"] == 2
    assert bool(caveat_kinds(result) & LOSSES) == (ending == "terminate")


@contextlib.contextmanager
def server(*options, env=None):
    """Yields `audit run`, and a function that has its program upload and return its pid."""
    command = [AUDIT, "run", *options, "--", SCENARIOS, "serve"]
    pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
    env = {**os.environ, **fake.environment(), **(env or {})}
    with subprocess.Popen(command, env=env, text=True, start_new_session=True, **pipes) as process:

        def upload(size):
            print(size, file=process.stdin, flush=True)
            return int(process.stdout.readline())

        yield process, upload


def test_ctrl_c_ends_both_as_interrupted_and_keeps_the_capture():
    with server() as (process, upload):
        upload(100)
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(30) == -signal.SIGINT
    assert uploaded(report()) == (1, 100)
    assert "cut-short" in caveat_kinds(report())


def test_after_audit_is_killed_the_spool_imports_and_the_earlier_capture_is_whole():
    scenario("uploads", 1, 5)
    with server() as (process, upload):
        upload(100), upload(20)
        os.killpg(process.pid, signal.SIGKILL)
    assert not Path("audit.db").exists()
    assert whole_uploads(report("audit.db.old")) == (1, 5)
    (spool,) = [path for path in Path().iterdir() if path.is_dir()]
    audit("import", spool, "-o", "recovered.db")
    assert uploaded(report("recovered.db")) == (2, 120)
    assert "cut-short" in caveat_kinds(report("recovered.db"))


def held_clock():
    """An environment in which the window's edge never comes, however slowly the program starts."""
    Path("held").touch()
    return {**PRELOADED, "HOLD_CLOCK": os.path.abspath("held")}


def pass_the_edge():
    Path("held").unlink()
    time.sleep(EDGE_S)


def test_delay_leaves_out_what_comes_before():
    with server("--delay", str(EDGE_S), env=held_clock()) as (_, upload):
        upload(1)
        pass_the_edge()
        upload(100)
    assert whole_uploads(report()) == (1, 100)
    assert "window" in caveat_kinds(report(), blocking=False)


def test_duration_gives_a_trusted_capture_while_the_program_runs_on():
    env = held_clock()
    time.sleep(2 * EDGE_S)  # so that the window closes before audit has seen the process
    with server("--duration", str(EDGE_S), env=env) as (_, upload):
        upload(100)
        pass_the_edge()
        upload(1)
        deadline = time.monotonic() + 30
        while not Path("audit.db").exists() and time.monotonic() < deadline:
            time.sleep(0.05)
        assert whole_uploads(report()) == (1, 100)
        upload(2)


def test_the_profiler_api_bounds_the_capture_only_on_request():
    assert whole_uploads(scenario("profiler-api", options=["--profiler-api"])) == (2, 2 + 4)
    assert whole_uploads(scenario("profiler-api")) == (4, 1 + 2 + 4 + 8)
