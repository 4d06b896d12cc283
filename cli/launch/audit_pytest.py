"""Marks a range for each test and each shared fixture. `audit run --pytest` loads this plugin."""

import collections
import ctypes
import dis
import enum
import functools
import hashlib
import inspect
import itertools
import linecache
import multiprocessing.forkserver
import os
import pathlib
import re
from collections.abc import Callable, Generator
from typing import Any, TypeVar, cast

import pytest

Wrapper = Generator[None, Any, None]
Hook = TypeVar("Hook", bound="Callable[..., Wrapper]")

LONGEST_NAME = 1000  # The recorder cuts a much longer one, which would then match no test.
DEEPEST_PARAMETER = 4
SHORTEST_SECRET = 8  # A shorter value of the environment may be in an id by chance.
HIDDEN = "***"
SUBPROCESS_RANGE = "AUDIT_SUBPROCESS_RANGE"  # libaudit/record.h describes it.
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


@functools.lru_cache(maxsize=None)  # noqa: UP033
def secret_patterns() -> "list[re.Pattern[str]]":
    """The command hands over its own. Python before 3.11 has no possessive repeats."""
    lines = re.sub(r"(?<=[+*])\+", "", os.environ.get("AUDIT_SECRET_PATTERNS", "")).splitlines()
    return [re.compile("({}){}".format(*line.split(r"\K")), re.DOTALL) for line in lines]


def hide(text: str) -> str:
    for pattern in secret_patterns():
        text = pattern.sub(rf"\1{HIDDEN}", text)
    return text


def says_secret(name: str, value: str) -> bool:
    return hide(f"{name}={value}").startswith(f"{name}={HIDDEN}")


@functools.lru_cache(maxsize=None)  # noqa: UP033
def source_of(file: str) -> str:
    return "".join(linecache.getlines(file))


class Secrets:
    """Hides what the command would, and a value whose parameter, key or environment variable has
    the name of a secret. A value that the file spells out is committed anyway, and stays."""

    def __init__(self, file: str) -> None:
        self.file = file

    @staticmethod
    @functools.lru_cache(maxsize=None)  # noqa: UP033
    def of_environment() -> "list[str]":
        return [
            value
            for name, value in os.environ.items()
            if len(value) >= SHORTEST_SECRET and value[0] != "/" and says_secret(name, value)
        ]

    def has(self, name: Any, value: Any) -> bool:
        if not isinstance(value, (str, bytes)) or not isinstance(name, str):
            return False
        text = text_of(value)
        if not says_secret(name, "x"):
            return False
        # Plain words under such a name are a dictionary's keys, or a text's tokens.
        if not re.search("[A-Za-z0-9]{12}", text) and text not in os.environ.values():
            name = re.sub("(?i)key|token", "", name)
        return says_secret(name, text) and not self.is_spelled_out(text)

    def is_spelled_out(self, value: str) -> bool:
        return any(quote + value + quote in source_of(self.file) for quote in "'\"")

    def hide(self, text: str, parameters: "dict[str, Any]") -> str:
        values = [text_of(value) for name, value in parameters.items() if self.has(name, value)]
        forms = {form for value in values + self.of_environment() for form in forms_of(value)}
        for form in sorted(filter(None, forms), key=lambda each: (-len(each), each)):
            text = text.replace(form, HIDDEN)
        return hide(text)


def text_of(value: Any) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)


@functools.lru_cache(maxsize=None)  # noqa: UP033
def forms_of(value: str) -> "list[str]":
    """A value may reach an id stripped, or as bytes, and pytest escapes it there."""
    plain = [value, value.strip()]
    plain += [text_of(os.fsencode(each)) for each in plain]
    return plain + [each.encode("unicode_escape").decode() for each in plain]


def constants_of(function: Any) -> "list[Any]":
    """Leaves out the bytecode, which changes with Python's version."""
    loads = "LOAD_CONST", "LOAD_SMALL_INT", "RETURN_CONST"
    constants = [each.argval for each in dis.get_instructions(function) if each.opname in loads]
    return [each for each in constants if isinstance(each, PLAIN)]


