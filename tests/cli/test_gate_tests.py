"""A budget for each test, recorded through pytest on the fake driver."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support import AUDIT, FIXTURES, ROOT, audit, fake, report
from support.gating import OVER, USAGE, act, as_format, checks, gate, refusal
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
CONFTEST = """
import os, pytest, gpu

@pytest.fixture(scope="session")
def model():
    gpu.upload(gpu.block(8192), bytes(int(os.environ["MORE"])))
"""
MODEL = """
import pytest, gpu

@pytest.fixture(scope="module", params=[7])
def rows(request):
    return gpu.block(request.param)

def test_model(model): pass

@pytest.mark.parametrize("shape", [(2, 3)])
def test_rows(rows, shape):
    gpu.download(rows, shape[0] * shape[1])
"""


def record(*arguments, more="", suite=SUITE, file="test_a.py", **options):
    package = Path("site-packages")
    package.mkdir(exist_ok=True)
    shutil.copy(ROOT / "tests/programs/findings/framework.py", package / "gpu.py")
    Path(file).parent.mkdir(exist_ok=True)
    Path(file).write_text(suite)
    Path("child.py").write_text(CHILD)
    environment = {**fake.environment(), "PYTHONPATH": str(package.resolve()), "MORE": more}
    command = sys.executable, "-B", "-m", "pytest", "-q", *arguments
    output = Path("audit.db").resolve()
    audit("run", "-o", output, "--pytest", *command, env=environment, **options)


def failed_tests():
    return {each["test"] for each in checks(gate(*PER_TEST, status=OVER), "fail")}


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


@pytest.mark.parametrize(
    ("more", "name"), [("import", "outside::test_a.py"), ("child", "test_a.py::test_child")]
)
def test_an_import_is_charged_to_its_file_and_a_subprocess_to_its_test(stray_baseline, more, name):
    assert [site["count"] for site in stray_baseline[name]["sites"] if site["kind"] == "alloc"] == [
        1
    ]
    record(more=more, suite=STRAY)
    for options in (PER_TEST, ("--per", "test", "--max-bytes", 4095)):
        failures = checks(gate(*options, status=OVER), "fail")
        assert {(each["test"], "planted" in each["source"]) for each in failures} == {(name, True)}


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


@pytest.mark.parametrize(("git", "version"), [(True, 3), (False, 3), (False, 2)])
def test_a_test_keeps_its_budget_wherever_pytests_root_is(git, version):
    if git:
        Path(".git").mkdir()
    record(file="tests/test_a.py")
    gate(*PER_TEST, "--update")
    written = Path("b.json").read_text()
    if version < 3:
        as_format(version)
    record(file="tests/test_a.py", cwd="tests")
    assert {each["status"] for each in gate(*PER_TEST)["checks"]} == {"pass"}
    if git:
        gate(*PER_TEST, "--update")
        assert Path("b.json").read_text() == written
    Path("tests/pytest.ini").write_text("[pytest]")
    record("tests", file="tests/test_a.py", more="read")
    [name] = failed_tests()
    assert name.endswith("test_a.py::test_read[16]")


@pytest.mark.parametrize("version", [2, 3])
def test_a_run_of_which_the_baseline_knows_no_test_fails(baseline, version):
    if version < 3:
        as_format(version)
    record("test_b.py", file="test_b.py")
    assert len(failed_tests()) == 3


PARAMETERS = """
import os, random, pytest, gpu
SIZES = [int(each) for each in os.environ["MORE"].split()]

class Options:
    def __init__(self, size):
        self.size = size

@pytest.fixture(scope="module", params=SIZES)
def block(request):
    return gpu.block(request.param)

@pytest.fixture(scope="module")
def other(request):
    return gpu.block(request.param.size)

def test_fixture(block): pass

@pytest.mark.parametrize("other", map(Options, SIZES), indirect=True)
def test_indirect(other): pass

@pytest.mark.parametrize("shape", [(size, 1) for size in SIZES])
@pytest.mark.parametrize("options", map(Options, SIZES))
def test_objects(shape, options):
    gpu.block(shape[0] * options.size)

@pytest.mark.parametrize("size", SIZES * 2)
def test_repeats(size):
    gpu.block(size)

MAKERS = {8: lambda: len("8 bytes."), 64: lambda: int("64"), 512: lambda: pow(8, 3)}

@pytest.mark.parametrize("make", [MAKERS[size] for size in SIZES])
def test_lambdas(make):
    gpu.block(make())

@pytest.mark.parametrize("noise", [[random.random()]])
def test_unseeded(noise):
    gpu.block(8)
