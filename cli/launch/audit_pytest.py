"""Marks a range for each test and each shared fixture. `audit run --pytest` loads this plugin."""

import collections
import ctypes
import enum
import functools
import hashlib
import inspect
import os
import re
from collections.abc import Callable, Generator
from typing import Any, TypeVar, cast

import pytest

Wrapper = Generator[None, Any, None]
Hook = TypeVar("Hook", bound="Callable[..., Wrapper]")

LONGEST_NAME = 1000  # The recorder cuts a much longer one, which would then match no test.
DEEPEST_PARAMETER = 4
PLAIN = (str, bytes, int, float, complex, type(None))


def tidy(name: str) -> str:
    """Returns a name that reads the same as a range and as a line of the listing."""
    data = re.sub("[\n\t\0]", " ", name).encode(errors="replace")
    if len(data) > LONGEST_NAME:
        data = data[: LONGEST_NAME // 2] + b"..." + hashlib.sha256(data).hexdigest()[:16].encode()
    return data.decode(errors="ignore")


@functools.lru_cache(maxsize=None)  # noqa: UP033 (functools.cache needs Python 3.9)
def place_of(file: str, root: str) -> str:
    """Names a file from the top of its git checkout, or else from pytest's root folder."""
    folder = file = os.path.realpath(file)
    while folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
        if os.path.exists(os.path.join(folder, ".git")):
            return os.path.relpath(file, folder)
    return os.path.relpath(file, os.path.realpath(root))


def describe(value: Any, depth: int = DEEPEST_PARAMETER) -> str:
    """Calls no unknown repr: it may hold an address, or read a tensor back from the device."""
    kind = type(value).__name__
    if isinstance(value, (*PLAIN, enum.Enum, range, slice)) or kind in ("dtype", "device"):
        return repr(value)
    if isinstance(value, type) or inspect.isroutine(value):
        names_used = getattr(getattr(value, "__code__", None), "co_names", ())
        name = getattr(value, "__qualname__", kind)
        return f"{name} {names_used}" if name.endswith("<lambda>") else str(name)
    if hasattr(type(value), "shape") and hasattr(type(value), "dtype"):
        return f"{kind} {value.shape} {value.dtype}"
    if depth == 0:
        return kind
    if isinstance(value, (list, tuple)):
        return f"{kind} {[describe(each, depth - 1) for each in value[:100]]} {len(value)}"
    if isinstance(value, (set, frozenset)):
        return f"{kind} {sorted(describe(each, depth - 1) for each in value)}"
    members = value if isinstance(value, dict) else getattr(value, "__dict__", {})
    return f"{kind} {sorted(describe(each, depth) for each in members.items())}"


def digest(value: Any) -> str:
    try:
        text = describe(value)
    except Exception:  # A parameter's own code must not break the run.
        text = type(value).__name__
    return "#" + hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]


def steady_parameters(callspec: Any) -> str:
    """Replaces the numbers that pytest gives to an object, or to a repeat, by its position."""
    text: str = callspec.id
    for name, value in callspec.params.items():
        if inspect.isroutine(value) or isinstance(value, type):
            label = getattr(value, "__name__", name)
            pattern, steady = re.escape(label), label + digest(value)
        elif not isinstance(value, PLAIN):
            pattern, steady = re.escape(name), name + digest(value)
        elif f"-{value!s}-" not in f"-{text}-":
            pattern, steady = re.escape(str(value)), str(value)
        else:
            continue
        text = re.sub(rf"(?<![^-]){pattern}_?\d[\d_]*(?![^-])", steady.replace("\\", r"\\"), text)
    return text


def id_of(item: Any) -> str:
    """Leaves out the group that xdist appends under --dist loadgroup."""
    name: str = item.nodeid
    if getattr(item.config.option, "loadgroup", False) and item.get_closest_marker("xdist_group"):
        name = name.rpartition("@")[0] or name
    return name


def name_of(item: Any) -> str:
    _, colons, rest = id_of(item).partition("::")
    callspec = getattr(item, "callspec", None)
    if callspec is not None and rest.endswith(f"[{callspec.id}]"):
        rest = f"{rest[: -len(callspec.id) - 2]}[{steady_parameters(callspec)}]"
    file = getattr(item, "path", None) or item.fspath
    return place_of(str(file), root_of(item.config)) + colons + rest


def root_of(config: Any) -> str:
    return str(getattr(config, "rootpath", None) or config.rootdir)


