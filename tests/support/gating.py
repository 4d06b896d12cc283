"""Programs to gate, and what is true of the gate whether they run dry or on a GPU."""

import json
import os
import shlex
import shutil
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support import PROGRAMS, ROOT, audit, report
from support.toolkit import NVCC

SOURCES = ROOT / "tests/programs/gate"
DRY = ("--dry-run",)
OVER, USAGE, UNTRUSTED = 1, 2, 3
SEEDS = range(int(os.environ.get("AUDIT_TEST_SEEDS", 12)))

FIELD_BYTES, STEPS = 8000 * 4, 10
LAUNCH = "    launch_relax(d_field, d_weights, CELLS);\n"
FIELD_UP = "    cudaMemcpy(d_field, field, sizeof field, cudaMemcpyHostToDevice);\n"
WEIGHTS_UP = "    cudaMemcpy(d_weights, weights, sizeof weights, cudaMemcpyHostToDevice);\n"
FIELD_DOWN = "    cudaMemcpy(field, d_field, sizeof field, cudaMemcpyDeviceToHost);\n"
SCALAR_UP = "    cudaMemcpy(d_field, weights, 4, cudaMemcpyHostToDevice);\n"
PIECES_UP = "    cudaMemcpy(d_field + 8 * i, field + 8 * i, 32, cudaMemcpyHostToDevice);\n"
SYNC = "    cudaDeviceSynchronize();\n"
SCRATCH = "    void *scratch; cudaMalloc(&scratch, 256);\n"

# The text to replace; what goes before, on and after the guilty line; and what the gate must say:
# kind, function, count, bytes, and the baseline's count.
PLANTS = {
    "per-step copy": (
        (LAUNCH, LAUNCH, FIELD_DOWN, ""),
        ("d2h", "advance", STEPS, STEPS * FIELD_BYTES, None),
    ),
    "4-byte upload": ((FIELD_UP, "", SCALAR_UP, FIELD_UP), ("h2d", "set_up", 1, 4, None)),
    "split copy": (
        (FIELD_UP, "    for (int i = 0; i < 1000; i++)\n", PIECES_UP, ""),
        ("h2d", "set_up", 1000, FIELD_BYTES, 1),
    ),
    "sync": ((FIELD_DOWN, FIELD_DOWN, SYNC, ""), ("sync", "finish", 1, None, None)),
    "allocation in a loop": (
        (LAUNCH, LAUNCH, SCRATCH, "    cudaFree(scratch);\n"),
        ("alloc", "advance", STEPS, STEPS * 256, None),
    ),
}


def gate(*arguments, status=0):
    """The gate's result as JSON."""
    return json.loads(audit("gate", "--format", "json", *arguments, status=status).stdout)


def checks(result, status):
    return [check for check in result["checks"] if check["status"] == status]


def failed_names(result):
    """The name of each total that fails, and the kind of each site."""
    return {each["name" if each["type"] == "total" else "kind"] for each in checks(result, "fail")}


def as_format(version, path="b.json"):
    """Rewrites a baseline of copies, waits and allocations as an earlier release had it."""

    def cut(row, kind):
        gone = {"pageable", "managed", "pinned", "blocking", "whole_stream", "whole_device"}
        gone |= {"bytes" * (kind == "alloc"), "callers" * (version == 1)}
        if "callers" in row:
            row["callers"] = [cut(caller, kind) for caller in row["callers"]]
        return {key: value for key, value in row.items() if key not in gone}

    def sites(part):
        kinds = "h2d", "d2h", "d2d", "peer", "sync", "alloc"
        return [cut(site, site["kind"]) for site in part["sites"] if site["kind"] in kinds]

    new = json.loads(Path(path).read_text())
    old = {key: new[key] for key in ("mode", "range", "skip", "per") if key in new}
    if "tests" in new:
        old["tests"] = {name: sites(test) for name, test in new["tests"].items()}
    else:
        old["sites"] = sites(new)
    Path(path).write_text(json.dumps({"audit_baseline": version, **old}))


def refusal(*arguments, command="gate"):
    result = audit(command, *arguments, status=USAGE)
    assert result.stdout == ""
    return result.stderr


def act(*lines, output="audit.db", options=DRY, **run_options):
    """Records the calls that the lines list; tests/programs/gate/puppet.c has the verbs."""
    script = "".join(f"{line}\n" for line in lines)
    audit("run", *options, "-o", output, PROGRAMS / "gate_puppet", input=script, **run_options)
    return output


def step(*lines, name="step"):
    return [f"push {name}", *lines, "pop"]


class Solver:
    """Builds edited copies of solver.c, each in a git checkout of its own."""

    def __init__(self, folder, run_options):
        self.folder, self.run_options = folder, run_options
        self.kernel = folder / "relax.o"
        subprocess.run([NVCC, "-g", "-c", SOURCES / "relax.cu", "-o", self.kernel], check=True)
        self.capture = self.record(folder / "original")
        self.baseline = folder / "baseline.json"
        gate(self.capture, "--baseline", self.baseline, "--update")

    def build(self, checkout, *edits, flags=("-g",)):
        text = (SOURCES / "solver.c").read_text()
        for old, new in edits:
            assert text.count(old) == 1, old
            text = text.replace(old, new)
        source = Path(checkout).resolve() / "src/solver.c"
        source.parent.mkdir(parents=True)
        (source.parents[1] / ".git").mkdir()
        source.write_text(text)
        program = source.parents[1] / "solver"
        subprocess.run([NVCC, *flags, source, self.kernel, "-o", program], check=True)
        return program

    def record(self, checkout, *edits, **build_options):
        program = self.build(checkout, *edits, **build_options)
        audit("run", *self.run_options, "-o", program.parent / "audit.db", program)
        return program.parent / "audit.db"

    def plant(self, checkout, name, **build_options):
        """Returns the capture and the guilty line's number."""
        (old, before, guilty, after), _ = PLANTS[name]
        text = (SOURCES / "solver.c").read_text()
        line = (text[: text.index(old)] + before).count("\n") + 1
        return self.record(checkout, (old, before + guilty + after), **build_options), line


