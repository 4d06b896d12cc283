"""--counts-only, and several devices, on the fake driver."""

import sqlite3
import sys
from pathlib import Path

import pytest
from support import caveat_kinds, fake, profile
from support.gating import UNTRUSTED, gate

ON_TWO_DEVICES = """from ctypes import CDLL, byref, c_size_t, c_void_p, create_string_buffer
cuda, host = CDLL("libcuda.so.1"), create_string_buffer(300)
context, blocks = c_void_p(), [c_void_p(), c_void_p()]
cuda.cuInit(0)
for device, block in enumerate(blocks):
    cuda.cuDevicePrimaryCtxRetain(byref(context), device)
    cuda.cuCtxSetCurrent(context)
    cuda.cuMemAlloc_v2(byref(block), c_size_t(1000 * (device + 1)))
    cuda.cuMemcpyHtoD_v2(block, host, c_size_t(100 * (device + 1)))
"""


def counts(result):
    return sorted(
        (site["kind"], site["line"] or 0, site["count"], site["bytes"] or 0)
        for site in result["sites"]
    )


@pytest.mark.parametrize("scenario", ["basic", "threads"])
def test_one_baseline_serves_a_full_run_and_a_counted_one(scenario):
    full = profile(fake.PROGRAM, scenario, env=fake.environment())
    gate("--baseline", "baseline.json", "--update")
    counted = profile(fake.PROGRAM, scenario, env=fake.environment(), options=["--counts-only"])
    assert counts(counted) == counts(full) != []
    assert "counts-only" in caveat_kinds(counted)
    assert counted["verdict"]["kernel_ns"] is None
    gate("--baseline", "baseline.json")


@pytest.mark.parametrize("options", [[], ["--counts-only"]])
def test_each_device_keeps_its_own_allocations_and_copies(options):
    Path("two.py").write_text(ON_TWO_DEVICES)
    environment = fake.environment(cuda_devices=2)
    result = profile(sys.executable, "two.py", env=environment, options=options)
    assert len(result["run"]["devices"]) == 2
    query = "SELECT device, kind, sum(bytes) FROM v_totals WHERE bytes > 0 GROUP BY 1, 2"
    assert sqlite3.connect("audit.db").execute(query).fetchall() == [
        (0, "alloc", 1000),
        (0, "h2d", 100),
        (1, "alloc", 2000),
        (1, "h2d", 200),
    ]


START = """from ctypes import CDLL, byref, c_int, c_size_t, c_ulonglong, c_void_p
cuda, graph, node, executable = CDLL("libcuda.so.1"), c_void_p(), c_void_p(), c_void_p()
cuda.cuInit(0)
cuda.cuCtxSynchronize()
"""
CONDITIONAL_GRAPH = """cuda.cuStreamBeginCapture_v2(None, 0)
cuda.cuStreamEndCapture(None, byref(graph))
cuda.cuGraphAddNode_v2(byref(node), graph, None, None, c_size_t(0), (c_int * 64)(13))
cuda.cuGraphInstantiateWithFlags(byref(executable), graph, c_ulonglong(0))
cuda.cuGraphLaunch(executable, None)
"""


@pytest.mark.parametrize(
    "calls, kind",
    [("cuda.cuMemcpyOfTheFuture()\n", "unsupported-call"), (CONDITIONAL_GRAPH, "result-dependent")],
)
def test_what_calls_cannot_tell_blocks_the_gate_on_its_line(calls, kind):
    if "AddNode" in calls and b"cuGraphAddNode_v2" not in fake.DRIVER.read_bytes():
        pytest.skip("needs CUDA 13's headers")
    Path("p.py").write_text(START + calls)
    result = profile(sys.executable, "p.py", env=fake.environment(), options=["--counts-only"])
    [caveat] = [each for each in result["run"]["caveats"] if each["blocking"]]
    assert (caveat["kind"], caveat["line"]) == (kind, (START + calls).count("\n"))
    gate("--max-bytes", "1GiB", status=UNTRUSTED)