def describe(value: Any, secrets: Secrets, depth: int = DEEPEST_PARAMETER) -> str:
    """Calls no unknown repr: it may hold an address, or read a tensor back from the device."""

    def inner(each: Any) -> str:
        return describe(each, secrets, depth - 1)

    kind = type(value).__name__
    if isinstance(value, (str, bytes)):
        return repr(secrets.hide(text_of(value), {}))
    if isinstance(value, (*PLAIN, enum.Enum, range, slice)) or kind in ("dtype", "device"):
        return repr(value)
    if isinstance(value, pathlib.PurePath):
        return inner(value.name if value.is_absolute() else str(value))  # Checkouts move.
    if inspect.isfunction(value) and value.__name__ == "<lambda>" and depth > 0:
        bound = [cell.cell_contents for cell in value.__closure__ or ()]
        bound += value.__defaults__ or ()
        plain = [inner(each) for each in constants_of(value) + bound if isinstance(each, PLAIN)]
        return f"<lambda> {value.__code__.co_names} {plain}"
    if isinstance(value, type) or inspect.isroutine(value):
        return str(getattr(value, "__qualname__", kind))
    if hasattr(type(value), "shape") and hasattr(type(value), "dtype"):
        return f"{kind} {value.shape} {value.dtype}"
    if depth == 0:
        return kind
    if isinstance(value, (list, tuple)):
        return f"{kind} {[inner(each) for each in value[:100]]} {len(value)}"
    if isinstance(value, (set, frozenset)):
        return f"{kind} {sorted(map(inner, value))}"
    if isinstance(value, functools.partial):
        return f"{kind} {inner(value.func)} {inner(value.args)} {inner(value.keywords)}"
    members = value if isinstance(value, dict) else getattr(value, "__dict__", {})
    pairs = ((key, HIDDEN if secrets.has(key, each) else each) for key, each in members.items())
    return f"{kind} {sorted(f'{inner(key)}: {inner(each)}' for key, each in pairs)}"


def digest(value: Any, secrets: Secrets) -> str:
    try:
        text = describe(value, secrets)
    except Exception:  # A parameter's own code must not break the run.
        text = type(value).__name__
    return "#" + hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]


def without_positions(text: str, parameters: "dict[str, Any]", secrets: Secrets) -> str:
    """Replaces the numbers that pytest gives to an object, or to a repeat, by its position."""
    for name, value in parameters.items():
        if inspect.isroutine(value) or isinstance(value, type):
            label = getattr(value, "__name__", name)
            pattern, steady = re.escape(label), label + digest(value, secrets)
        elif not isinstance(value, PLAIN):
            pattern, steady = re.escape(name), name + digest(value, secrets)
        elif f"-{value!s}-" not in f"-{text}-":
            pattern, steady = re.escape(str(value)), str(value)
        else:
            continue
        text = re.sub(rf"(?<![^-]){pattern}_?\d[\d_]*(?![^-])", steady.replace("\\", r"\\"), text)
    return text


def steady_parts(users: "dict[str, list[Any]]", secrets: Secrets) -> "dict[str, str]":
    """Takes the ids that one use of parametrize gave, each with the callspecs that have it."""
    owned = {
        part: {
            name: value
            for name, value in callspecs[0].params.items()
            if all(each.params.get(name) is value for each in callspecs)
        }
        for part, callspecs in users.items()
    }
    steady = {part: without_positions(part, owned[part], secrets) for part in users}
    # pytest numbers ids that came out alike from 0. In rank0 and rank1, the numbers are the values.
    for stem in [part[:-1] for part in users if part.endswith("0")]:
        candidates = (f"{stem}{number}" for number in itertools.count())
        family = list(itertools.takewhile(users.__contains__, candidates))
        if len(family) > 1 and not all(
            steady[part] != part
            or any(
                isinstance(each, PLAIN) and part.endswith(str(each))
                for each in owned[part].values()
            )
            for part in family
        ):
            steady.update(
                {part: stem.rstrip("_") + digest(owned[part], secrets) for part in family}
            )
    return {part: secrets.hide(steady[part], owned[part]) for part in users}


def parts_of(callspec: Any) -> "list[str]":
    return list(getattr(callspec, "_idlist", None) or [callspec.id])


def numbered(labels: "list[str]") -> "list[str]":
    """Only their order tells apart those that read alike."""
    seen: collections.Counter[str] = collections.Counter()
    result = []
    for label in labels:
        seen[label] += 1
        result.append(label if seen[label] == 1 else f"{label} ({seen[label]})")
    return result


