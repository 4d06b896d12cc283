"""A signal reaches the program once, whether it is sent to audit or to the whole group."""

import contextlib
import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import AUDIT

# Prints the number of each signal as it comes, until the last real-time one. Pending signals come
# lowest first, to audit too, so that one comes after any that was sent before it.
LISTENER = """
import os, signal, sys
if sys.argv[1:]:
    os.setpgid(0, 0)
every = signal.valid_signals() - {signal.SIGTSTP, signal.SIGCONT}
signal.pthread_sigmask(signal.SIG_BLOCK, every)
print(os.getpid(), flush=True)
while (number := signal.sigtimedwait(every, 30).si_signo) != signal.SIGRTMAX:
    print(number, flush=True)
"""
COMMAND = [AUDIT, "run", "-q", sys.executable, "-c", LISTENER]
JOB_CONTROL = {signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU, signal.SIGCONT}
NOT_FORWARDED = {signal.SIGKILL, signal.SIGSTOP, signal.SIGCHLD, *JOB_CONTROL}
FORWARDED = sorted(signal.valid_signals() - NOT_FORWARDED - {signal.SIGRTMAX})


@contextlib.contextmanager
def listener(*arguments):
    """Yields `audit run`, and fails if its program has a signal that the test has not heard."""
    command = [*COMMAND, *arguments]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as run:
        heard(run)
        yield run
        run.send_signal(signal.SIGRTMAX)
        assert (run.stdout.read(), run.wait()) == ("", 0)


def heard(run):
    return int(run.stdout.readline())


def test_every_signal_sent_to_audit_alone_reaches_the_program():
    with listener() as run:
        for number in FORWARDED:
            run.send_signal(number)
            assert heard(run) == number


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGRTMIN])
def test_a_signal_sent_to_the_group_reaches_the_program_once(number):
    with listener() as run:
        # While audit is stopped, a copy from it cannot merge with the program's own.
        run.send_signal(signal.SIGSTOP)
        os.waitpid(run.pid, os.WUNTRACED)
        os.killpg(run.pid, number)
        assert heard(run) == number
        run.send_signal(signal.SIGCONT)


def test_a_signal_for_audit_alone_still_arrives_after_one_for_the_group():
    with listener() as run:
        for _ in range(3):
            for send in [os.killpg, os.kill]:
                send(run.pid, signal.SIGRTMIN)
                assert heard(run) == signal.SIGRTMIN
            run.send_signal(signal.SIGRTMIN + 1)
            assert heard(run) == signal.SIGRTMIN + 1


def test_a_program_that_has_left_the_group_still_gets_its_signals():
    with listener("leaves") as run:
        os.killpg(run.pid, signal.SIGTERM)
        assert heard(run) == signal.SIGTERM


def test_nothing_else_in_the_group_answers_to_audits_name():
    with listener() as run:
        named = []
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if os.getpgid(int(process.name)) == run.pid:
                    first_word = (process / "cmdline").read_text().split("\0")[0]
                    names = first_word, (process / "exe").resolve(), (process / "comm").read_text()
                    if "audit" in [Path(name).name.strip() for name in names]:
                        named.append(int(process.name))
        assert named == [run.pid]


def test_the_terminal_stops_continues_and_interrupts_the_job():
    shell = """
import os, signal, subprocess, sys
signal.signal(signal.SIGTTOU, signal.SIG_IGN)
def as_a_job():
    os.setpgid(0, 0)
    os.tcsetpgrp(0, os.getpid())
    for number in [signal.SIGTTOU, signal.SIGTSTP]:
        signal.signal(number, signal.SIG_DFL)
job = subprocess.Popen(sys.argv[1:], preexec_fn=as_a_job)
print("stopped by", os.WSTOPSIG(os.waitpid(job.pid, os.WUNTRACED)[1]), job.pid, flush=True)
os.killpg(job.pid, signal.SIGCONT)
print("ended with", job.wait(), flush=True)
"""
    pid, terminal = pty.fork()
    if pid == 0:
        os.execv(sys.executable, [sys.executable, "-c", shell, *map(str, COMMAND)])
    with open(terminal, "r+b", buffering=0) as screen:
        screen.readline()
        screen.write(b"\x1a")
        *_, number, job = screen.readline().split()
        assert int(number) == signal.SIGTSTP
        screen.write(b"\x03")
        assert int(screen.readline().removeprefix(b"^C")) == signal.SIGINT
        os.kill(int(job), signal.SIGRTMAX)
        assert screen.readline().split() == [b"ended", b"with", b"0"]
    os.waitpid(pid, 0)