class Claims:
    """Inherited by a test class for each mode."""

    run_options: tuple[str, ...]

    @staticmethod
    @pytest.fixture(scope="class")
    def solver(request, tmp_path_factory):
        return Solver(tmp_path_factory.mktemp("solver"), request.cls.run_options)

    @pytest.mark.parametrize("name", PLANTS)
    def test_a_planted_regression_fails_on_its_line_until_it_is_accepted(self, solver, name):
        capture, line = solver.plant("planted", name)
        shutil.copy(solver.baseline, "baseline.json")
        result = gate(capture, "--baseline", "baseline.json", status=OVER)
        [failure] = checks(result, "fail")
        (_, _, guilty, _), expected = PLANTS[name]
        assert (failure["path"], failure["line"]) == ("src/solver.c", line)
        keys = "kind", "function", "count", "bytes", "baseline_count"
        assert tuple(failure[key] for key in keys) == expected

        text = audit("gate", capture, "--baseline", "baseline.json", status=OVER).stdout
        for part in (f"solver.c:{line}", guilty.strip(), "called from main", "--update"):
            assert part in text
        audit(*shlex.split(result["update_command"])[1:])
        gate(capture, "--baseline", "baseline.json")

    def test_twenty_reruns_raise_no_alarm_and_write_the_same_baseline(self, solver):
        def rerun(index):
            capture, baseline = f"{index}.db", Path(f"{index}.json")
            audit("run", *self.run_options, "-o", capture, solver.capture.parent / "solver")
            result = gate(capture, "--baseline", solver.baseline)
            gate(capture, "--baseline", baseline, "--update")
            return [check["status"] for check in result["checks"]], baseline.read_text()

        with ThreadPoolExecutor(5) as pool:
            results = list(pool.map(rerun, range(20)))
        assert results == [(["pass"] * 7, solver.baseline.read_text())] * 20

    def test_a_tally_knows_its_sort_of_stream_and_its_strided_rows(self):
        lines = ["up 1", "up-in-rows 64", "up-in-rows 8"]
        for size, kind in enumerate(["legacy", "blocking", "non-blocking", "per-thread"], 1):
            lines += [f"stream {kind}", f"up-on-stream {10**size}"]
        query = "SELECT stream_kind, bytes, strided_rows FROM tallies WHERE kind = 'h2d' ORDER BY 2"
        assert sqlite3.connect(act(*lines, options=self.run_options)).execute(query).fetchall() == [
            ("legacy", 1, 0),
            ("legacy", 10, 0),
            ("non-blocking", 1000, 0),
            ("legacy", 2 * 4096, 64 + 8),
            ("blocking", 100 + 10000, 0),
        ]

    def test_a_push_covers_its_thread_and_a_start_covers_all(self):
        calls = ["up 1000", "up-elsewhere 30"]
        lines = ["up 7", *step(*calls, name="pushed"), "start started", *calls, "end 0", "up 7"]
        act(*lines, options=self.run_options)
        assert report("--range", "pushed")["totals"]["h2d"] == {"count": 1, "bytes": 1000}
        assert report("--range", "started")["totals"]["h2d"] == {"count": 2, "bytes": 1030}

    def test_a_budget_for_each_occurrence_leaves_out_the_warm_up(self):
        lines = step("up 5000") * 2 + step("up 100") * 30 + step("up 100", "up 1") + step("up 100")
        act(*lines, options=self.run_options)
        each = "--range", "step", "--per", "occurrence"
        gate(*each, "--skip", 2, "--max-bytes", 101)
        [failure] = checks(gate(*each, "--skip", 2, "--max-bytes", 100, status=OVER), "fail")
        assert (failure["value"], failure["function"]) == (101, "up")
        assert "occurrence 33" in failure["message"]
        [failure] = checks(gate(*each, "--skip", 1, "--max-bytes", 101, status=OVER), "fail")
        assert failure["value"] == 5000


class Regressions:
    """Inherited by a test class for each mode. tests/programs/gate/regress.cu has the faults."""

    run_options: tuple[str, ...]

    def failures_of(self, fault):
        for word, options in ("", ("--update",)), (fault, ()):
            audit("run", *self.run_options, PROGRAMS / "gate_regress", word)
            result = gate("--baseline", "b.json", *options, status=OVER if word else 0)
        return failed_names(result)

    @pytest.mark.parametrize(
        ("fault", "name"),
        [
            ("pageable", "h2d"),
            ("memory", "alloc"),
            ("memset", "memset"),
            ("prefetch", "prefetch"),
            ("query", "slow"),
            ("launches", "launches"),
            ("stream", "launches-on-streams"),
            ("graph", "launches-in-graphs"),
            ("leak", "leaked-bytes"),
        ],
    )
    def test_a_slower_step_with_no_new_copy_or_wait_fails(self, fault, name):
        assert self.failures_of(fault) == {name}
