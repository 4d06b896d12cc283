"""Marks a range for each test and each shared fixture. `audit run --pytest` loads this plugin."""

import ctypes
import hashlib
import os
from collections.abc import Callable, Generator
from typing import Any, TextIO, TypeVar, cast

import pytest

Wrapper = Generator[None, Any, None]
Hook = TypeVar("Hook", bound="Callable[..., Wrapper]")

LONGEST_NAME = 1000  # The recorder cuts a much longer one, which would then match no test.


def tidy(name: str) -> str:
    """Returns a name that reads the same as a range and as a line of the listing."""
    data = name.replace("\n", " ").replace("\0", " ").encode(errors="replace")
    if len(data) > LONGEST_NAME:
        data = data[: LONGEST_NAME // 2] + b"..." + hashlib.sha256(data).hexdigest()[:16].encode()
    return data.decode(errors="ignore")


def name_of(item: Any) -> str:
    """Leaves out the group that xdist appends under --dist loadgroup."""
    name: str = item.nodeid
    if getattr(item.config.option, "loadgroup", False) and item.get_closest_marker("xdist_group"):
        name = name.rpartition("@")[0] or name
    return tidy(name)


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
        self.listing: TextIO | None = None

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

    def list_as_run(self, name: str) -> None:
        """A test with no CUDA call leaves no range, and yet its budget is to stay at nothing."""
        if self.listing is None:
            path = os.path.join(os.environ["AUDIT_SPOOL"], f"{os.urandom(8).hex()}.tests")
            self.listing = open(path, "w", buffering=1, encoding="utf-8")
        self.listing.write(name + "\n")

    @around
    def pytest_runtest_protocol(self, item: Any) -> Wrapper:
        self.enter(name_of(item))
        yield
        self.leave(name_of(item))

    @around
    def pytest_runtest_makereport(self, item: Any) -> Wrapper:
        report = (yield).get_result()
        if report.when == "call" and (not report.skipped or hasattr(report, "wasxfail")):
            self.list_as_run(name_of(item))
        elif report.when != "teardown" and not report.passed:
            self.list_as_run(f"skipped::{name_of(item)}")

    @around
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Wrapper:
        if fixturedef.scope == "function":
            yield
            return
        name = f"fixture::{fixturedef.baseid}::{fixturedef.argname}".replace("::::", "::")
        if hasattr(request, "param"):
            name += f"[{request.param_index}]"
        name = tidy(name)
        self.list_as_run(name)
        # Finalizers run in reverse order, so these two enclose the fixture's own.
        fixturedef.addfinalizer(lambda: self.leave(name))
        self.enter(name)
        yield
        self.leave(name)
        fixturedef.addfinalizer(lambda: self.enter(name))

    def pytest_unconfigure(self) -> None:
        if self.listing is not None:
            self.listing.close()


def pytest_configure(config: Any) -> None:
    if "AUDIT_SPOOL" in os.environ and hasattr(ctypes.CDLL(None), "audit_range_begin"):
        config.pluginmanager.register(Marker())
