"""What the host's own work costs, on runs whose every time and sample is stated."""

import pytest
from support import audit
from support.spool import DEVICE, HASHED, HOST, Spool

MS = 10**6
STEPS = 100
LOADER = [("/env/site-packages/torch/utils/data/dataloader.py", 700, "__next__")]
MODULE = [("/env/site-packages/torch/nn/modules/linear.py", 100, "forward")]
ADAM = [("/env/site-packages/torch/optim/adam.py", 400, "_single_tensor_adam")]
TENSOR = [("/env/site-packages/torch/_tensor.py", 100, "cpu")]
SAMPLER = [("/env/site-packages/graphs/sampling.py", 100, "sample")]


def on_line(line):
    return [("/src/train.py", line, "main")]


class Run:
    def __init__(self):
        self.spool = Spool(wall_ns=10**10)
        self.process, self.now = self.spool.process(), 0

    def host(self, line, length_ms, below=(), state="computing"):
        for _ in range(length_ms):
            stack = [*below, *on_line(line)]
            self.process.sample(stack, at=self.now + MS // 2, weight_ns=MS, state=state)
            self.now += MS

    def upload(self, line, tensors):
        for _ in range(tensors):
            call = {"at": self.now, "stack": on_line(line)}
            self.process.copy("h2d", 1 << 16, host=HOST + self.now, memory="pinned", **call)
            self.now += 10

    def kernel(self, line, length_ms):
        stack = on_line(line)
        self.process.launch(at=self.now, device_ns=length_ms * MS, stack=stack)
        self.now += 10
        self.process.sync(at=self.now, host_ns=length_ms * MS, stack=stack)
        self.now += length_ms * MS


def finding_on(result, line):
    [finding] = [each for each in result["findings"] if each["line"] == line]
    return finding


def steps_of(length_ms):
    """The first step begins before the GPU is in use, so part of it is not counted."""
    return pytest.approx(STEPS * length_ms * MS, rel=2 / STEPS)


def test_each_line_of_a_gap_saves_its_own_time():
    run = Run()
    for _ in range(STEPS):
        run.host(1, 9)
        run.host(2, 3, state="file")
        run.kernel(3, 10)
    result = run.spool.report()
    assert finding_on(result, 1)["saving_high_ns"] == steps_of(9)
    assert finding_on(result, 2)["saving_high_ns"] == steps_of(3)


@pytest.mark.parametrize(("tensors", "workers_help"), [(11, True), (13, False)])
def test_workers_are_advised_unless_handing_a_batch_over_takes_half_of_the_saving(
    tensors, workers_help
):
    # A batch takes 12 ms to make, and 0.5 ms a tensor to hand over.
    run = Run()
    for _ in range(STEPS):
        run.host(1, 12, LOADER)
        run.upload(2, tensors)
        run.kernel(3, 10)
    finding = finding_on(run.spool.report(), 1)
    assert finding["rule"] == "slow-loader"
    assert ("would not help" in finding["advice"]) != workers_help
    assert finding["saving_high_ns"] == steps_of(12)
    assert finding["saving_low_ns"] == steps_of(12 - tensors / 2 if workers_help else 12)


def test_two_loaders_in_one_finding_each_count_once():
    run = Run()
    for _ in range(STEPS):
        for first_line, loading_ms in (10, 8), (20, 6):
            run.host(first_line, loading_ms, LOADER)
            run.host(first_line + 1, 6, state="sleeping")
            run.upload(first_line + 2, 20)
            run.kernel(first_line + 3, 10)
    finding = finding_on(run.spool.report(), 10)
    assert "likewise on 1 more line" in finding["message"]
    assert finding["saving_high_ns"] == steps_of(8 + 6)


@pytest.mark.parametrize(("launches", "rule"), [(48, "short-launches"), (32, "host-work")])
def test_a_frameworks_time_on_a_line_is_dispatch_if_it_has_launches_enough(launches, rule):
    # The line takes 2 ms, and an operator at most 0.05 ms.
    run = Run()
    for _ in range(STEPS):
        run.host(1, 2)
        for _ in range(launches):
            stack = [*MODULE, *on_line(1)]
            run.process.launch(at=run.now, device_ns=200, host_ns=400, stack=stack)
            run.now += 400
    [finding] = run.spool.report()["findings"]
    assert (finding["rule"], finding["line"]) == (rule, 1)
    assert finding["saving_high_ns"] == steps_of(2)


@pytest.mark.parametrize(("below", "first_line"), [(ADAM, 1), ([], 2)])
def test_host_work_comes_before_a_smaller_finding_only_if_its_cause_is_known(below, first_line):
    run = Run()
    for _ in range(STEPS):
        run.host(1, 6, below)
        run.host(2, 4, LOADER)
        run.kernel(3, 1)
    assert run.spool.report()["findings"][0]["line"] == first_line


def test_a_gap_that_many_lines_share_names_the_largest():
    run = Run()
    for _ in range(STEPS):
        for line, length_ms in (1, 3), (2, 4), (3, 3):
            run.host(line, length_ms)
        run.kernel(4, 1)
    run.spool.report()
    assert "computing at train.py:2, among other lines" in " ".join(audit("report").stdout.split())


@pytest.mark.parametrize(("optimizer_ms", "savings_ms"), [(8, [10]), (5, [5, 2])])
def test_a_line_is_split_by_what_it_does_unless_one_thing_takes_far_more(optimizer_ms, savings_ms):
    run = Run()
    for _ in range(STEPS):
        run.host(1, optimizer_ms, ADAM)
        run.host(1, 2)
        run.kernel(3, 1)
    findings = [each for each in run.spool.report()["findings"] if each["line"] == 1]
    assert [each["saving_high_ns"] for each in findings] == [*map(steps_of, savings_ms)]
    assert "fused=True" in findings[0]["advice"]


@pytest.mark.parametrize(("size", "handling_ms"), [(4_000, 2), (1_000_000, 40)])
def test_a_download_is_blamed_for_the_work_after_it_only_if_it_is_large_enough(size, handling_ms):
    # Handling a copy takes at most 1 ms, and 250 ns for each byte.
    run = Run()
    for _ in range(STEPS):
        run.process.launch(at=run.now, device_ns=10, stack=on_line(3))
        run.process.copy("d2h", size, at=run.now + 20, host_ns=MS - 20, stack=on_line(1))
        run.now += MS
        run.host(2, 40)
    assert finding_on(run.spool.report(), 1)["saving_high_ns"] == steps_of(1 + handling_ms)


def test_a_fix_on_a_line_does_not_come_before_host_work_there_that_it_leaves():
    run = Run()
    for _ in range(STEPS):
        run.host(1, 30)
        run.kernel(1, 1)
    assert [each["rule"] for each in run.spool.report()["findings"]] == [
        "host-work",
        "sync-in-loop",
    ]


@pytest.mark.parametrize(
    ("below", "rule"), [(TENSOR, "per-step-copy"), (TENSOR + SAMPLER, "host-work")]
)
def test_work_on_a_download_comes_first_if_a_package_does_both(below, rule):
    run = Run()
    for _ in range(STEPS):
        run.process.launch(at=run.now, device_ns=10, stack=on_line(2))
        stack = [*below, *on_line(1)]
        run.process.copy("d2h", 10**6, at=run.now + 20, host_ns=MS - 20, stack=stack)
        run.now += MS
        run.host(1, 40, below)
    assert run.spool.report()["findings"][0]["rule"] == rule


@pytest.mark.parametrize("kind", ["h2d", "d2h"])
@pytest.mark.parametrize("sizes", [(4_000, 10**6), (10**6, 4_000)])
def test_copies_in_a_row_share_the_work_beside_them(kind, sizes):
    run = Run()
    for _ in range(STEPS):
        run.host(2, 40 * (kind == "h2d"))
        for line, size in enumerate(sizes, 10):
            place = {"host": HOST + (line << 24), "address": DEVICE + (line << 24)}
            call = {"at": run.now, "host_ns": MS, "stack": on_line(line), **place}
            run.process.copy(
                kind, size, content=HASHED, hash=line if kind == "h2d" else run.now, **call
            )
            run.now += MS
        run.host(2, 40 * (kind == "d2h"))
        run.process.launch(at=run.now, device_ns=10, stack=on_line(3))
        run.now += 20
    copies = [each for each in run.spool.report()["findings"] if each["line"] in (10, 11)]
    assert max(each["saving_high_ns"] for each in copies) == steps_of(2 + 40)


def test_a_scalar_that_jax_waits_for_saves_all_the_host_work_that_it_exposes():
    # JAX waits before it asks for the download, in no call.
    run = Run()
    stack = [("/env/site-packages/jax/_src/array.py", 100, "__float__"), *on_line(1)]
    for _ in range(STEPS):
        run.now += 8 * MS
        run.process.launch(at=run.now, device_ns=20 * MS, stack=on_line(3))
        run.now += 20 * MS + 100
        run.process.copy("d2h", 4, at=run.now, host_ns=1000, stack=stack)
        run.now += 1000
    assert finding_on(run.spool.report(), 1)["saving_ns"] == steps_of(8)
