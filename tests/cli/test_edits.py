"""One table of edits, against the gate on a GPU, the gate dry with saved results, and the diff."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import audit, fake
from support.edits import ADDED, CXX, EDITS, MOVED, OUTPUT, PYTHON, REMOVED, STEERED, files_of
from support.gating import OVER, UNTRUSTED, checks, gate
from support.toolkit import NVCC, host_flags

COMPILERS = {
    "nvcc": [NVCC, "-x", "cu", "-g", "-w", "-cudart", "shared", "-Xcompiler", "-fopenmp"],
    "gcc": ["g++", "-g", "-O2", "-fopenmp"],
    "gcc without -g": ["g++", "-fopenmp"],
    "clang": ["clang++", "-gdwarf-4", "-O1"],
    "python": None,
}


class Checkout:
    def __init__(self, folder, toolchain, edit=None):
        self.folder, compiler = folder, COMPILERS[toolchain]
        changes = {} if edit is None else edit.cxx if compiler else edit.python
        self.files = files_of(CXX if compiler else PYTHON, changes)
        (folder / ".git").mkdir(parents=True)
        for name, text in self.files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)
        *_, self.main = self.files
        self.command = ["./p"] if compiler else [sys.executable, "-B", self.main]
        if compiler:
            link = [*host_flags(), "-lcuda", "-ldl"]
            subprocess.run([*compiler, self.main, "-o", "p", *link], cwd=folder, check=True)

    def run(self, capture, *options, env=None):
        env = {"PYTHONPATH": "site-packages", **(env or {})}
        return audit("run", "-o", capture, *options, *self.command, env=env, cwd=self.folder).stdout

    def guilty_line(self):
        text = self.files[self.main]
        return text[: text.index("GUILTY")].count("\n") + 1


@pytest.fixture(scope="module", params=COMPILERS)
def toolchain(request):
    if request.param == "clang" and not shutil.which("clang++"):
        pytest.skip("no Clang")
    return request.param


@pytest.fixture(scope="module")
def original(toolchain, tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    checkout = Checkout(folder, toolchain)
    assert checkout.run("gpu.db", "--save-results", "results", env=fake.environment()) == OUTPUT
    audit("gate", "gpu.db", "--baseline", "baseline.json", "--update", cwd=folder)
    return folder


def changed_sites(original):
    diff = json.loads(audit("diff", "--format", "json", original / "gpu.db", "gpu.db").stdout)
    return [site for site in diff["sites"] if site["count_change"] != 0]


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_gets_the_same_answer_on_a_gpu_and_dry(original, toolchain, name):
    edit, has_lines = EDITS[name], toolchain != "gcc without -g"
    checkout = Checkout(Path(os.getcwd()), toolchain, edit)
    shutil.copy(original / "baseline.json", ".")
    output = checkout.run("dry.db", "--dry-run", "--results", original / "results")
    if edit.outcome == STEERED:
        verdict = gate("dry.db", "--baseline", "baseline.json", status=UNTRUSTED)
        assert "results-stale" in {check["name"] for check in checks(verdict, "untrusted")}
        return
    assert output == checkout.run("gpu.db", env=fake.environment()) == OUTPUT

    for capture in "gpu.db", "dry.db":
        status = OVER if edit.outcome == ADDED else 0
        verdict = gate(capture, "--baseline", "baseline.json", status=status)
        assert bool(checks(verdict, "shrunk")) == (edit.outcome == REMOVED or "swap" in name)
        if edit.outcome == ADDED and has_lines:
            assert {check["line"] for check in checks(verdict, "fail")} == {checkout.guilty_line()}
        if edit.outcome == MOVED and has_lines:
            assert any("moved" in check["message"] for check in verdict["checks"])

    changes = {site["count_change"] > 0 for site in changed_sites(original)}
    expected = {ADDED: {True}, REMOVED: {False}}.get(edit.outcome, set())
    assert changes == ({True, False} if "swap" in name else expected)
