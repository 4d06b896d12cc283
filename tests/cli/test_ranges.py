"""NVTX ranges count each event once, in space that does not grow with the run."""

import random
import sqlite3
from pathlib import Path

import pytest
from support import audit, report
from support.gating import OVER, act, checks, gate, refusal, step
from support.spool import Spool


def rows():
    return {row["name"]: row for row in report()["ranges"]}


def uploads(*options):
    totals = report(*options)["totals"]["h2d"]
    return totals["count"], totals["bytes"]


def stored_rows():
    with sqlite3.connect("audit.db") as database:
        return database.execute("SELECT count(*) FROM range_tallies").fetchone()[0]


def most(*options):
    result = gate(*options, "--per", "occurrence", "--max-bytes", "1TB", "--max-copies", "1e9")
    return [check["value"] for check in result["checks"]]


def test_nested_recursive_and_unclosed_ranges_count_nothing_twice():
    inner = step("up 20", *step("up 300"), name="inner")
    act(*step("up 1", *inner), "up 4000", "push step", "up 50000")
    figures = {
        name: (row["occurrences"], row["unclosed"], row["h2d_count"], row["h2d_bytes"])
        for name, row in rows().items()
    }
    assert figures == {"step": (2, 1, 4, 50321), "inner": (1, 0, 2, 320)}
    assert uploads("--range", "step") == (4, 50321)
    assert uploads("--range", "step", "--skip", 1) == (1, 50000)
    assert rows()["step"]["copy_ns"] is None
    text = audit("report", "--by", "range").stdout
    assert "inner" in text and "1 never ended" in text
    with sqlite3.connect("audit.db") as database:
        assert database.execute("SELECT count(*) FROM range_events").fetchone() == (4,)


def test_a_range_with_no_calls_passes_a_limit_of_zero():
    act("up 100", *step())
    [check] = gate("--range", "step", "--max-copies", 0)["checks"]
    assert (check["status"], check["value"]) == ("pass", 0)


def test_a_steady_loop_takes_the_same_room_at_any_length():
    room = []
    for steps in (20, 2000):
        act(*step("up 8", "sync 1") * steps)
        room.append(stored_rows())
    assert room[0] == room[1]
    assert uploads("--range", "step", "--skip", 1500) == (500, 4000)


def test_a_varying_loop_is_bounded_and_keeps_its_totals_and_maxima():
    sizes = [1 + index * 37 % 1000 for index in range(1500)]
    lines = [line for size in sizes for line in step(f"up {size}", f"down {2000 - size}")]
    act(*lines, *step("up 1", "up 1", "up 1"))
    assert stored_rows() <= 2 * 128
    assert uploads("--range", "step", "--skip", 100) == (1403, sum(sizes[100:]) + 3)
    assert most("--range", "step", "--skip", 100) == [2000, 3]
    assert "only the first 127" in refusal("--range", "step", "--skip", 200, command="report")


def test_names_past_the_limit_are_counted_and_explained():
    act(*(line for index in range(1005) for line in step("up 1", name=f"step {index}")))
    assert (len(rows()), rows()[None]["occurrences"], rows()[None]["bytes"]) == (1001, 5, None)
    assert "not followed" in refusal("--range", "step 1004", command="report")
    gate("--range", "step 0", "--max-copies", 1)


def test_a_range_that_was_lost_among_too_many_open_ones_does_not_pass():
    act(*step("up 1"), *["push never popped"] * 10_000, *step("up 5000"))
    assert "not followed throughout" in refusal("--range", "step", "--max-bytes", 1)


def test_an_unknown_range_or_too_long_a_warm_up_is_an_error():
    act(*step("up 1") * 2)
    assert "did you mean 'step'" in refusal("--range", "setp", "--max-copies", 9)
    assert "choose from 'step'" in refusal("--range", "iteration", command="report")
    assert "leaves nothing" in refusal("--range", "step", "--skip", 2, "--max-copies", 9)