def fixture_id(fixturedef: Any, request: Any) -> str:
    name = f"fixture::{fixturedef.baseid}::{fixturedef.argname}".replace("::::", "::")
    return name + (f"[{request.param_index}]" if hasattr(request, "param") else "")


def fixture_name(fixturedef: Any, request: Any) -> str:
    root = root_of(request.config)
    module, colons, classes = fixturedef.baseid.partition("::")
    function = inspect.unwrap(fixturedef.func)
    file = getattr(getattr(function, "__code__", None), "co_filename", "")
    if module.endswith(".py"):
        place = place_of(os.path.join(root, module), root) + colons + classes
    elif not os.path.isfile(file) or re.search("/(site|dist)-packages/", file):
        place = getattr(function, "__module__", "")
    else:
        place = place_of(file, root)
    # pytest ends the names of its own fixtures with the module's, which may depend on the root.
    own_name = re.sub(r"^(_(xunit|unittest)_\w+?_fixture)_.*", r"\1", fixturedef.argname)
    name = f"fixture::{place}::{own_name}"
    if not hasattr(request, "param"):
        return name
    value = request.param
    is_short = isinstance(value, PLAIN) and re.fullmatch(r"[\w.+-]{1,16}", str(value))
    return f"{name}({value if is_short else digest(value)})"


def around(hook: Hook) -> Hook:
    return cast(Hook, pytest.hookimpl(hookwrapper=True)(hook))


class Marker:
    """Keeps one range open at a time, so that a shared fixture's calls are not a test's too."""

    def __init__(self) -> None:
        process = ctypes.CDLL(None)
        self.begin, self.end = process.audit_range_begin, process.audit_range_end
        self.begin.restype, self.begin.argtypes = ctypes.c_uint64, [ctypes.c_char_p]
        self.end.restype, self.end.argtypes = None, [ctypes.c_uint64]
        self.names: list[str] = []
        self.range = 0
        self.attempts: collections.Counter[str] = collections.Counter()
        self.test = self.attempt = ""
        # The file's name tells the gate that this process runs tests, and was not started by one.
        name = f"{os.getpid()}-{os.urandom(8).hex()}.tests"
        path = os.path.join(os.environ["AUDIT_SPOOL"], name)
        self.listing = open(path, "w", buffering=1, encoding="utf-8")

    def reopen(self) -> None:
        if self.range:
            self.end(self.range)
        self.range = self.begin(self.names[-1].encode()) if self.names else 0

    def enter(self, name: str) -> None:
        self.names.append(name)
        self.reopen()

    def leave(self, name: str) -> None:
        if self.names[-1:] == [name]:
            self.names.pop()
            self.reopen()

    def list_as_run(self, *names: str) -> None:
        """A test with no CUDA call leaves no range, and yet its budget is to stay at nothing."""
        self.listing.write("\t".join(names) + "\n")

    @around
    def pytest_runtest_protocol(self, item: Any) -> Wrapper:
        # The name is taken before any fixture or attempt can change a parameter.
        self.test = name_of(item)
        yield
        self.leave(self.attempt)

    @around
    def pytest_runtest_setup(self) -> Wrapper:
        """A plugin that reruns a test sets it up again, and each attempt has its own range."""
        self.leave(self.attempt)
        self.attempts[self.test] += 1
        number = self.attempts[self.test]
        self.attempt = tidy(self.test if number == 1 else f"{self.test} (attempt {number})")
        self.enter(self.attempt)
        yield

    @around
    def pytest_runtest_makereport(self, item: Any) -> Wrapper:
        report = (yield).get_result()
        if report.when == "call" and (not report.skipped or hasattr(report, "wasxfail")):
            prefix = ""
        elif report.when != "teardown" and not report.passed:
            prefix = "skipped::"
        else:
            return
        self.list_as_run(prefix + tidy(self.test), self.attempt, prefix + tidy(id_of(item)))

    @around
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Wrapper:
        if fixturedef.scope == "function":
            yield
            return
        name = tidy(fixture_name(fixturedef, request))
        self.list_as_run(name, name, tidy(fixture_id(fixturedef, request)))
        # Finalizers run in reverse order, so these two enclose the fixture's own.
        fixturedef.addfinalizer(lambda: self.leave(name))
        self.enter(name)
        yield
        self.leave(name)
        fixturedef.addfinalizer(lambda: self.enter(name))

    def pytest_unconfigure(self) -> None:
        self.listing.close()


def pytest_configure(config: Any) -> None:
    if "AUDIT_SPOOL" in os.environ and hasattr(ctypes.CDLL(None), "audit_range_begin"):
        config.pluginmanager.register(Marker())
