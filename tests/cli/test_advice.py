"""Findings claim only what the run showed, and leave sound code alone."""

from pathlib import Path

import pytest
from support import audit
from support.building import DOWN, UP, build, line, run
from support.findings import found, rules
from support.gating import OVER, checks, gate
from support.spool import Spool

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
