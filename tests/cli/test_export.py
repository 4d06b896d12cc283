"""Perfetto traces and folded stacks."""

import json
from pathlib import Path

import pytest
from support import audit
from support.spool import Spool

STEP = [("/src/a.py", 7, "step"), ("/src/a.py", 20, "main")]
ODD_NAME = 'k"\\;\n<b>'


def program(**manifest):
    spool = Spool(**manifest)
    process = spool.process()
    process.device()
    process.range("push", 1, "loop", at=500)
    process.range("start", 2, ODD_NAME, at=600)
    for at in (1000, 11_000):
        process.copy("h2d", 4096, at=at, host_ns=900, device_at=at + 101, device_ns=700, stack=STEP)
        process.launch(ODD_NAME, at=at + 1000, host_ns=50, device_at=at + 1200, device_ns=3000)
    process.launch("refused", at=19_000, error="cudaErrorInvalidConfiguration")
    process.range("end", 1, at=20_000)
    process.range("end", 2, at=21_000)
    return spool


def trace(*captures):
    return json.loads(audit("export", "--format", "perfetto", *captures).stdout)["traceEvents"]


def slices(events, category):
    return [each for each in events if each.get("cat") == category]


def test_controls_are_escaped_and_parse_to_what_they_were():
    name = "é\x7f\x9b\u202e\u2028→\U0001f600"
    spool = Spool()
    process = spool.process()
    process.range("push", 1, name, at=500)
    process.copy("h2d", 4096, at=1000, stack=[("/src/a.py", 7, name)])
    process.range("end", 1, at=20_000)
    capture = spool.capture()
    for command in [["export", "--format", "perfetto"], ["report", "--format", "json"]]:
        assert '"é\\u007f\\u009b\\u202e\\u2028→\U0001f600"' in audit(*command, capture).stdout
    assert [each["name"] for each in slices(trace(capture), "nvtx")] == [name]


def test_each_call_is_linked_to_its_own_copy_or_kernel():
    events = trace(program().capture())
    calls = {each["bind_id"]: each for each in slices(events, "call") if each.get("flow_out")}
    links = [
        (calls[work["bind_id"]]["ts"], work["name"], work["ts"], work["dur"])
        for work in slices(events, "device")
        if work["flow_in"]
    ]
    kernel = ODD_NAME.replace("\n", "\\x0a")
    assert links == [
        (1, "H→D", 1.101, 0.7),
        (2, kernel, 2.2, 3),
        (11, "H→D", 11.101, 0.7),
        (12, kernel, 12.2, 3),
    ]
    upload, *_, refused = slices(events, "call")
    assert (upload["args"]["site"], upload["args"]["bytes"]) == ("a.py:7", 4096)
    assert refused["args"]["error"] == "cudaErrorInvalidConfiguration"
    assert "bind_id" not in refused


def test_a_pushed_range_is_on_its_thread_and_a_started_one_need_not_nest():
    events = trace(program().capture())
    ranges = {each["ph"]: each for each in slices(events, "nvtx")}
    assert (ranges["X"]["name"], ranges["X"]["ts"], ranges["X"]["dur"]) == ("loop", 0.5, 19.5)
    assert ranges["X"]["tid"] == slices(events, "call")[0]["tid"]
    assert (ranges["b"]["name"], ranges["b"]["ts"], ranges["e"]["ts"]) == (ODD_NAME, 0.6, 21)


def test_work_that_overlaps_in_one_stream_gets_another_track():
    spool = Spool()
    process = spool.process()
    for at in (0, 500, 2000):
        process.launch(at=at, device_ns=1000)
    first, second, third = (each["tid"] for each in slices(trace(spool.capture()), "device"))
    assert first == third != second


def test_processes_with_one_pid_on_two_hosts_stay_apart():
    events = trace(program().capture("a.db"), program().capture("b.db"))
    assert len({(each["pid"], each["tid"]) for each in slices(events, "call")}) == 2
    assert len({each["bind_id"] for each in slices(events, "device")}) == 8


@pytest.mark.parametrize(
    ("weight", "upload", "kernel"), [("bytes", 8192, None), ("time", 1400, 6000), ("count", 2, 2)]
)
def test_folded_stacks_are_exact_past_the_cap_on_events(weight, upload, kernel):
    program(max_events=1).capture()
    lines = audit("export", "--format", "folded", "--weight", weight).stdout.splitlines()
    expected = [f"main (a.py:20);step (a.py:7);H→D h2d {upload}"]
    expected += [f'main (main.py:1);k"\\:\\x0a<b> {kernel}'] if kernel else []
    assert sorted(lines) == sorted(expected)


def test_a_trace_that_lacks_events_says_so():
    program(max_events=1).capture()
    assert "incomplete" in audit("export", "--format", "perfetto", "-o", "trace.json").stderr
    assert json.loads(Path("trace.json").read_text())["traceEvents"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "--format perfetto"),
        (["--format", "perfeto"], "perfetto"),
        (["--format", "perfetto", "--weight", "time"], "--format folded"),
        (["--format", "folded", "missing.db"], "missing.db"),
    ],
)
def test_wrong_usage_names_the_next_step_and_writes_nothing(arguments, words):
    assert words in audit("export", "-o", "out", *arguments, status=2).stderr
    assert not Path("out").exists()
