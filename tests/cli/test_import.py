"""How calls and device records are joined, and how time is divided."""

import sqlite3

import pytest
from support import audit, caveat_kinds, report
from support.spool import ASYNC, AWAITS, COUNTED, DEFINES_NODE, Spool

WINDOW = 1 << 16  # calls that can wait for their records


def line(number):
    return [("/src/main.py", number, "main")]


def by_line(result):
    return {
        site["line"]: (site["count"], site["bytes"], site["time_ns"]) for site in result["sites"]
    }


def times(result):
    return tuple(result["verdict"][part] for part in ["kernel_ns", "transfer_ns", "idle_ns"])


@pytest.fixture
def spool():
    return Spool(wall_ns=2000)


@pytest.fixture
def process(spool):
    return spool.process()


def test_a_copy_that_waits_for_a_kernel_is_not_blamed_for_it(spool, process):
    process.launch(at=0, device_at=100, device_ns=900)
    process.copy("d2h", 8, at=110, host_ns=1000, device_at=1000, device_ns=100)
    result = spool.report()
    assert times(result) == (900, 100, 0)
    assert result["verdict"]["bound"] == "kernel"
    assert result["verdict"]["free_kernels_speedup"] == pytest.approx(2000 / 1100)
    assert result["verdict"]["free_transfers_speedup"] == pytest.approx(2000 / 1900)


def test_overlapping_work_counts_once_and_start_up_not_at_all(spool, process):
    process.alloc(64, at=0, host_ns=500)
    process.copy("h2d", 8, at=1000, device_ns=300, flags=ASYNC)
    process.copy("d2h", 8, at=1100, device_ns=300, flags=ASYNC)
    process.launch(at=1350, device_ns=100)
    process.launch(at=1400, device_ns=100)
    process.launch(at=1900, device_ns=10)
    result = spool.report()
    assert times(result) == (160, 350, 400)
    assert (result["verdict"]["bound"], result["verdict"]["one_off_idle_ns"]) == ("transfer", 400)


def test_a_host_thread_blocked_in_a_copy_is_transfer_time(spool, process):
    process.launch(at=0, device_ns=10)
    process.copy("h2d", 8, at=10, host_ns=500, device_at=400, device_ns=50)
    process.launch(at=510, device_ns=10)
    assert times(spool.report()) == (20, 500, 0)


def test_our_own_time_is_in_no_part_of_the_verdict(spool, process):
    process.launch(at=0, device_ns=10)
    process.overhead(at=20, length_ns=70)
    process.launch(at=100, host_ns=800, flags=COUNTED)
    process.launch(at=900, device_ns=10)
    result = spool.report()
    assert times(result) == (20, 0, 20)
    assert result["totals"]["launches"] == 3 and result["run"]["trusted"]


def test_idle_time_after_a_wait_is_that_waits_unless_no_kernel_follows(spool, process):
    process.launch(at=0, device_ns=100)
    process.sync(at=10, host_ns=100, stack=line(2))
    process.launch(at=140, device_ns=100)
    process.sync(at=150, host_ns=100, stack=line(3))
    process.copy("d2h", 8, at=900, stack=line(4))
    waits = {
        site["line"]: site["idle_after_ns"]
        for site in spool.report()["sites"]
        if site["kind"] == "sync"
    }
    assert waits == {2: 40, 3: 0}


def test_a_record_may_come_before_its_call_and_tells_its_direction(spool, process):
    process.activity("d2h", 5, 64, device_ns=7, memory="pinned")
    process.call("copy", 64, flags=AWAITS, correlation=5)
    result = spool.report()
    [site] = result["sites"]
    assert (site["kind"], site["bytes"], site["time_ns"], site["memory"]) == (
        "d2h",
        64,
        7,
        "pinned",
    )
    assert caveat_kinds(result) == set()


@pytest.mark.parametrize("kind", ["h2d", "copy"])
def test_a_record_later_than_the_window_is_still_joined(spool, process, kind):
    slow = process.call(kind, 64, flags=AWAITS, stack=line(2))
    for _ in range(WINDOW + 10):
        process.sync()
    process.activity("h2d", slow, 64, device_ns=7)
    result = spool.report()
    assert by_line(result)[2] == (1, 64, 7)
    assert caveat_kinds(result) == set()


@pytest.mark.parametrize("lost", [0, 1])
def test_records_that_a_long_kernel_held_back_are_neither_lost_nor_extra(spool, process, lost):
    calls = [process.call("h2d", 4, flags=AWAITS, stack=line(2)) for _ in range(2 * WINDOW + 10)]
    for call in calls[lost:]:
        process.activity("h2d", call, 4, device_ns=7)
    result = spool.report()
    assert result["totals"]["h2d"]["count"] == len(calls)
    assert caveat_kinds(result, blocking=True) == ({"records-lost"} if lost else set())