"""


def test_a_parameter_keeps_its_budget_when_others_go_or_move():
    record(suite=PARAMETERS, more="8 64 512")
    gate(*PER_TEST, "--update")
    for sizes in "64 512", "512 8":
        record(suite=PARAMETERS, more=sizes)
        assert {each["status"] for each in gate(*PER_TEST)["checks"]} == {"pass"}


@pytest.mark.parametrize("root", ["", ".::"])
def test_a_baseline_of_format_2_finds_its_fixtures_and_outlives_a_partial_update(root):
    """From version 9.1, pytest names the fixtures of its root folder with a dot."""
    old = (FIXTURES / "baseline-2-tests.json").read_text()
    Path("b.json").write_text(old.replace("fixture::model", f"fixture::{root}model"))
    Path("conftest.py").write_text(CONFTEST)
    record(suite=MODEL, more="100")
    assert {each["status"] for each in gate(*PER_TEST)["checks"]} == {"pass"}
    record(suite=MODEL, more="5000")
    assert failed_tests() == {"fixture::conftest.py::model"}
    record("-k", "model", suite=MODEL, more="100")
    gate(*PER_TEST, "--update")
    tests = json.loads(Path("b.json").read_text())["tests"]
    kept = {name for name, test in tests.items() if test.get("audit_baseline") == 2}
    assert kept == {"fixture::test_a.py::rows[0]", "test_a.py::test_rows[7-shape0]"}
    record(suite=MODEL, more="100")
    assert "launches" not in gate(*PER_TEST)["held"]
    gate(*PER_TEST, "--update")
    assert "launches" in gate(*PER_TEST)["held"]
    assert len(json.loads(Path("b.json").read_text())["tests"]) == len(tests)


# This is how pytest-rerunfailures runs a test again.
RERUNNER = """
import os
from _pytest.runner import runtestprotocol

def pytest_runtest_protocol(item, nextitem):
    for _ in range(3 if "again" in os.environ["MORE"] else 1):
        item._initrequest()
        runtestprotocol(item, nextitem=nextitem)
    return True
"""


def test_each_attempt_counts_alone():
    suite = "import gpu\nBLOCK = gpu.block(8)\ndef test_one(): gpu.download(BLOCK, 4)"
    Path("conftest.py").write_text(RERUNNER)
    record(suite=suite)
    gate(*PER_TEST, "--update")
    record(suite=suite, more="again")
    assert report()["totals"]["d2h"]["count"] == 3
    gate(*PER_TEST, "--max-copies", 1)
    record(suite=suite.replace("4)", "8)"), more="again")
    assert failed_tests() == {"test_a.py::test_one"}


STARTERS = """
import multiprocessing, os, subprocess, sys, pytest

def child():
    subprocess.run([sys.executable, "-B", "child.py"], check=True)

def work():
    import gpu
    gpu.launch()

@pytest.fixture(scope="session")
def server():
    child()

def test_one(server):
    for _ in range(1 + ("twice" in os.environ["MORE"])):
        child()

def test_two(server):
    child()

@pytest.mark.parametrize("name", "ab")
def test_served(name):
    process = multiprocessing.get_context("forkserver").Process(target=work)
    process.start()
    process.join()
"""


def test_a_subprocess_belongs_to_the_attempt_or_build_that_started_it():
    Path("conftest.py").write_text(RERUNNER)
    record(suite=STARTERS)
    gate(*PER_TEST, "--update")
    for arguments, more in (("-n", "2"), ""), (("-k", "two"), "again"), (("-k", "[b]"), ""):
        record(*arguments, suite=STARTERS, more=more)
        gate(*PER_TEST)
    record("-k", "one", suite=STARTERS, more="twice")
    assert failed_tests() == {"test_a.py::test_one"}


def test_a_subprocess_adds_to_its_tests_own_work():
    command = [sys.executable, "-c", "import gpu; gpu.launch()"]
    suite = STARTERS + f"def test_both(): work(); subprocess.run({command})"
    record("-k", "both", suite=suite)
    gate("--per", "test", "--max-launches", 2)
    gate("--per", "test", "--max-launches", 1, status=OVER)


def test_a_baseline_of_format_2_still_has_a_subprocess_under_its_file(stray_baseline):
    file = json.loads(Path("b.json").read_text())
    file["tests"]["outside::child.py"] = file["tests"]["test_a.py::test_child"]
    file["tests"]["test_a.py::test_child"] = {"sites": []}
    Path("b.json").write_text(json.dumps(file))
    as_format(2)
    assert "subprocesses" not in gate(*PER_TEST)["held"]
    record(more="child", suite=STRAY)
    assert failed_tests() == {"outside::child.py"}


def test_a_fixture_that_is_built_more_often_fails_and_one_built_less_passes():
    def run(scope, *arguments):
        Path("conftest.py").write_text(CONFTEST.replace("session", scope))
        record(*arguments, suite="def test_x(model): pass", more="8")

    for name in "bc":
        Path(f"test_{name}.py").write_text("def test_x(model): pass")
    run("session")
    gate(*PER_TEST, "--update")
    once = Path("b.json").read_text()
    run("module")
    assert failed_tests() == {f"fixture::conftest.py::model for module test_{x}.py" for x in "bc"}
    gate(*PER_TEST, "--update")
    run("module", "test_c.py")
    gate(*PER_TEST, "--update")
    for scope, *arguments in ["module", "-n", "2"], ["module"], ["session"]:
        run(scope, *arguments)
        gate(*PER_TEST)
    gate(*PER_TEST, "--update")
    assert Path("b.json").read_text() == once


ALIKE = """
import os, pytest, gpu
SIZES = [int(each) for each in os.environ["MORE"].split()]

