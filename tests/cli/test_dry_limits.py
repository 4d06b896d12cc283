"""A dry run fails as a device would, and says when it cannot be trusted."""

import re
import subprocess
from pathlib import Path

import pytest
from support import PROGRAMS, ROOT, audit, caveat_kinds, line_of
from support.dry import BYTES, FOLDER, STATIC, run_dry
from support.scenarios import RUNTIMES
from support.workloads import optional

NO_DEVICE, NOT_SUPPORTED = 100, 801

ERRORS = {
    "cudaSuccess": [
        "largest block and grid height",
        "48 KiB shared",
        "64 KiB shared after opting in",
        "nothing to null",
        "free of null",
    ],
    "cudaErrorInvalidDeviceFunction": ["no kernel"],
    "cudaErrorCooperativeLaunchTooLarge": ["cooperative grid too large"],
    "cudaErrorInvalidMemcpyDirection": ["no such direction"],
    "cudaErrorInvalidPitchValue": ["pitch below width"],
    "cudaErrorInvalidSymbol": ["no such symbol"],
    "cudaErrorMemoryAllocation": ["a terabyte"],
    "cudaErrorHostMemoryNotRegistered": ["never registered"],
    "cudaErrorHostMemoryAlreadyRegistered": ["registered twice"],
    "cudaErrorInvalidDevice": ["no such device"],
    "cudaErrorInvalidResourceHandle": ["time of an unrecorded event"],
    "cudaErrorIllegalState": ["end of no capture"],
    "cudaErrorStreamCaptureUnsupported": [
        "capture of the legacy stream",
        "wait during capture",
        "allocation during capture",
    ],
    "cudaErrorStreamCaptureInvalidated": ["end of a spoilt capture", "launch in a spoilt capture"],
    "cudaErrorStreamCaptureImplicit": ["legacy stream during capture"],
}
BAD_SHAPES = ["block of 4096 threads", "block 65 deep", "empty grid", "grid 65536 high"]


def messages(result, kind):
    return [each["message"] for each in result["run"]["caveats"] if each["kind"] == kind]


def assert_caveats_at(result, kind, file, text):
    caveats = [each for each in result["run"]["caveats"] if each["kind"] == kind]
    places = {(Path(each["file"]).name, each["line"]) for each in caveats}
    assert places == {(file, line_of(f"{FOLDER}/{file}", text))}


def test_each_mistake_gets_the_devices_error_and_moves_nothing():
    result, output = run_dry(STATIC, "errors")
    found = dict(line.split(": ")[:2] for line in output.splitlines())
    for mistake in BAD_SHAPES:  # CUDA 13 and 12 differ
        assert found.pop(mistake) in ("cudaErrorInvalidValue", "cudaErrorInvalidConfiguration")
    for error, mistakes in ERRORS.items():
        assert [found.pop(mistake) for mistake in mistakes] == [error] * len(mistakes)
    assert "double free" in found and set(found.values()) == {"cudaErrorInvalidValue"}
    totals = result["totals"]
    assert (totals["launches"], totals["failed_launches"]) == (3, 9)
    assert [totals[kind]["count"] for kind in ("h2d", "d2h", "d2d")] == [0, 0, 0]


def test_reads_that_no_kernel_can_have_changed_are_trusted():
    result, _ = run_dry(STATIC, "small_reads")
    assert result["totals"]["d2h"]["count"] == 5
    assert result["run"]["trusted"]
    assert "unseen-results" not in caveat_kinds(result)


def test_a_small_read_of_a_result_blocks_the_gate_even_as_the_last_call():
    result, _ = run_dry(STATIC, "last_read")
    assert_caveats_at(result, "result-dependent", "scenarios.cu", "// the last call")
    audit("gate", "dry.db", "--max-copies", 1, status=3)


def test_the_cap_ends_a_loop_that_waits_for_a_result_and_keeps_its_output():
    result, output = run_dry(STATIC, "endless_loop", options=["--loop-cap", 50], status=125)
    assert (output, result["totals"]["d2h"]["count"]) == ("starting\n", 51)
    [message] = [text for text in messages(result, "result-dependent") if "--loop-cap" in text]
    assert "after 50 " in message
    assert_caveats_at(result, "result-dependent", "limits.cpp", "// steers the loop")


