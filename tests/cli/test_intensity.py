"""Each kernel's work, intensities and limit, from spools whose figures are stated here."""

import math
import struct
from pathlib import Path

import pytest
from support import audit
from support.spool import COUNTED, Spool

FP32, FP64 = 2, 3
MEMORY_RATE = 3000  # bytes a nanosecond, as Process.device has it
FP32_RATE = 2 * 128 * 132 * 1.98  # FLOPs a nanosecond: 128 lanes on each of 132 at 1.98 GHz
COUNTERS = "fp16 fp32 fp64 tensor dram l2 l1 own ns".split()
MS = 10**6


def start(dry=False, **device):
    spool = Spool(dry=dry)
    process = spool.process()
    process.device(**device)
    return spool, process


def count(process, grid=(1, 1, 1), at=0, **values):
    process.launch(grid=grid, flags=COUNTED, at=at)
    figures = [values.get(name, math.nan) for name in COUNTERS]
    process.record("counters", process.shape("kernel", grid) + struct.pack("<2I9d", 0, 0, *figures))


def only_kernel(spool):
    [kernel] = spool.report()["kernels"]
    return kernel


def stencil(steps, steps_per_copy):
    """A copy takes 1 ms each way, and a step 10 µs at half of the memory rate."""
    spool, process = start()
    at = 0
    for step in range(steps):
        if step % steps_per_copy == 0:
            process.copy("h2d", 10**7, at=at, host_ns=MS, device_ns=MS)
            at += MS
        process.launch(at=at, device_ns=10_000, work=(6 * 10**6, 15 * 10**6, FP64))
        at += 10_000
        if (step + 1) % steps_per_copy == 0:
            process.copy("d2h", 10**7, at=at, host_ns=MS, device_ns=MS)
            at += MS
    return spool


def test_a_copy_on_every_step_is_limited_by_the_bus_and_gives_the_break_even():
    result = stencil(5, 1).report()
    [kernel] = result["kernels"]
    assert (kernel["flops"], kernel["basis"], kernel["scaled"]) == (3 * 10**7, "declared", False)
    assert (kernel["intensity"], kernel["dram_intensity"]) == (pytest.approx(6 / 15), None)
    assert kernel["bus_intensity"] == pytest.approx(6 / 20)
    assert (kernel["limited_by"], kernel["device_limited_by"]) == ("bus", "memory")
    assert (kernel["steps_per_copy"], kernel["break_even_steps"]) == (1, 200)
    assert kernel["gflops_per_s"] == pytest.approx(600)
    assert kernel["gflops_per_s_with_copies"] == pytest.approx(6 / 2.01)
    [ceilings] = result["ceilings"]
    assert (ceilings["bus_bytes_per_s"], ceilings["bus_basis"]) == (10**10, "achieved")
    assert ceilings["flops_per_s"]["fp64"] == pytest.approx(FP32_RATE / 2 * 1e9)
    assert audit("report").stdout.count("200 steps per copy would break even") == 1


@pytest.mark.parametrize(("steps", "limit"), [(190, "bus"), (201, "memory")])
def test_the_limit_leaves_the_bus_at_the_break_even(steps, limit):
    kernel = only_kernel(stencil(4 * steps, steps))
    assert (kernel["limited_by"], kernel["break_even_steps"]) == (limit, 200)
    assert kernel["ceiling_share"] == pytest.approx(0.5)
    assert kernel["ceiling_gflops_per_s"] == pytest.approx(6 / 15 * MEMORY_RATE)