def test_a_batch_counts_its_copies_and_shares_out_the_time(spool, process):
    for kind, size, number in [("h2d", 100, 2), ("d2h", 100, 3), ("h2d", 300, 4)]:
        process.call(kind, size, flags=AWAITS, correlation=9, stack=line(number))
    process.activity("d2h", 9, 100, device_ns=5)
    process.activity("h2d", 9, 400, device_ns=40, copies=2)
    result = spool.report()
    assert by_line(result) == {2: (1, 100, 10), 3: (1, 100, 5), 4: (1, 300, 30)}
    assert caveat_kinds(result) == set()


def test_a_copy_in_two_records_is_one_copy(spool, process):
    call = process.call("h2d", 300, flags=AWAITS)
    process.activity("h2d", call, 100, at=0, device_ns=10)
    process.activity("h2d", call, 200, at=10, device_ns=20)
    assert by_line(spool.report()) == {1: (1, 300, 30)}


def test_a_graphs_copy_counts_once_per_replay_on_the_line_that_added_it(spool, process):
    process.call("h2d", 7, flags=DEFINES_NODE, correlation=1, stack=line(2))
    launches = [
        process.call("graph-launch", flags=AWAITS, correlation=10 + n, stack=line(3))
        for n in range(3)
    ]
    for launch in reversed(launches):
        process.activity("h2d", launch, 7, node=1, device_ns=2)
    assert by_line(spool.report()) == {2: (3, 21, 6)}


def test_a_call_with_no_record_is_counted_and_blocks_trust(spool, process):
    process.call("h2d", 64, flags=AWAITS)
    result = spool.report()
    assert by_line(result) == {1: (1, 64, None)}
    assert caveat_kinds(result, blocking=True) == {"records-lost"}


def test_a_record_with_no_call_is_counted_and_shown(spool, process):
    process.activity("h2d", 77, 64, copies=2)
    result = spool.report()
    assert result["totals"]["h2d"] == {"count": 2, "bytes": 64}
    assert result["sites"][0]["function"] == "(no call seen)"
    assert caveat_kinds(result) == {"unattributed"}


def test_a_failed_call_moves_nothing(spool, process):
    process.copy("h2d", 1 << 62, error="cudaErrorInvalidValue")
    process.launch("refused", error="cudaErrorInvalidConfiguration")
    result = spool.report()
    totals = result["totals"]
    assert totals["h2d"] == {"count": 0, "bytes": 0}
    assert (totals["launches"], totals["failed_launches"], totals["failed_calls"]) == (0, 1, 2)
    assert result["kernels"][0]["time_ns"] is None


def test_totals_stay_exact_past_the_cap_on_events():
    spool = Spool(max_events=3)
    process = spool.process()
    for step in range(10):
        process.copy("h2d", 5, at=10 * step, device_ns=2)
    result = spool.report()
    assert by_line(result) == {1: (10, 50, 20)}
    assert caveat_kinds(result) == {"events-capped"} and result["run"]["trusted"]


def test_records_after_a_discarded_segment_are_reported_lost(spool, process):
    for _ in range(60_000):
        process.sync()
    folder = spool.write()
    (folder / "host-100/000001.seg").unlink()
    (folder / "host-100/discarded").touch()  # `audit run` leaves this when it deletes a segment.
    audit("import", folder)
    assert caveat_kinds(report(), blocking=True) == {"records-lost"}


@pytest.mark.parametrize("dry", [False, True])
def test_a_capture_says_whether_its_run_has_device_times(dry):
    spool = Spool(dry=dry)
    spool.process().launch()
    assert sqlite3.connect(spool.capture()).execute("SELECT timed FROM runs").fetchall() == [
        (not dry,)
    ]


def test_a_grid_that_changes_on_every_launch_makes_a_bounded_number_of_rows(spool, process):
    for blocks in range(1, 2001):
        process.launch(grid=(blocks, 1, 1))
    assert spool.report()["totals"]["launches"] == 2000
    assert sqlite3.connect("audit.db").execute("SELECT count(*) FROM v_totals").fetchone()[0] < 300


def test_a_wait_is_not_ranked_by_the_start_up_that_follows_it(spool, process):
    process.copy("h2d", 8, at=0, device_ns=10**6, stack=line(2))
    process.sync(at=10**6, host_ns=10, stack=line(3))
    process.launch(at=6 * 10**9)
    assert [site["line"] for site in spool.report()["sites"]][:2] == [2, 3]