def test_the_settings_give_each_range_its_own_budget():
    act(*step("up 900", name="load"), *step("up 10", "sync 2"), *step("sync 1") * 9)
    settings = "ranges:\n  load: {max-bytes: 900}\n  %s: {per: occurrence, skip: %d, max-syncs: 1}"
    Path("audit.yml").write_text(settings % ("step", 1))
    assert [check["value"] for check in gate()["checks"]] == [900, 1]
    Path("audit.yml").write_text(settings % ("step", 0))
    [failure] = checks(gate(status=OVER), "fail")
    assert (failure["value"], failure["function"]) == (2, "wait_for_device")
    Path("audit.yml").write_text(settings % ("stop", 0))
    assert "audit.yml: there is no range 'stop'" in refusal()


def test_a_range_has_exact_times_or_none():
    spool = Spool()
    process = spool.process()
    process.copy("h2d", 8, device_ns=500)
    for index in range(1, 11):
        process.range("push", index, "step", at=index * 1000)
        process.copy("h2d", 8, at=index * 1000 + 1, device_ns=index)
        process.range("end", index, at=index * 1000 + 100)
    spool.capture()
    for skip, length_ns, copy_ns in ((0, 1000, 55), (5, 500, 40), (6, None, None)):
        result = report("--range", "step", "--skip", skip)
        [row], [site] = result["ranges"], result["sites"]
        assert (row["occurrences"], site["count"]) == (10 - skip, 10 - skip)
        assert (row["length_ns"], row["copy_ns"], site["time_ns"]) == (
            length_ns,
            copy_ns,
            sum(range(skip + 1, 11)),
        )


def random_program(generator):
    """Its lines, and for each name the uploads of each occurrence, in the order of their ends."""
    lines, pushed, started, starts, ended = [], [], {}, 0, {"a": [], "b": []}

    def close(name, occurrence):
        if occurrence is not None:
            ended[name].append(occurrence)

    for position in range(10_000):
        closing = position >= 250
        if closing and not pushed and not started:
            return lines, ended
        verb = generator.choice(
            ["pop", "end"] + ["push", "start", "up", "up-elsewhere"] * (not closing)
        )
        name, size = generator.choice("ab"), generator.choice([8, 8, 100])
        if verb == "push" and len(pushed) < 4:
            pushed.append((name, None if any(name == outer for outer, _ in pushed) else []))
            lines.append(f"push {name}")
        elif verb == "start" and len(started) < 3:
            started[starts], starts = (name, []), starts + 1
            lines.append(f"start {name}")
        elif verb == "pop" and pushed:
            close(*pushed.pop())
            lines.append("pop")
        elif verb == "end" and started:
            index = generator.choice(list(started))
            close(*started.pop(index))
            lines.append(f"end {index}")
        elif verb.startswith("up"):
            covering = (pushed if verb == "up" else []) + list(reversed(started.values()))
            for occurrence in dict(reversed(covering)).values():
                occurrence.append(size)
            lines.append(f"{verb} {size}")
    raise AssertionError("the ranges were never closed")


@pytest.mark.parametrize("seed", range(5))
def test_random_ranges_agree_with_a_simple_model(seed):
    generator = random.Random(seed)
    lines, ended = random_program(generator)
    act(*lines)
    for name, occurrences in ended.items():
        skip = generator.randrange(len(occurrences))
        kept, scope = occurrences[skip:], ("--range", name, "--skip", skip)
        assert uploads(*scope) == (sum(map(len, kept)), sum(map(sum, kept)))
        assert most(*scope) == [max(map(sum, kept)), max(map(len, kept))]


def test_a_push_takes_in_what_a_frameworks_thread_does_for_it_but_not_a_users_own_thread():
    backward = [("/src/a.py", 9, "backward"), ("/site-packages/torch/autograd/f.py", 3, "apply")]
    loader = [("/src/a.py", 20, "load"), ("/usr/lib/python3.12/threading.py", 3, "_bootstrap")]
    spool = Spool(dry=True)
    process = spool.process()
    process.range("push", 1, "step")
    process.launch()
    process.copy("h2d", 100, thread=2, stack=backward)
    process.copy("h2d", 20, thread=3, stack=loader)
    process.range("end", 1)
    process.copy("h2d", 3, thread=2, stack=backward)
    spool.capture()
    assert uploads("--range", "step") == (1, 100)