@pytest.mark.parametrize("scenario", ["endless_managed_loop", "endless_polled_loop"])
def test_the_cap_ends_a_loop_on_a_managed_flag(scenario):
    result, _ = run_dry(STATIC, scenario, options=["--loop-cap", 50], status=125)
    assert result["totals"]["launches"] == 51
    assert {"result-dependent", "unseen-results"} <= caveat_kinds(result)


def test_a_handler_that_exits_from_inside_a_call_can_still_free_memory():
    result, _ = run_dry(STATIC, "exit_from_handler", status=7, timeout=30)
    assert [site["bytes"] for site in result["sites"] if site["kind"] == "free"] == [BYTES]


def test_mapped_memory_gives_a_caveat_that_does_not_block():
    result, _ = run_dry(STATIC, "mapped")
    assert "unseen-results" in caveat_kinds(result, blocking=False)
    assert result["run"]["trusted"]


def assert_unsupported(result, *words):
    assert not result["run"]["trusted"]
    found = messages(result, "unsupported-call")
    assert any(all(word in message for word in words) for message in found), found


def test_a_call_outside_the_table_is_refused_by_name_and_line():
    result, output = run_dry(STATIC, "unsupported")
    assert output == "cudaErrorNotSupported\n"
    assert_unsupported(result, "cudaIpcGetMemHandle")
    assert_caveats_at(result, "unsupported-call", "limits.cpp", "// not in the table")


def test_no_function_of_the_runtime_slips_past_the_table():
    libraries = subprocess.check_output(["ldd", PROGRAMS / "dry_shared"], text=True)
    runtime = re.search(r"=> (\S*libcudart\S*)", libraries)[1]
    exports = subprocess.check_output(["nm", "-D", "--defined-only", runtime], text=True)
    table = (ROOT / "libaudit/dry/runtime/calls.def").read_text()
    listed = {*re.findall(r"\bcuda\w+", table)}
    listed |= {f"{name}Async" for name in re.findall(r"BOTH_FORMS\((\w+)", table)}
    listed |= {f"{name}_v2" for name in re.findall(r"WITH_EDGE_DATA\((\w+)", table)}
    for add, change in re.findall(r"NODE_CALLS\((\w+), (\w+)", table):
        listed |= {f"cudaGraphAdd{add}", f"cudaGraph{change}", f"cudaGraphExec{change}"}
    others = sorted(set(re.findall(r" T (cuda\w+?)(?:_pt\w\w)?@", exports)) - listed)
    assert "cudaGraphicsGLRegisterBuffer" in others
    _, output = run_dry(PROGRAMS / "dry_shared", "by_name", input=" ".join(others))
    results = dict(zip(others, map(int, output.split()), strict=True))
    assert results == dict.fromkeys(others, NOT_SUPPORTED)


def test_a_conditional_graph_node_is_refused():
    result, _ = run_dry(RUNTIMES["static"], "while_graph", status=None)
    assert_unsupported(result, "cudaGraphConditionalHandleCreate")


@pytest.mark.parametrize("driver", ["libcuda.so.1", PROGRAMS / "libdry_real_driver.so"])
def test_the_driver_is_never_reached_by_name_or_by_path(driver):
    _, output = run_dry(STATIC, "driver", env={"DRIVER": str(driver)})
    assert output == "0\n"


def test_a_stripped_static_runtime_is_named_with_its_remedy():
    result, _ = run_dry(PROGRAMS / "dry_stripped", "basic", status=1)
    assert_unsupported(result, "dry_stripped", "stripped", "-cudart shared")


def test_a_cublas_call_is_listed_under_its_own_name():
    result, _ = run_dry(optional("gemm_cublas"), "--size", 64)
    assert result["run"]["trusted"]
    assert any(kernel["name"].startswith("cublas") for kernel in result["kernels"])