@pytest.mark.parametrize("size", SIZES, ids=lambda size: "big")
def test_one_id(size):
    gpu.block(size)

@pytest.mark.parametrize("make", [lambda size=size: size for size in SIZES])
def test_bound(make):
    gpu.block(make())

@pytest.mark.parametrize("rank", [0, 1], ids="rank{}".format)
def test_ranks(rank): pass

@pytest.mark.parametrize("make", [lambda x: x + x, lambda x: x * x])
def test_operators(make):
    gpu.block(max(make(9), 1))
"""


def test_parameters_that_read_alike_have_their_own_allowances():
    record(suite=ALIKE, more="8 64")
    gate(*PER_TEST, "--update")
    tests = json.loads(Path("b.json").read_text())["tests"]
    assert len(tests) == 8 and "test_a.py::test_ranks[rank1]" in tests
    record(suite=ALIKE, more="64 8")
    assert {each["status"] for each in gate(*PER_TEST)["checks"]} == {"pass"}
    record(suite=ALIKE.replace("(9), 1", "(9), 81"), more="8 64")
    [name] = failed_tests()
    assert "test_operators" in name


SECRETS = """
import os, pytest, gpu
SECRET = os.environ["MORE"]

@pytest.fixture(scope="module", params=[SECRET])
def password(request):
    gpu.block(4)

@pytest.mark.parametrize("url", [f"db://me:{SECRET}@h", f"db://me:{SECRET}x@h"])
def test_url(url, password):
    gpu.block(len(url))

@pytest.mark.parametrize("api_key", [SECRET])
@pytest.mark.parametrize("options", [{"password": SECRET}])
@pytest.mark.parametrize("key", "weight bias".split())
def test_named(api_key, options, key):
    gpu.block(8)
"""


def test_a_secret_is_in_no_name_and_may_change():
    written = []
    for secret in "HUSH1", "HUSH2":
        record(suite=SECRETS, more=secret)
        gate(*PER_TEST, "--update")
        written.append(Path("b.json").read_text())
    assert written[0] == written[1] and "HUSH" not in written[0] and "weight" in written[0]
    assert len(json.loads(written[0])["tests"]) == 5
    for form in "text", "markdown", "json", "github", "junit":
        result = audit("gate", *PER_TEST, "--max-allocations=0", "-f", form, status=OVER)
        assert "test_url" in result.stdout.replace("\\", "") and "HUSH" not in result.stdout


@pytest.mark.parametrize("secret", ["HUSH\\and-more", "HUSH-caf\xe9-more", "HUSH-and-more\n"])
def test_a_secret_of_the_environment_is_hidden_however_pytest_escapes_it(secret, monkeypatch):
    monkeypatch.setenv("DB_PASS", secret)
    suite = """
import os, pytest, gpu
VALUE = os.environ["DB_PASS"]
@pytest.mark.parametrize("value", [VALUE, VALUE.strip(), VALUE.encode()])
def test_connect(value): gpu.block(8)
"""
    record(suite=suite)
    gate(*PER_TEST, "--update")
    assert len(json.loads(Path("b.json").read_text())["tests"]) == 3
    assert "HUSH" not in Path("b.json").read_text() + audit("report", "-f", "json").stdout


def test_a_path_is_known_by_its_file_when_another_is_removed():
    suite = """