def label_parameters(items: "list[Any]") -> None:
    """Takes all the tests of one function, whichever of them are to run."""
    secrets = Secrets(file_of(items[0]))
    users: dict[int, dict[str, list[Any]]] = collections.defaultdict(dict)
    for item in items:
        for place, part in enumerate(parts_of(item.callspec)):
            users[place].setdefault(part, []).append(item.callspec)
    steady = {place: steady_parts(users[place], secrets) for place in users}
    labels, ids = [], []
    for item in items:
        parts = parts_of(item.callspec)
        labels.append("-".join(steady[place][part] for place, part in enumerate(parts)))
        ids.append("-".join(secrets.hide(part, item.callspec.params) for part in parts))
    for item, label, safe_id in zip(items, numbered(labels), numbered(ids)):  # noqa: B905
        item.audit_parameters = label, safe_id


def file_of(node: Any) -> str:
    return str(getattr(node, "path", None) or node.fspath)


def names_of(item: Any) -> "tuple[str, str]":
    """Returns the test's name and pytest's id, without the group that xdist may append."""
    own_id: str = item.nodeid
    if getattr(item.config.option, "loadgroup", False) and item.get_closest_marker("xdist_group"):
        own_id = own_id.rpartition("@")[0] or own_id
    path, colons, rest = own_id.partition("::")
    callspec = getattr(item, "callspec", None)
    if callspec is not None and rest.endswith(f"[{callspec.id}]"):
        if not hasattr(item, "audit_parameters"):
            label_parameters([item])
        ends = [f"{rest[: -len(callspec.id) - 2]}[{each}]" for each in item.audit_parameters]
    else:
        ends = [Secrets(file_of(item)).hide(rest, {})] * 2
    return place_of(file_of(item), root_of(item.config)) + colons + ends[0], path + colons + ends[1]


def root_of(config: Any) -> str:
    return str(getattr(config, "rootpath", None) or config.rootdir)


def fixture_id(fixturedef: Any, request: Any) -> str:
    name = f"fixture::{fixturedef.baseid}::{fixturedef.argname}".replace("::::", "::")
    return name + (f"[{request.param_index}]" if hasattr(request, "param") else "")


def fixture_file(fixturedef: Any) -> str:
    """Returns an empty text for the fixture of an installed plugin."""
    code = getattr(inspect.unwrap(fixturedef.func), "__code__", None)
    file = getattr(code, "co_filename", "")
    return file if os.path.isfile(file) and not re.search("/(site|dist)-packages/", file) else ""


def fixture_name(fixturedef: Any, request: Any) -> str:
    root = root_of(request.config)
    module, colons, classes = fixturedef.baseid.partition("::")
    file = fixture_file(fixturedef)
    if module.endswith(".py"):
        place = place_of(os.path.join(root, module), root) + colons + classes
    elif not file:
        place = getattr(inspect.unwrap(fixturedef.func), "__module__", "")
    else:
        place = place_of(file, root)
    # pytest ends the names of its own fixtures with the module's, which may depend on the root.
    own_name = re.sub(r"^(_(xunit|unittest)_\w+?_fixture)_.*", r"\1", fixturedef.argname)
    name = f"fixture::{place}::{own_name}"
    if hasattr(request, "param"):
        name += f"({fixture_parameter(fixturedef, request, Secrets(file))})"
    return name


def fixture_parameter(fixturedef: Any, request: Any, secrets: Secrets) -> str:
    def label(value: Any) -> str:
        if isinstance(value, (str, bytes)):
            hidden = secrets.hide(text_of(value), {fixturedef.argname: value})
            value = value if hidden == text_of(value) else hidden
        is_short = isinstance(value, PLAIN) and re.fullmatch(r"[\w.+*-]{1,16}", str(value))
        return str(value) if is_short else digest(value, secrets)

    values = list(fixturedef.params or ())[: request.param_index + 1]
    if not values or values[-1] is not request.param:
        values = [request.param]
    return numbered([label(value) for value in values])[-1]


def fixture_scope(fixturedef: Any, request: Any) -> str:
    """Says which module or class this build is for, unless the fixture serves no other. Builds
    then add up as entries do, whichever tests run, in whichever order or process."""
    if fixturedef.scope not in ("module", "class") or request.node.nodeid == fixturedef.baseid:
        return ""
    # A path from the fixture's own folder does not depend on pytest's root.
    home, file = fixture_file(fixturedef), file_of(request.node)
    file = (
        os.path.relpath(file, os.path.dirname(home))
        if home
        else place_of(file, root_of(request.config))
    )
    is_test = isinstance(request.node, pytest.Item)
    _, colons, rest = (names_of(request.node)[0] if is_test else request.node.nodeid).partition(
        "::"
    )
    return f" for {fixturedef.scope} {file}{colons}{rest}"


