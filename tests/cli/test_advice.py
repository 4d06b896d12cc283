"""Findings claim only what the run showed, and leave sound code alone."""

from pathlib import Path

import pytest
from support import audit
from support.building import DOWN, UP, build, line, run
from support.findings import found, rules
from support.gating import OVER, checks, gate
from support.spool import DEVICE, HASHED, Spool

HEAD = """#include <cuda_runtime_api.h>
enum { N = 1 << 20, BYTES = 4 * N };
static float h[N], *d;
__global__ void step(float *v) { v[0]++; }
"""
PACKAGES = "/venv/lib/python3.12/site-packages"


def dry(body, fields=1):
    build(
        f"int main() {{\ncudaMalloc(&d, {fields}L * BYTES);\n{body}\ncudaFree(d);\n}}",
        "p.cu",
        ("-g",),
        HEAD,
    )
    return run(options=("--content", "all"))


def test_a_dry_run_does_not_call_a_result_unchanged():
    result = dry(f"""for (int t = 0; t < 20; t++) {{
        cudaMemcpy(d, h, BYTES, {UP});
        step<<<1, 1>>>(d);
        cudaMemcpy(h, d, BYTES, {DOWN});
        h[0] = h[1]; }}""")
    assert rules(result) >= {"per-step-copy", "round-trip"}
    assert not any("unchanged" in each["message"] for each in result["findings"])
    assert result["findings"][0]["advice"].startswith(
        "First move to the device whatever the host does"
    )
    assert result["findings"][0]["saving_is_upper_bound"]


def test_a_dry_run_is_not_sure_of_an_upload_that_the_host_may_compute_from_results():
    result = dry(
        f"""static float r[N]; for (int i = 0; i < N; i++) h[i] = i;
        for (int t = 0; t < 20; t++) {{
        cudaMemcpy(d, h, BYTES, {UP});
        step<<<1, 1>>>(d + N);
        cudaMemcpy(r, d + N, BYTES, {DOWN});
        h[0] += r[0]; }}""",
        fields=2,
    )
    [finding] = found(result, "repeated-upload")
    assert "perhaps" in finding["message"] and finding["saving_is_upper_bound"]
    assert finding["advice"].startswith("If the host computes it from the device's results, keep")


PIPELINE = f"""cudaStream_t s[3]; cudaEvent_t e[3]; float *in[3], *out[3];
    for (int b = 0; b < 3; b++) cudaStreamCreate(s + b), cudaEventCreate(e + b),
        cudaMallocHost(in + b, BYTES), cudaMallocHost(out + b, BYTES);
    for (int t = 0; t < 30; t++) {{
        int b = t % BUFFERS; cudaStream_t on = s[b % STREAMS];
        cudaEventSynchronize(e[b]);
        for (int i = 0; i < 999; i++) in[b][i] = t + i;
        cudaMemcpyAsync(d + b * N, in[b], BYTES, {UP}, on);
        step<<<1, 1, 0, on>>>(d + b * N);
        cudaMemcpyAsync(out[b], d + b * N, RESULT, {DOWN}, on);
        cudaEventRecord(e[b], on); }}
    cudaDeviceSynchronize();"""


@pytest.mark.parametrize(
    "buffers, streams, result_bytes", [(1, 1, 4), (2, 1, 4), (2, 2, "BYTES"), (3, 3, "BYTES")]
)
def test_buffers_that_events_guard_are_sound_unless_there_is_one(buffers, streams, result_bytes):
    sizes = f"const int BUFFERS = {buffers}, STREAMS = {streams}, RESULT = {result_bytes};"
    expected = {"scalar-readback"} if buffers == 1 else set()
    assert rules(dry(sizes + PIPELINE, fields=3)) == expected


@pytest.mark.parametrize("waits_for_older_work", [False, True])
def test_on_a_gpu_the_times_show_what_an_event_was_waited_for(waits_for_older_work):
    spool = Spool()
    process = spool.process()
    for step in range(30):
        at = step * 200_000
        process.launch(at=at, device_ns=100_000, stack=[("a.py", 1, "f")])
        blocked_ns = 50_000 if waits_for_older_work else 100_000
        wait = {"api": "cudaEventSynchronize", "stack": [("a.py", 2, "f")]}
        process.sync(at=at + 1000, host_ns=blocked_ns, **wait)
    assert rules(spool.report()) == (set() if waits_for_older_work else {"sync-in-loop"})


def test_advice_on_zeros_begins_with_what_another_run_may_send():
    result = dry(f"for (int t = 0; t < 20; t++) cudaMemcpy(d, h, BYTES, {UP}), step<<<1, 1>>>(d);")
    [finding] = found(result, "constant-upload")
    assert "in this run" in finding["message"]
    assert finding["advice"].index("keep the upload") < finding["advice"].index("cudaMemset")


@pytest.mark.parametrize(("fields", "is_found"), [(5, True), (500, False)])
def test_a_field_of_a_large_allocation_is_found_and_a_halo_is_not(fields, is_found):
    body = f"for (int t = 0; t < 20; t++) step<<<1, 1>>>(d), cudaMemcpy(h, d, BYTES, {DOWN});"
    assert ("per-step-copy" in rules(dry(body, fields))) == is_found


@pytest.mark.parametrize("between", ["", "cudaMemset(d + 9, 1, 4);", "step<<<1, 1>>>(d);"])
def test_a_download_is_repeated_only_if_nothing_could_write_between(between):
    result = dry(f"for (int t = 0; t < 9; t++) {{ cudaMemcpy(h, d, BYTES, {DOWN}); {between} }}")
    assert ("repeated-download" in rules(result)) == (between == "")