import os, pathlib, pytest, gpu
@pytest.mark.parametrize("path", [pathlib.Path(n).resolve() for n in os.environ["MORE"].split()])
def test_read(path): gpu.block(int(path.name))
"""
    record(suite=suite, more="8 64")
    gate(*PER_TEST, "--update")
    record(suite=suite, more="64")
    gate(*PER_TEST)


def test_a_failure_shows_no_other_tests_callers():
    suite = "import gpu\ndef make(): gpu.block(8)\ndef test_a(): make()\ndef test_b(): pass\n"
    record(suite=suite)
    gate(*PER_TEST, "--update")
    record(suite=suite.replace("pass", "\n    make()\n    make()"))
    text = audit("gate", *PER_TEST, status=OVER).stdout
    assert "test_b (" in text and "test_a (" not in text


def test_updates_at_the_same_time_keep_each_others_tests():
    for number in range(6):
        spool = Spool(dry=True)
        spool.process().launch()
        Path(spool.write(f"{number}.spool"), "a.tests").write_text(f"t.py::test_{number}")
        audit("import", f"{number}.spool", "-o", f"{number}.db")
    abandoned = Path("b.json.updating")
    abandoned.touch()
    os.utime(abandoned, (0, 0))
    gate("0.db", *PER_TEST, "--update")
    runs = [
        subprocess.Popen([AUDIT, "gate", f"{n}.db", *PER_TEST, "--update"]) for n in range(1, 6)
    ]
    assert [run.wait() for run in runs] == [0] * 5
    assert Path("b.json").read_text().count("t.py::test_") == 6 and not abandoned.exists()


FIRST_USE = """
import functools, os, pytest, gpu
set_up = functools.cache(lambda: gpu.make_streams(30))

@pytest.mark.parametrize("name", "abc")
def test_uses(name):
    set_up()
    gpu.wait()
    gpu.make_streams(30 * (name in os.environ["MORE"]))
"""


def test_a_frameworks_set_up_may_fall_to_any_test_but_may_not_recur():
    record(suite=FIRST_USE)
    gate(*PER_TEST, "--update")
    for arguments in ("test_a.py::test_uses[c]",), ("-n", "2"):
        record(*arguments, suite=FIRST_USE)
        gate(*PER_TEST)
    record(suite=FIRST_USE, more="b")
    assert failed_tests() == {"test_a.py::test_uses[b]"}


POOL = """
import os, pytest, torch.pool as gpu
pool = []

def fill():
    pool.extend(gpu.block(4096) for _ in range(20 - len(pool)))

def test_fills():
    fill()

def test_empties():
    for _ in range(int(os.environ["MORE"])):
        fill()
        while pool:
            gpu.release(pool.pop())
"""


def test_a_test_may_fill_a_pool_when_it_runs_alone_but_not_again_and_again():
    Path("site-packages/torch").mkdir(parents=True)
    Path("site-packages/torch/__init__.py").touch()
    shutil.copy(ROOT / "tests/programs/findings/framework.py", "site-packages/torch/pool.py")
    record(suite=POOL, more="1")
    gate(*PER_TEST, "--update")
    for arguments in (), ("test_a.py::test_empties",):
        record(*arguments, suite=POOL, more="1")
        gate(*PER_TEST)
    record(suite=POOL, more="3")
    assert [each["name"] for each in checks(gate(*PER_TEST, status=OVER), "fail")] == [
        "pool-growth"
    ]


@pytest.mark.parametrize("style", [(), ("--diff3", "--marker-size=12")])
def test_update_keeps_the_tests_of_both_sides_of_a_conflict(baseline, style):
    shutil.copy("b.json", "base.json")
    for size in 20, 24:
        shutil.copy("base.json", "b.json")
        record("-k", "read", suite=SUITE.replace("[8, 16, 32]", f"[{size}, 8]"))
        gate(*PER_TEST, "--update")
        shutil.copy("b.json", f"{size}.json")
    merge = subprocess.run(["git", "merge-file", *style, "b.json", "base.json", "20.json"])
    assert merge.returncode > 0 and "merge conflict" in refusal(*PER_TEST)
    record("test_a.py::test_read[8]")
    gate(*PER_TEST, "--update")
    sides = [json.loads(Path(f"{size}.json").read_text())["tests"] for size in (20, 24)]
    assert json.loads(Path("b.json").read_text())["tests"] == {**sides[0], **sides[1]}


def test_update_leaves_a_damaged_baseline_of_tests_alone(baseline):
    damaged = Path("b.json").read_text()[:-9]
    Path("b.json").write_text(damaged)
    assert "would be lost" in refusal(*PER_TEST, "--update")
    assert Path("b.json").read_text() == damaged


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
