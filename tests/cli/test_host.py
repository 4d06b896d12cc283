"""Where the host is while the GPU is idle, and that finding out harms no program."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import PROGRAMS, audit, fake, line_of, profile, report
from support.findings import found

PROGRAM = PROGRAMS / "scenarios_host"
SOURCE = "tests/programs/gpu/host_scenarios.c"
KERNEL = tuple(int(part) for part in os.uname().release.split("-")[0].split(".")[:2])

pytestmark = pytest.mark.skipif(KERNEL < (5, 10), reason="native stacks need Linux 5.10")

SCRIPT = """\
import ctypes, time
from torch.utils.data.dataloader import DataLoader
cuda, kernel = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
cuda.cuInit(0), cuda.cuModuleGetFunction(ctypes.byref(kernel), None, b"kernel")
def make_batch():
    time.sleep(0.012)
def nested(depth):
    return nested(depth - 1) if depth else sum(range(300_000))
for batch in DataLoader(make_batch):
    cuda.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, None, None)
    nested(60)
    cuda.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, None, None)
"""
LOADER = "def DataLoader(make):\n    for _ in range(25):\n        yield make()\n"
ROWS = "def collate():\n    for _ in range(20_000):\n        tuple(x * x for x in range(8))\n"
GENERATORS = """\
import ctypes, rows
cuda, kernel = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
cuda.cuInit(0), cuda.cuModuleGetFunction(ctypes.byref(kernel), None, b"kernel")
for _ in range(30):
    rows.collate()
    cuda.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, None, None)
"""


def record(scenario, options=(), **settings):
    return profile(PROGRAM, scenario, options=options, env=fake.environment(**settings))


def main_lines(result):
    """The state on the line seen most in each recurring gap. A busy machine skews the shares."""
    gaps = [gap["host"] for gap in result["gaps"] if gap["recurs"]]
    assert all(sum(line["share"] for line in lines) == pytest.approx(1, 0.01) for lines in gaps)
    most = [max(lines, key=lambda line: line["samples"]) for lines in gaps]
    return {line["line"]: line["state"] for line in most}


def at(mark):
    return line_of(SOURCE, mark)


def test_native_lines_are_found_priced_and_exported():
    result = record("computes_and_sleeps")
    assert main_lines(result) == {at("@computes"): "computing", at("@sleeps"): "sleeping"}
    savings_ns = {each["line"]: each["saving_ns"] for each in found(result, "host-work")}
    idle_ns = sum(gap["idle_ns"] for gap in result["gaps"])
    assert 24 * 12e6 * 0.7 < savings_ns[at("@computes")] < idle_ns - 25 * 6e6 * 0.7

    folded = audit("export", "--format", "folded", "--weight", "idle").stdout.splitlines()
    weights = [int(line.rsplit(" ", 1)[1]) for line in folded]
    assert sum(weights) == pytest.approx(sum(gap["idle_ns"] for gap in result["gaps"]), rel=0.001)
    assert any(f":{at('@sleeps')});sleeping " in line for line in folded)
    assert any("main (" in line for line in folded if ";sleeping " in line)


def test_a_wait_is_that_of_the_thread_that_feeds_the_gpu():
    result = record("waits_on_a_thread")
    assert main_lines(result) == {at("@reads"): "process", at("@joins"): "thread"}


def test_a_librarys_time_is_its_callers_and_writing_text_has_its_own_advice():
    result = record("calls_libraries")
    assert main_lines(result) == {at("@counts"): "computing", at("@prints"): "computing"}
    advice = {each["line"]: each["advice"] for each in found(result, "host-work")}
    assert "binary" in advice[at("@prints")] and "binary" not in advice[at("@counts")]


def test_work_that_the_gpu_hides_is_no_finding():
    result = record("overlaps", cuda_kernel_ns=20_000_000)
    assert not found(result, "host-work")


def test_work_between_a_download_and_its_upload_comes_after_the_trip():
    result = record("changes_on_host")
    first, second = result["findings"][:2]
    assert (first["rule"], second["rule"]) == ("per-step-copy", "host-work")
    assert second["line"] == at("@changes")


def train(script, module_path, module_text):
    module = Path("site-packages", module_path)
    module.parent.mkdir(parents=True)
    module.write_text(module_text)
    Path("train.py").write_text(script)
    env = {**fake.environment(), "PYTHONPATH": str(Path("site-packages").resolve())}
    return profile(sys.executable, "-S", "train.py", env=env)


def test_a_loader_is_charged_to_the_line_that_iterates():
    result = train(SCRIPT, "torch/utils/data/dataloader.py", LOADER)
    assert main_lines(result) == {9: "sleeping", 8: "computing"}
    first = result["findings"][0]
    assert (first["rule"], first["line"]) == ("slow-loader", 9)
    assert "num_workers" in first["advice"]
    assert [each["line"] for each in found(result, "host-work")] == [8]


def test_a_sample_inside_a_generator_keeps_the_line_that_runs_it():
    result = train(GENERATORS, "rows.py", ROWS)
    lines = [line for gap in result["gaps"] for line in gap["host"] or []]
    cut_off = sum(line["samples"] for line in lines if "rows.py" in (line["file"] or ""))
    assert cut_off < sum(line["samples"] for line in lines if line["line"] == 5) / 10


def test_a_run_that_only_counts_is_not_sampled():
    record("takes_signals", options=["--counts-only"])
    refusal = audit("export", "--format", "folded", "--weight", "idle", status=2)
    assert "needs samples of the host" in refusal.stderr


@pytest.mark.parametrize(
    "scenario",
    [
        "makes_system_calls",
        "takes_signals",
        "takes_the_signal_by_an_old_name",
        "handles_a_pending_signal",
        "jumps_and_waits",
        "jumps_and_polls",
        "jumps_and_reads_signals",
        "has_signal_stacks",
        "has_a_deep_handler",
    ],
)
def test_the_program_does_not_notice(scenario):
    assert record(scenario)["run"]["trusted"]


def test_a_program_under_thread_sanitizer_is_not_sampled():
    fixed_addresses = ["setarch", os.uname().machine, "-R"]
    if subprocess.run([*fixed_addresses, "true"], capture_output=True).returncode != 0:
        pytest.skip("ThreadSanitizer may not start where addresses are randomised")
    # The fake CUPTI is not instrumented, so its own atomics can look like races.
    env = {**fake.environment(), "TSAN_OPTIONS": "report_bugs=0"}
    audit("run", *fixed_addresses, PROGRAMS / "scenarios_host_tsan", "overlaps", env=env)
    assert report()["totals"]["launches"] == 25
    refusal = audit("export", "--format", "folded", "--weight", "idle", status=2)
    assert "needs samples of the host" in refusal.stderr


def test_the_last_thread_is_never_the_sampler():
    run = audit("run", PROGRAM, "outlives_main", env=fake.environment(), timeout=20)
    assert run.stdout == "buffered until the end"
    assert report()["totals"]["launches"] == 1