@pytest.mark.parametrize("depth", [2, 3])
def test_buffers_that_take_turns_get_no_finding(depth):
    result = dry(
        f"""enum {{ DEPTH = {depth} }}; cudaStream_t s[DEPTH]; float *in, *out;
        cudaMallocHost(&in, DEPTH * BYTES); cudaMallocHost(&out, DEPTH * BYTES);
        for (int b = 0; b < DEPTH; b++) cudaStreamCreate(&s[b]);
        for (int t = 0; t < 30; t++) {{
            int b = t % DEPTH;
            cudaStreamSynchronize(s[b]);
            in[b * N] = t + 1;
            cudaMemcpyAsync(d + b * N, in + b * N, BYTES, {UP}, s[b]);
            step<<<1, 1, 0, s[b]>>>(d + b * N);
            cudaMemcpyAsync(out + b * N, d + b * N, BYTES, {DOWN}, s[b]);
        }}
        cudaDeviceSynchronize(); cudaFreeHost(in); cudaFreeHost(out);""",
        depth,
    )
    assert result["findings"] == []


def test_like_findings_are_one_paragraph_and_a_waiver_covers_only_its_line():
    waits = "".join(
        f"step<<<1, {n}>>>(d);\ncudaDeviceSynchronize(); // wait {n}\n" for n in (1, 2, 3)
    )
    [finding] = dry(f"for (int t = 0; t < 20; t++) {{\n{waits}}}")["findings"]
    lines = [line(f"wait {n}", "p.cu") for n in (1, 2, 3)]
    assert sorted(each["line"] for each in finding["lines"]) == lines
    assert finding["count"] == 60
    assert audit("report").stdout.count("Wait once") == 1
    Path("audit.yml").write_text("waivers: [{rule: sync-in-loop, source: wait 2, reason: timed}]\n")
    failures = checks(gate("--fail-on", "sync-in-loop", status=OVER), "fail")
    assert sorted(each["line"] for each in failures) == [lines[0], lines[2]]


def test_a_line_of_a_template_is_shown_once():
    spool = Spool(dry=True)
    process = spool.process()
    for _ in range(20):
        for n in 1, 2, 3:
            caller = ("main.cu", 10 + n, "main")
            process.launch(f"k{n}", stack=[("each.h", 1, f"each<{n}>"), caller])
            process.sync(stack=[("each.h", 2, f"each<{n}>"), caller])
    [finding] = found(spool.report(), "sync-in-loop")
    assert len(finding["parts"]) == 3
    assert audit("report", "--by", "finding").stdout.count("     each.h:2") == 1


def test_narrow_rows_get_their_time_on_the_host_too_and_the_bus_is_not_blamed():
    spool, each_ns = Spool(), 20_000_000
    process = spool.process()
    for at in range(0, 100 * (each_ns + 10_000), each_ns + 10_000):
        times = {"host_ns": each_ns, "device_at": at + each_ns // 3, "device_ns": 2 * each_ns // 3}
        process.copy("h2d", 1 << 20, rows=1 << 20, at=at, stack=[("a.py", 1, "f")], **times)
        process.launch(at=at + each_ns, device_ns=10_000, stack=[("a.py", 2, "f")])
    [finding] = [each for each in spool.report()["findings"] if not each["minor"]]
    assert finding["rule"] == "strided-copy"
    assert finding["saving_ns"] == pytest.approx(100 * each_ns, rel=0.03)
    assert "stay on the" not in " ".join(audit("report").stdout.split())


@pytest.mark.parametrize(
    ("file", "words"),
    [
        ("torch/amp/grad_scaler.py", "fused=True"),
        ("torch/serialization.py", "checkpoint"),
        ("numba/cuda/cudadrv/devicearray.py", "cuda.synchronize()"),
        ("torch/_tensor.py", ".item()"),
    ],
)
def test_advice_follows_the_cause_of_a_wait(file, words):
    spool = Spool(dry=True)
    process = spool.process()
    for _ in range(20):
        process.launch(stack=[("fit.py", 6, "main")])
        process.copy("d2h", 4, stack=[(f"{PACKAGES}/{file}", 1, "read"), ("fit.py", 7, "main")])
    [finding] = found(spool.report(), "scalar-readback")
    assert words in finding["advice"]


@pytest.mark.parametrize(("loading_steps", "is_found"), [(5, False), (100, True)])
def test_a_framework_that_compiles_on_its_first_steps_gets_no_finding(loading_steps, is_found):
    spool = Spool(dry=True)
    process = spool.process()
    stack = [(f"{PACKAGES}/cupy/cuda/compiler.py", 1, "load"), ("fit.py", 7, "main")]
    for step in range(100):
        if step < loading_steps:
            process.call("slow", api="cuModuleLoadData", stack=stack)
        process.launch(stack=[("fit.py", 7, "main")])
    assert ("slow-call" in rules(spool.report())) == is_found


def test_a_line_that_uploads_several_arrays_does_not_say_that_the_constant_one_changes():
    spool = Spool(dry=True)
    process = spool.process()
    for step in range(20):
        for size, data in (4 << 20, 1), (1 << 20, 2 + step):
            where = {"address": DEVICE + size, "stack": [("fit.py", 7, "main")]}
            process.copy("h2d", size, hash=data, content=HASHED, **where)
        process.launch(stack=[("fit.py", 8, "main")])
    [finding] = found(spool.report(), "repeated-upload")
    assert "Some of what this line uploads does change" in finding["advice"]