def start_servers_for_no_test() -> None:
    """The first test starts multiprocessing's server, which then forks for all the others too."""
    module: Any = multiprocessing.forkserver
    start = module.ForkServer.ensure_running

    def ensure_running(server: Any = module._forkserver) -> None:
        name = os.environ.pop(SUBPROCESS_RANGE, None)
        try:
            start(server)
        finally:
            if name is not None:
                os.environ[SUBPROCESS_RANGE] = name

    module.ForkServer.ensure_running = module.ensure_running = ensure_running


def around(hook: Hook) -> Hook:
    return cast(Hook, pytest.hookimpl(hookwrapper=True)(hook))


class Marker:
    """Keeps one range open at a time, so that a shared fixture's calls are not a test's too."""

    def __init__(self) -> None:
        process = ctypes.CDLL(None)
        self.begin, self.end = process.audit_range_begin, process.audit_range_end
        self.begin.restype, self.begin.argtypes = ctypes.c_uint64, [ctypes.c_char_p]
        self.end.restype, self.end.argtypes = None, [ctypes.c_uint64]
        self.open: list[tuple[str, int]] = []
        self.serials = itertools.count()
        self.range = 0
        self.attempts: collections.Counter[str] = collections.Counter()
        self.test = self.test_id = self.attempt = ""
        # The file's name tells the gate that this process runs tests, and was not started by one.
        name = f"{os.getpid()}-{os.urandom(8).hex()}.tests"
        path = os.path.join(os.environ["AUDIT_SPOOL"], name)
        self.listing = open(path, "w", buffering=1, encoding="utf-8")

    def reopen(self) -> None:
        if self.range:
            self.end(self.range)
        self.range = 0
        os.environ.pop(SUBPROCESS_RANGE, None)
        if self.open:
            name, serial = self.open[-1]
            self.range = self.begin(name.encode())
            value = f"subprocess::{os.getpid()}.{serial}::{name}"
            os.environb[SUBPROCESS_RANGE.encode()] = value.encode()

    def enter(self, name: str, serial: int) -> None:
        """The serial number tells one attempt or build from another of the same name."""
        self.open.append((name, serial))
        self.reopen()

    def leave(self, name: str) -> None:
        if self.open and self.open[-1][0] == name:
            self.open.pop()
            self.reopen()

    def list_as_run(self, *names: str) -> None:
        """A test with no CUDA call leaves no range, and yet its budget is to stay at nothing."""
        self.listing.write("\t".join(names) + "\n")

    @around
    def pytest_pycollect_makeitem(self) -> Wrapper:
        outcome = yield
        made = None if outcome.excinfo else outcome.get_result()
        items = (
            [each for each in made if hasattr(each, "callspec")] if isinstance(made, list) else []
        )
        if items:
            label_parameters(items)

    @around
    def pytest_runtest_protocol(self, item: Any) -> Wrapper:
        self.test, self.test_id = names_of(item)
        yield
        self.leave(self.attempt)

    @around
    def pytest_runtest_setup(self) -> Wrapper:
        """A plugin that reruns a test sets it up again, and each attempt has its own range."""
        self.leave(self.attempt)
        self.attempts[self.test] += 1
        number = self.attempts[self.test]
        self.attempt = tidy(self.test if number == 1 else f"{self.test} (attempt {number})")
        self.enter(self.attempt, next(self.serials))
        yield

    @around
    def pytest_runtest_makereport(self) -> Wrapper:
        report = (yield).get_result()
        if report.when == "call" and (not report.skipped or hasattr(report, "wasxfail")):
            prefix = ""
        elif report.when != "teardown" and not report.passed:
            prefix = "skipped::"
        else:
            return
        self.list_as_run(prefix + tidy(self.test), self.attempt, prefix + tidy(self.test_id))

    @around
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Wrapper:
        if fixturedef.scope == "function":
            yield
            return
        name = tidy(fixture_name(fixturedef, request) + fixture_scope(fixturedef, request))
        serial = next(self.serials)
        self.list_as_run(name, name, tidy(fixture_id(fixturedef, request)))
        # Finalizers run in reverse order, so these two enclose the fixture's own.
        fixturedef.addfinalizer(lambda: self.leave(name))
        self.enter(name, serial)
        yield
        self.leave(name)
        fixturedef.addfinalizer(lambda: self.enter(name, serial))

    def pytest_unconfigure(self) -> None:
        self.listing.close()


def pytest_configure(config: Any) -> None:
    if "AUDIT_SPOOL" in os.environ and hasattr(ctypes.CDLL(None), "audit_range_begin"):
        start_servers_for_no_test()
        config.pluginmanager.register(Marker())
