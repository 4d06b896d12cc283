"""Marks a range for each test and each shared fixture. `audit run --pytest` loads this plugin."""

import ctypes
import os
from collections.abc import Callable, Generator
from typing import Any, TextIO, TypeVar, cast

import pytest

Wrapper = Generator[None, Any, None]
Hook = TypeVar("Hook", bound="Callable[..., Wrapper]")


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
        self.range = self.begin(self.names[-1].encode(errors="replace")) if self.names else 0

    def enter(self, name: str) -> None:
        self.names.append(name.replace("\n", " "))
        self.reopen()

    def leave(self, name: str) -> None:
        if self.names[-1:] == [name.replace("\n", " ")]:
            self.names.pop()
            self.reopen()

    def list_as_run(self, name: str) -> None:
        """A test with no CUDA call leaves no range, and yet its budget is to stay at nothing."""
        if self.listing is None:
            path = os.path.join(os.environ["AUDIT_SPOOL"], f"{os.urandom(8).hex()}.tests")
            self.listing = open(path, "w", buffering=1, encoding="utf-8", errors="replace")
        self.listing.write(name.replace("\n", " ") + "\n")

    @around
    def pytest_runtest_protocol(self, item: Any) -> Wrapper:
        self.enter(item.nodeid)
        yield
        self.leave(item.nodeid)

    @around
    def pytest_runtest_makereport(self, item: Any) -> Wrapper:
        report = (yield).get_result()
        if report.when == "call" and (not report.skipped or hasattr(report, "wasxfail")):
            self.list_as_run(item.nodeid)

    @around
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Wrapper:
        if fixturedef.scope == "function":
            yield
            return
        name = f"fixture::{fixturedef.baseid}::{fixturedef.argname}".replace("::::", "::")
        if hasattr(request, "param"):
            name += f"[{request.param_index}]"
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
