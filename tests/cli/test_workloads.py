"""The workloads with no GPU: dry, on the CPU, and with bad options."""

import re

import pytest
from support import PROGRAMS, WORKLOADS, audit
from support.workloads import PITFALLS, Claims, optional, run

SMALL_RUNS = [
    ("heat_broken", "--size", 64, "--steps", 3),
    ("heat_fixed", "--size", 64, "--steps", 3),
    ("saxpy", "--size", 5000),
    ("gemm", "--size", 300),
    ("round_trip_fixed", "--steps", 3),
]


class TestDry(Claims):
    run_options = ("--dry-run",)
    check_line = "check: skipped the numerical check (dry run)"


@pytest.mark.parametrize("command", SMALL_RUNS, ids=lambda command: command[0])
def test_a_dry_run_prints_no_speed(command):
    output = audit("run", "--dry-run", WORKLOADS / command[0], *command[1:]).stdout
    assert "time: not measured (dry run)" in output
    assert not re.search(r"\d\.\d", output)


@pytest.mark.parametrize("command", SMALL_RUNS, ids=lambda command: command[0])
def test_the_check_fails_when_kernels_do_nothing(command):
    unaware = ("sh", "-c", 'LD_PRELOAD="libno_annotations.so $LD_PRELOAD" exec "$@"', "sh")
    program = (WORKLOADS / command[0], *command[1:])
    result = audit(
        "run", "--dry-run", *unaware, *program, status=1, env={"LD_LIBRARY_PATH": str(PROGRAMS)}
    )
    assert "check: FAILED" in result.stdout


def test_every_lesson_runs_dry():
    assert len(PITFALLS) == 36
    lessons = [WORKLOADS / name for name in PITFALLS]
    script = 'for lesson; do "$lesson" --steps 2 || exit; done'
    output = audit("run", "--dry-run", "sh", "-c", script, "sh", *lessons).stdout
    assert output.count(TestDry.check_line) == len(lessons)


@pytest.mark.parametrize(("size", "steps"), [(1, 1), (2, 9), (33, 5000), (500, 7)])
def test_the_cpu_stencil_matches_the_closed_form(size, steps):
    output = run(WORKLOADS / "heat_cpu", "--size", size, f"--steps={steps}").stdout
    assert re.fullmatch(r"time: \d+\.\d{3} ms\ncheck: passed .*\n", output)


@pytest.mark.parametrize(("name", "steps"), [("heat_acc_broken", 4), ("heat_acc_fixed", 5)])
def test_openacc_heat_says_when_it_falls_back_to_the_cpu(monkeypatch, name, steps):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    result = run(optional(name), "--size", 50, "--steps", steps)
    assert "check: passed" in result.stdout
    assert "this run is on the CPU" in result.stderr


def test_with_no_gpu_the_comparison_keeps_the_cpu_time_and_suggests_a_dry_run(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    result = run(WORKLOADS / "heat_compare", "--size", 200, "--steps", 50, status=1)
    assert re.search(r"heat_cpu +[\d.]+ ms +1\.00x\nheat_broken +failed", result.stdout)
    assert "audit run --dry-run" in result.stderr


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        (("heat_fixed", "--size", "0"), "--size takes a whole number from 1 to 65536, not '0'"),
        (("heat_fixed", "--steps", "1e3"), "not '1e3'"),
        (("heat_broken", "--size="), "not ''"),
        (("heat_cpu", "--steps"), "--steps needs a number"),
        (("heat_compare", "--size", "-1"), "not '-1'"),
        (("saxpy", "--size", "9" * 30), "--size takes a whole number"),
        (("saxpy", "100"), "unknown option '100'"),
        (("gemm", "--tile", "12"), "--tile takes 8, 16, 32 or 64, not '12'"),
        (("gemm", "--csv=1"), "--csv takes no value"),
        (("leak_broken", "--step", "1"), "unknown option '--step'"),
        (("heat_acc_fixed", "--size", "big"), "not 'big'"),
        (("heat_mpi_fixed", "--steps", "0"), "not '0'"),
    ],
)
def test_a_bad_option_gives_one_line_and_status_2(command, complaint):
    result = run(optional(command[0]), *command[1:], status=2)
    [message] = result.stderr.splitlines()
    assert complaint in message
    assert result.stdout == ""


@pytest.mark.parametrize("name", ["heat_fixed", "heat_compare"])
def test_help_gives_the_defaults(name):
    assert re.search(r"--steps N .*\(default 1000\)", run(WORKLOADS / name, "--help").stdout)


def test_a_size_past_the_device_s_memory_names_the_call_and_the_next_step():
    command = ("--dry-run", "--device", "T4", WORKLOADS / "heat_fixed", "--size", 65536)
    message = audit("run", *command, status=1).stderr
    assert re.search(r"cudaMalloc\(&d_old, bytes\) failed: .*; choose a smaller size", message)
