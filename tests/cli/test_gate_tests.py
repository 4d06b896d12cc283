"""A budget for each test, recorded through pytest on the fake driver."""

import json
import shutil
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support import ROOT, audit, fake
from support.gating import OVER, USAGE, act, as_format, checks, gate
from support.spool import Spool

PER_TEST = ("--baseline", "b.json", "--per", "test")
SUITE = """
import os, pytest
MORE = os.environ.get("MORE", "")

@pytest.fixture(scope="session")
def block():
    import gpu
    address = gpu.block(4096)
    gpu.upload(address, bytes(4096))
    yield address
    gpu.download(address, 4096)

def test_quiet():
    if "quiet" in MORE:
        import gpu
        gpu.wait()  # planted

@pytest.mark.parametrize("size", [8, 16, 32][: 3 if "new" in MORE else 2])
def test_read(block, size):
    import gpu
    gpu.download(block, size)
    if "read" in MORE and size == 16:
        gpu.download(block, 4)  # planted
"""
STRAY = """
import os, subprocess, sys, gpu, pytest
MORE = os.environ.get("MORE", "")
BLOCK = gpu.block(4096)
if "import" in MORE:
    gpu.upload(BLOCK, bytes(4096))  # planted

def test_child():
    subprocess.run([sys.executable, "-B", "child.py"], check=True)

def test_skips():
    gpu.download(BLOCK, 32 if "large" in MORE else 16)
    if "skip" in MORE:
        pytest.skip()

@pytest.mark.xdist_group("together")
@pytest.mark.parametrize("text", ["short", "a" * 70_000], ids=str)
def test_named(text):
    gpu.download(BLOCK, 8)
    if "named" in MORE:
        gpu.wait()  # planted
"""
CHILD = """
import os, gpu
block = gpu.block(4096)
if "child" in os.environ["MORE"]:
    gpu.download(block, 4096)  # planted
"""


def record(*arguments, more="", suite=SUITE):
    package = Path("site-packages")
    package.mkdir(exist_ok=True)
    shutil.copy(ROOT / "tests/programs/findings/framework.py", package / "gpu.py")
    Path("test_a.py").write_text(suite)
    Path("child.py").write_text(CHILD)
    environment = {**fake.environment(), "PYTHONPATH": str(package.resolve()), "MORE": more}
    audit(
        "run", "--pytest", sys.executable, "-B", "-m", "pytest", "-q", *arguments, env=environment
    )


def copied(test):
    return sum(site["bytes"] for site in test["sites"] if site["kind"] in ("h2d", "d2h"))


@pytest.fixture
def baseline():
    record()
    gate(*PER_TEST, "--update")
    return json.loads(Path("b.json").read_text())["tests"]


def test_a_shared_fixture_has_its_own_budget_so_any_choice_of_tests_passes(baseline):
    assert {name: copied(test) for name, test in baseline.items()} == {
        "fixture::test_a.py::block": 2 * 4096,
        "test_a.py::test_quiet": 0,
        "test_a.py::test_read[16]": 16,
        "test_a.py::test_read[8]": 8,
    }
    record("-k", "16")
    assert len(checks(gate(*PER_TEST), "pass")) == 2
    gate(*PER_TEST, "--update")
    assert json.loads(Path("b.json").read_text())["tests"] == baseline


def test_tests_spread_over_workers_pass(baseline):
    record("-n", "2")
    assert len(checks(gate(*PER_TEST), "pass")) == len(baseline)


@pytest.mark.parametrize(("more", "test"), [("quiet", "test_quiet"), ("read", "test_read[16]")])
def test_a_failure_names_the_test_and_the_line(baseline, more, test):
    record(more=more)
    failures = checks(gate(*PER_TEST, status=OVER), "fail")
    assert {(each["test"], "planted" in each["source"]) for each in failures} == {
        (f"test_a.py::{test}", True)
    }
    cases = ElementTree.fromstring(audit("gate", *PER_TEST, "-f", "junit", status=OVER).stdout)
    outcomes = [(case.get("name"), len(case)) for case in cases.iter("testcase")]
    assert sorted(outcomes) == [(name, name.endswith(test)) for name in baseline]


