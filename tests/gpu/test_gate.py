"""The gate on a device."""

import pytest
from support import PROGRAMS, audit, report
from support.gating import Claims, Regressions, act, gate, refusal, step


class TestOnDevice(Claims):
    run_options = ()

    def test_a_dry_run_of_the_same_program_needs_any_mode_and_then_agrees(self, solver):
        audit("run", "--dry-run", solver.capture.parent / "solver")
        assert "--any-mode" in refusal("--baseline", solver.baseline)
        result = gate("--baseline", solver.baseline, "--any-mode")
        assert {check["status"] for check in result["checks"]} == {"pass"}


class TestRegressionsOnDevice(Regressions):
    run_options = ()

    @pytest.mark.parametrize(
        ("fault", "name"), [("pinned", "pinned-launches"), ("migrations", "migrated-bytes")]
    )
    def test_traffic_with_no_copy_fails(self, fault, name):
        assert self.failures_of(fault) == {name}

    def test_unchanged_code_passes_five_times(self):
        for options in [("--update",)] + [()] * 5:
            audit("run", PROGRAMS / "gate_regress")
            assert "migrated-bytes" in gate("--baseline", "b.json", *options)["held"]


def test_a_range_has_the_time_of_its_own_copies():
    act("up 1000000", *step("up 1000") * 8, options=())
    [whole], [cut] = (
        [site for site in report(*options)["sites"] if site["kind"] == "h2d"]
        for options in ((), ("--range", "step"))
    )
    [row] = report()["ranges"]
    assert 0 < cut["time_ns"] == row["copy_ns"] < whole["time_ns"]
