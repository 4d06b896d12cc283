import os
import shutil
import subprocess
from pathlib import Path

import pytest
from support import PROGRAMS, audit, caveat_kinds, fake, profile, report, site_at, sites, spools
from support.spool import Spool


@pytest.mark.parametrize("program", ["sites_O0", "sites_O2"])
def test_each_call_lands_on_its_own_line(program):
    sites.check_every_line(profile(PROGRAMS / program, options=["--dry-run"]))


def test_without_debug_information_functions_stand_in():
    subprocess.run(["objcopy", "--strip-debug", PROGRAMS / "sites_O0", "bare"], check=True)
    sites.check_function_names(profile("./bare", options=["--dry-run"]))


def test_a_binary_rebuilt_before_import_gives_no_lines():
    shutil.copy(PROGRAMS / "sites_O0", "program")
    audit("run", "--dry-run", "--keep-spool", "./program")
    shutil.copy(PROGRAMS / "sites_O2", "program")
    audit("import", *spools())
    result = report()
    assert "binary-changed" in caveat_kinds(result)
    assert {site["line"] for site in result["sites"]} == {None}
    assert result["totals"]["h2d"]["count"] == 5


WAIT = "cuCtxSynchronize();"
SOURCES = {
    "wait.h": f"int cuInit(int), cuCtxSynchronize(void);\nstatic void wait(void) {{\n{WAIT}\n}}\n",
    "main.c": f'#include "wait.h"\nint main(void) {{\ncuInit(0);\nwait();\n{WAIT}\n}}\n',
}
needs_clang = pytest.mark.skipif(not shutil.which("clang"), reason="no Clang")


def build(*compiler):
    for name, text in SOURCES.items():
        Path(name).write_text(text)
    subprocess.run([*compiler, "main.c", fake.DRIVER, "-o", "program"], check=True)


def date(name, seconds_after_build):
    moment = os.stat("program").st_mtime + seconds_after_build
    os.utime(name, (moment, moment))


def texts_and_doubts():
    result = profile("./program", env=fake.environment())
    assert result["run"]["trusted"]
    texts = {Path(site["file"]).name: site["source"] for site in result["sites"]}
    caveats = result["run"]["caveats"]
    return texts, [each["message"] for each in caveats if each["kind"] == "source-changed"]


@needs_clang
@pytest.mark.parametrize(
    "flag", ["-O0", "-O2", "-gz", "-gdwarf64", "-gsplit-dwarf", "-save-temps", "-fno-integrated-as"]
)
def test_an_unchanged_source_keeps_its_text_however_it_was_compiled(flag):
    build("clang", "-gdwarf-5", flag)
    assert texts_and_doubts() == ({"main.c": WAIT, "wait.h": WAIT}, [])


def test_a_newer_source_is_a_note_and_keeps_its_text():
    build("cc", "-gdwarf-4")
    assert texts_and_doubts() == ({"main.c": WAIT, "wait.h": WAIT}, [])
    audit("gate", "--baseline", "baseline.json", "--update")
    date("main.c", 60)
    texts, [doubt] = texts_and_doubts()
    assert texts == {"main.c": WAIT, "wait.h": WAIT}
    assert "main.c" in doubt and "wait.h" not in doubt
    audit("gate", "--baseline", "baseline.json")


def test_a_capture_keeps_its_lines_after_the_binary_is_gone(tmp_path):
    shutil.copy(PROGRAMS / "sites_O2", "program")
    audit("run", "--dry-run", "./program")
    (tmp_path / "program").unlink()
    sites.check_every_line(report())


def test_installed_packages_are_callers_and_not_sites():
    spool = Spool()
    stack = [
        ("/env/lib/python3.12/site-packages/torch/_tensor.py", 9, "cpu"),
        ("/work/train.py", 31, "step"),
        ("/env/lib/python3.12/site-packages/lightning/loop.py", 5, "fit"),
    ]
    spool.process().copy("d2h", 4, stack=stack)
    [site] = spool.report()["sites"]
    assert (site["file"], site["line"], site["function"]) == ("/work/train.py", 31, "step")
    assert [frame["function"] for frame in site["callers"][0]["frames"]] == ["fit"]


def test_files_of_one_name_are_told_apart_in_text():
    spool = Spool()
    process = spool.process()
    for file in ["/p/fluid/io.py", "/p/solid/io.py", "/p/solid/mesh.py"]:
        process.copy("h2d", 4, stack=[(file, 1, "f")])
    rows = audit("report", spool.capture(), "--by", "site").stdout.splitlines()
    assert {row.split()[0] for row in rows if "H→D" in row} == {
        "fluid/io.py:1",
        "solid/io.py:1",
        "mesh.py:1",
    }


def test_a_shared_library_s_functions_keep_their_lines_though_they_end_in_a_jump():
    result = profile(PROGRAMS / "sites_host", options=["--dry-run"])
    for kind, mark, function in [("launch", "// launch", "step"), ("d2h", "// copy", "download")]:
        site = site_at(result, kind, "tests/programs/sites/library.cu", mark)
        [caller] = site["callers"]
        assert (site["function"], caller["frames"][0]["function"]) == (function, "main")


def test_a_call_with_no_frame_of_the_user_s_says_how_to_get_one():
    caveats = profile(PROGRAMS / "sites_host", options=["--dry-run"])["run"]["caveats"]
    [caveat] = [each for each in caveats if each["kind"] == "unattributed"]
    assert "-fno-optimize-sibling-calls" in caveat["message"] and not caveat["blocking"]


def test_names_that_only_resemble_a_library_s_are_the_user_s(tmp_path):
    folder = tmp_path / "libgomp-tests"
    folder.mkdir()
    for name in ["sites_host", "libfabric_model.so"]:
        subprocess.run(["objcopy", "--strip-debug", PROGRAMS / name, folder / name], check=True)
    result = profile(folder / "sites_host", options=["--dry-run"])
    [upload] = [site for site in result["sites"] if site["kind"] == "h2d"]
    assert upload["function"] == "cudaStreamPipeline"
    assert upload["module"] == str(folder / "libfabric_model.so")