def test_a_step_that_is_written_out_on_many_lines_is_still_one_step_per_copy():
    spool, process = start()
    for step in range(12):
        stack, at = [("/src/a.py", step % 4 + 1, "main")], 2 * MS * step
        process.copy("h2d", 10**7, at=at, host_ns=MS, device_ns=MS, stack=stack)
        process.launch(at=at + MS, device_ns=MS // 8, stack=stack)
    kernel = only_kernel(spool)
    assert (kernel["steps_per_copy"], kernel["break_even_steps"]) == (1, 8)


def test_a_small_kernel_is_not_blamed_for_the_copies_of_a_large_one():
    spool, process = start()
    process.copy("h2d", 10**7, host_ns=MS, device_ns=MS)
    process.launch("large", at=MS, device_ns=99 * MS, work=(10**12, 10**6, FP32))
    process.launch("small", at=100 * MS, device_ns=MS, work=(10**6, 10**9, FP32))
    large, small = spool.report()["kernels"]
    assert (large["limited_by"], small["limited_by"]) == ("compute", "memory")
    assert (large["bus_bytes"], small["bus_bytes"]) == (99 * 10**5, 10**5)
    assert large["ceiling_gflops_per_s"] == pytest.approx(FP32_RATE)


def test_a_copy_hidden_behind_a_kernel_does_not_limit_it():
    spool, process = start()
    process.launch(device_ns=MS, work=(1, 10**9, FP32))
    process.copy("h2d", 10**7, device_ns=MS + 1000, memory="pinned")
    assert only_kernel(spool)["limited_by"] == "memory"


def test_kernels_that_run_side_by_side_do_not_count_twice_against_the_bus():
    spool, process = start()
    process.copy("h2d", 10**7, host_ns=2 * MS, device_ns=2 * MS)
    for _ in range(3):
        process.launch(at=2 * MS, device_ns=MS)
    result = spool.report()
    assert (result["verdict"]["bound"], result["kernels"][0]["limited_by"]) == ("transfer", "bus")


def test_counters_are_scaled_by_the_launches_of_each_shape_and_win_over_a_declaration():
    spool, process = start()
    for blocks, launches in ((1, 4), (2, 2)):
        grid = (blocks, 1, 1)
        count(process, grid, fp32=1000 * blocks, fp64=10, own=400, dram=100, ns=7)
        for index in range(1, launches):
            process.launch(
                grid=grid, at=MS * (10 * blocks + index), device_ns=50, work=(8, 4, FP32)
            )
    kernel = only_kernel(spool)
    assert (kernel["basis"], kernel["scaled"]) == ("measured", True)
    assert (kernel["launches"], kernel["counted_launches"], kernel["time_ns"]) == (6, 2, 4 * 50)
    assert kernel["flops_by_precision"] == {"fp16": None, "fp32": 8000, "fp64": 60, "tensor": None}
    assert (kernel["flops"], kernel["bytes"], kernel["l2_bytes"]) == (8060, 2400, None)
    assert kernel["dram_intensity"] == pytest.approx(8060 / 600)
    assert kernel["gflops_per_s"] == pytest.approx(8060 / (6 * 50))
    assert (kernel["declared"]["by"], kernel["declared"]["intensity"]) == ("program", 2)
    assert [(each["grid"][0], each["launches"]) for each in kernel["shapes"]] == [(1, 4), (2, 2)]


def test_a_lone_counted_launch_takes_its_rate_from_the_counters_and_tensor_work_has_its_own_roof():
    spool, process = start()
    count(process, fp32=0, tensor=5 * 10**11, own=10**6, dram=10**6, ns=MS)
    kernel = only_kernel(spool)
    assert (kernel["scaled"], kernel["time_ns"], kernel["gflops_per_s"]) == (False, None, 500_000)
    assert kernel["limited_by"] == "compute"
    assert kernel["ceiling_gflops_per_s"] == pytest.approx(16 * FP32_RATE)


def test_unknown_work_is_null_with_a_line_on_how_to_get_it():
    spool, process = start()
    count(process)
    process.launch(at=MS, device_ns=MS)
    kernel = only_kernel(spool)
    assert [kernel[key] for key in ("flops", "intensity", "basis", "limited_by")] == [None] * 4
    assert "--counters" in kernel["note"] and "--counters" in audit("report").stdout


def test_work_declared_for_some_launches_is_not_stretched_over_the_rest():
    spool, process = start()
    process.launch(device_ns=1000, work=(5000, 1000, FP32))
    process.launch(at=MS, device_ns=1000)
    process.launch(at=2 * MS, work=(10**9, 1, FP32), error="cudaErrorInvalidConfiguration")
    kernel = only_kernel(spool)
    assert (kernel["flops"], kernel["known_launches"], kernel["gflops_per_s"]) == (5000, 1, 5)
    text = audit("report").stdout
    assert "only 1 of its 2 launches" in text and "1 launch was refused" in text


def test_the_settings_declare_work_for_a_kernel_by_name():
    Path("audit.yml").write_text("kernels:\n  kernel: {flops: 300, bytes: 100, precision: fp64}\n")
    spool, process = start()
    for index in range(3):
        process.launch(at=MS * index, work=(1, 1, FP32))
    kernel = only_kernel(spool)
    assert (kernel["flops_by_precision"]["fp64"], kernel["intensity"]) == (900, 3)
    assert (kernel["basis"], kernel["declared"]["by"]) == ("declared", "settings")


def test_declared_loads_that_outrun_device_memory_give_no_share_above_the_ceiling():
    spool, process = start()
    process.launch(device_ns=1000, work=(1000, 2 * 1000 * MEMORY_RATE, FP32))
    kernel = only_kernel(spool)
    assert (kernel["limited_by"], kernel["ceiling_share"]) == ("memory", None)
    assert "device memory or its caches" in audit("report").stdout


def test_an_unknown_architecture_has_no_compute_ceiling_and_names_no_limit():
    spool, process = start(compute=(99, 0))
    process.launch(device_ns=1000, work=(1000, 1000, FP32))
    result = spool.report()
    assert result["ceilings"][0]["flops_per_s"]["fp32"] is None
    assert (result["kernels"][0]["limited_by"], result["kernels"][0]["intensity"]) == (None, 1)


def test_a_dry_run_estimates_the_limit_and_claims_no_speed():
    spool, process = start(dry=True, rates=(3 * 10**12, 0, *[10**10] * 4))
    process.copy("h2d", 10**7)
    process.launch(at=10, work=(1000, 3 * 10**7, FP32))
    kernel = only_kernel(spool)
    assert (kernel["limited_by"], kernel["limit_basis"]) == ("bus", "estimated")
    assert kernel["break_even_steps"] == 100
    assert (kernel["gflops_per_s"], kernel["ceiling_share"], kernel["time_ns"]) == (None,) * 3


@pytest.mark.parametrize(
    ("precisions", "share"), [((1, 0, 0), 0.99), ((0, 1, 0), 0.99 / 16), ((0, 2, 2), 0.99 / 8)]
)
def test_a_tensor_ceiling_follows_the_precision(precisions, share):
    spool, process = start()
    operations = 0.99 * FP32_RATE * MS  # An H100's tensor cores do FP64 at its plain FP32 rate.
    process.launch(grid=(1, 1, 1), flags=COUNTED)
    figures = [0, 0, 0, operations, 1, 1, 1, 1, MS, *(operations * part for part in precisions)]
    process.record(
        "counters", process.shape("kernel", (1, 1, 1)) + struct.pack("<2I12d", 0, 0, *figures)
    )
    assert only_kernel(spool)["ceiling_share"] == pytest.approx(share)
