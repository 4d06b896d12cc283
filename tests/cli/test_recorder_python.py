"""Python frames, on every CPython that can be found. AUDIT_PYTHONS names more, as a path list."""

import functools
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import caveat_kinds, recording, site_at
from support.recorder import DEVICE_LIBRARY, SCENARIOS, SCRIPTS, SOURCES, run, whole_uploads

OLDEST, NEWEST = 9, 15
DESCRIBE = (
    "import sys, sysconfig; get = sysconfig.get_config_var; "
    "print(sys.version_info[1], bool(get('Py_GIL_DISABLED')), get('LIBDIR'), get('INSTSONAME'))"
)


@functools.cache
def interpreters():
    """For each version and kind of build: whether it is readable, its program and its library."""
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    candidates = [sys.executable, *os.environ.get("AUDIT_PYTHONS", "").split(os.pathsep)]
    candidates += sorted(pyenv.glob("versions/3.*/bin/python3"))
    for folder in "/usr/bin", "/usr/local/bin":
        candidates += [p for p in Path(folder).glob("python3.*") if re.search(r"\.\d+t?$", p.name)]
    found = {}
    for program in filter(None, candidates):
        words = subprocess.check_output([program, "-ISc", DESCRIBE], text=True).split()
        minor, free_threaded = int(words[0]), words[1] == "True"
        readable = OLDEST <= minor <= NEWEST and not free_threaded
        name = f"3.{minor}{'t' * free_threaded}{'-own' * (program == sys.executable)}"
        found.setdefault(name, (readable, program, Path(*words[2:])))
    return found


def each_python(readable):
    chosen = {name: each[1:] for name, each in interpreters().items() if each[0] == readable}
    return pytest.mark.parametrize(("python", "library"), chosen.values(), ids=list(chosen))


def script_frames(upload):
    return [[f.file, f.line, f.function] for f in upload.stack.frames if f.module is None]


@each_python(readable=True)
def test_frames_equal_pythons_own_traceback(python, library):
    output, (process,) = recording.record(python, SCRIPTS / "python_lines.py", DEVICE_LIBRARY)
    expected = {int(size): frames for size, frames in json.loads(output).items()}
    for frames in expected.values():
        for frame in frames:
            frame[0] = frame[0] if frame[0].startswith("<") else os.path.abspath(frame[0])
    *from_python, from_thread = process.uploads
    assert len(expected) == 22
    assert {upload.bytes: script_frames(upload) for upload in from_python} == expected

    for upload in from_python:
        modules = [Path(frame.module).name for frame in upload.stack.frames if frame.module]
        assert DEVICE_LIBRARY.name in modules
        assert not [name for name in modules if name.startswith(("python", "libpython"))]
        assert upload.stack.frames[len(modules)].module is None
        assert upload.stack.flags & (recording.STACK_CUT | recording.STACK_NO_SCRIPT) == 0
    assert from_thread.stack.flags & recording.STACK_NO_SCRIPT
    assert process.caveats == []


@each_python(readable=False)
def test_an_unknown_build_gives_native_frames_and_a_caveat(python, library):
    code = f"import ctypes; ctypes.CDLL({str(DEVICE_LIBRARY)!r}).upload(100)"
    _, result = run(python, "-c", code)
    assert "python-unknown" in caveat_kinds(result, blocking=False)
    assert site_at(result, "h2d", f"{SOURCES}/device.c", "native upload")["bytes"] == 100


@each_python(readable=True)
def test_an_interpreter_loaded_locally_and_late_is_read(python, library):
    if ".so" not in library.name or not library.exists():
        pytest.skip("no shared library")
    home = {"PYTHONHOME": str(Path(python).parents[1])}
    code = "def step():\n    upload(step)\nstep()\n"
    _, (process,) = recording.record(SCENARIOS, "embedded-python", library, code, env=home)
    before, inside, after = process.uploads
    assert script_frames(inside) == [["<string>", 2, "step"], ["<string>", 3, "<module>"]]
    assert str(SCENARIOS) in [frame.module for frame in inside.stack.frames]
    assert script_frames(before) == script_frames(after) == []


def test_very_deep_python_keeps_its_innermost_frames():
    code = (
        f"import ctypes; library = ctypes.CDLL({str(DEVICE_LIBRARY)!r})\n"
        "def descend(depth): descend(depth - 1) if depth else library.upload(1)\n"
        "descend(900)"
    )
    _, (process,) = recording.record(sys.executable, "-c", code)
    (upload,) = process.uploads
    assert script_frames(upload)[0] == ["<string>", 2, "descend"]
    assert upload.stack.flags & recording.STACK_CUT


def test_the_site_is_the_scripts_line():
    script = Path("train.py")
    script.write_text(
        "import ctypes\n"
        "cuda, device, host = ctypes.CDLL('libcuda.so.1'), ctypes.c_uint64(), bytes(64)\n"
        "cuda.cuInit(0), cuda.cuMemAlloc_v2(ctypes.byref(device), 64)\n"
        "for step in range(5):\n"
        "    cuda.cuMemcpyHtoD_v2(device, host, 64)\n"
    )
    _, result = run(sys.executable, script)
    assert whole_uploads(result) == (5, 5 * 64)
    (site,) = [site for site in result["sites"] if site["kind"] == "h2d"]
    assert (Path(site["file"]).name, site["line"], site["function"]) == ("train.py", 5, "<module>")


@each_python(readable=True)
def test_code_that_is_freed_while_it_is_sampled_neither_crashes_nor_leaks(python, library):
    recording.record(python, SCRIPTS / "python_churn.py", DEVICE_LIBRARY)
    spooled = b"".join(each.read_bytes() for each in Path("spool").glob("*/*.seg"))
    assert b"python_churn.py" in spooled and b"secret" not in spooled


@each_python(readable=True)
def test_code_that_is_made_again_at_the_same_addresses_keeps_its_own_file(python, library):
    count = 60_000
    _, (process,) = recording.record(python, SCRIPTS / "python_remade.py", DEVICE_LIBRARY, count)
    stacks = {(upload.bytes, id(upload.stack)): upload for upload in process.uploads}
    files = {(upload.bytes, script_frames(upload)[0][0]) for upload in stacks.values()}
    assert len(process.uploads) == count
    assert files == {(1, "/1.py"), (2, "/2.py")}