def test_a_new_test_fails_if_it_uses_cuda_and_is_held_to_the_limits(baseline):
    record(more="new", suite=SUITE + "def test_idle(): pass")
    result = gate(*PER_TEST, status=OVER)
    assert [each["test"] for each in checks(result, "new")] == ["test_a.py::test_idle"]
    [failure] = checks(result, "fail")
    assert failure["test"] == "test_a.py::test_read[32]" and "download" in failure["source"]
    as_format(2)
    assert len(checks(gate(*PER_TEST), "new")) == 2
    failures = checks(gate(*PER_TEST, "--max-d2h-bytes", 16, status=OVER), "fail")
    assert "test_a.py::test_read[32]" in {each["test"] for each in failures}


@pytest.fixture
def stray_baseline():
    record(suite=STRAY)
    gate(*PER_TEST, "--update")
    return json.loads(Path("b.json").read_text())["tests"]


@pytest.mark.parametrize(("more", "file"), [("import", "test_a.py"), ("child", "child.py")])
def test_calls_outside_every_test_are_charged_to_their_file(stray_baseline, more, file):
    assert [
        site["count"]
        for site in stray_baseline[f"outside::{file}"]["sites"]
        if site["kind"] == "alloc"
    ] == [1]
    record(more=more, suite=STRAY)
    for options in (PER_TEST, ("--per", "test", "--max-bytes", 4095)):
        failures = checks(gate(*options, status=OVER), "fail")
        assert {(each["test"], "planted" in each["source"]) for each in failures} == {
            (f"outside::{file}", True)
        }


def test_a_file_that_had_no_calls_outside_the_tests_is_allowed_none(baseline):
    record(suite=SUITE + "import gpu; gpu.wait()")
    [failure] = checks(gate(*PER_TEST, status=OVER), "fail")
    assert (failure["test"], failure["kind"]) == ("outside::test_a.py", "sync")


def test_skipping_or_leaving_out_tests_passes_and_keeps_every_allowance(stray_baseline):
    record("-k", "skips", more="skip", suite=STRAY)
    skipped = "skipped::test_a.py::test_skips"
    gate(*PER_TEST)
    record("-k", "skips", more="skip large", suite=STRAY)
    assert [each["test"] for each in checks(gate(*PER_TEST, status=OVER), "fail")] == [skipped]
    gate(*PER_TEST, "--update")
    tests = json.loads(Path("b.json").read_text())["tests"]
    assert copied(tests.pop(skipped)) == 32
    assert tests == stray_baseline


@pytest.mark.parametrize("arguments", [(), ("-n", "2", "--dist", "loadgroup")])
def test_a_long_name_or_a_group_does_not_part_a_test_from_its_budget(stray_baseline, arguments):
    record(*arguments, more="named", suite=STRAY)
    failed = {each["test"] for each in checks(gate(*PER_TEST, status=OVER), "fail")}
    assert len(failed) == 2 and failed == {name for name in stray_baseline if "named" in name}


def test_a_capture_with_no_tests_is_refused():
    act("up 8")
    assert "--pytest" in audit("gate", *PER_TEST, "--update", status=USAGE).stderr


def test_twenty_thousand_tests_each_have_a_budget():
    def capture(grown):
        spool = Spool(dry=True)
        process = spool.process()
        names = [f"t.py::test_{number}" for number in range(20_000)]
        for number, name in enumerate(names, 1):
            process.range("start", number, name)
            process.copy("d2h", 8 + (number == grown), stack=[("t.py", number, name[6:])])
            process.range("end", number)
        spool.write()
        Path("test.spool/a.tests").write_text("\n".join(names))
        audit("import", "test.spool", "-o", "audit.db")

    capture(None)
    gate(*PER_TEST, "--update")
    capture(19_000)
    assert [each["test"] for each in checks(gate(*PER_TEST, status=OVER), "fail")] == [
        "t.py::test_18999"
    ]
