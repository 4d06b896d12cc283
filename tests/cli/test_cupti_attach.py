"""Which CUPTI the shim takes, and what it says when it can have none."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import LIBRARIES, audit, caveat_kinds, fake, profile, report
from support.scenarios import caveat_text, on_fake, rows
from support.wording import PATTERNS, says

UNTRUSTED = 3
SEARCH = {"AUDIT_CUPTI": ""}
START_CUDA = "import ctypes; assert ctypes.CDLL('libcuda.so.1').cuInit(0) == 0"


def cupti_used():
    [(source,)] = rows("SELECT source FROM processes")
    return Path(source[source.index("(") + 1 : -1]).resolve()


def copy_of_cupti(folder, name=fake.CUPTI.name):
    folder.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(fake.CUPTI, folder / name)).resolve()


def test_the_shim_needs_only_the_c_library():
    listing = subprocess.check_output(["ldd", LIBRARIES / "libaudit-shim.so"], text=True)
    names = {Path(line.split()[0]).name.split(".")[0] for line in listing.splitlines()}
    glibc = {"linux-vdso", "libc", "libdl", "libpthread"}
    assert {name for name in names - glibc if not name.startswith("ld-linux")} == set()


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        (fake.environment(cupti_subscribe_error=39), PATTERNS["rival-profiler"]),
        (fake.environment(cupti_subscribe_error=15), PATTERNS["stub-library"]),
        (fake.environment(cupti_subscribe_error=35), "CAP_SYS_ADMIN"),
        (fake.environment(cupti_version=17), PATTERNS["cupti-too-old"]),
        ({**fake.environment(), "AUDIT_CUPTI": "/hidden/libcupti.so"}, "/hidden/libcupti.so"),
        ({**fake.environment(), "AUDIT_CUPTI": str(fake.DRIVER)}, "cuptiGetVersion"),
    ],
)
def test_without_cupti_calls_are_still_counted_and_the_cause_is_named(env, cause):
    assert audit("run", fake.PROGRAM, "basic", env=env).stdout == "finished\n"
    assert re.search(cause, caveat_text(report(), "counts-only"))
    audit("gate", "--max-bytes", "3200")
    audit("gate", "--max-bytes", "3199", status=1)


def test_a_driver_from_before_cuda_12_is_named_and_fails_the_gate(tmp_path):
    # The new name has the same GNU hash as the old, so the library stays sound.
    old = fake.DRIVER.read_bytes().replace(b"cuStreamGetId\0", b"cuStreamGetJC\0")
    (tmp_path / fake.DRIVER.name).write_bytes(old)
    env = {**fake.environment(), "LD_LIBRARY_PATH": f"{tmp_path}:{fake.FOLDER}"}
    assert audit("run", fake.PROGRAM, "basic", env=env).stdout == "finished\n"
    assert says(caveat_text(report(), "records-lost"), "driver-too-old")
    audit("gate", "--max-bytes", "1GB", status=UNTRUSTED)


def test_the_toolkits_stub_driver_is_named(tmp_path):
    stubs = tmp_path / "stubs"
    stubs.mkdir()
    shutil.copy(fake.DRIVER, stubs)
    env = {**fake.environment(cuda_init_error=34), "LD_LIBRARY_PATH": f"{stubs}:{fake.FOLDER}"}
    result = profile(fake.PROGRAM, "basic", env=env, status=1)
    assert says(caveat_text(result, "no-cuda"), "stub-library")


def test_a_newer_cupti_is_used_with_a_warning():
    result = on_fake("basic", cupti_version=140000)
    assert caveat_kinds(result) == {"cupti-untested"}
    assert result["run"]["trusted"]


@pytest.mark.parametrize(("driver", "major"), [(12080, 12), (13000, 13), (14000, 13)])
def test_the_newest_cupti_that_the_driver_supports_is_taken(tmp_path, driver, major):
    copies = {each: copy_of_cupti(tmp_path / "lib", f"libcupti.so.{each}") for each in (12, 13)}
    path = {"LD_LIBRARY_PATH": f"{tmp_path / 'lib'}:{fake.FOLDER}"}
    env = {**fake.environment(cuda_version=driver), **SEARCH, **path}
    audit("run", sys.executable, "-c", START_CUDA, env=env)
    assert cupti_used() == copies[major]


def test_a_copy_that_the_program_has_loaded_is_kept(tmp_path):
    own = copy_of_cupti(tmp_path / "own")
    script = f"import ctypes; ctypes.CDLL({str(own)!r}); {START_CUDA}"
    audit("run", sys.executable, "-c", script, env={**fake.environment(), **SEARCH})
    assert cupti_used() == own


def test_a_framework_imported_after_cuda_starts_still_gets_its_own_copy(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "venv"], check=True)
    [packages] = tmp_path.glob("venv/lib/python*/site-packages")
    own = copy_of_cupti(packages / "nvidia/cu13/lib")
    # The first copy loaded answers for the name, and only this one has the renamed symbol. The
    # new name has the same GNU hash as the old, so that the loader can find it.
    own.write_bytes(own.read_bytes().replace(b"ProfilerEnable\0", b"ProfilerEnabmD\0"))
    script = f"{START_CUDA}; ctypes.CDLL('libcupti.so.13').cuptiRangeProfilerEnabmD"
    audit("run", "venv/bin/python", "-c", script, env={**fake.environment(), **SEARCH})
    assert cupti_used() == own
