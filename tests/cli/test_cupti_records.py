"""What the shim makes of the driver's calls and CUPTI's records, sound or not."""

import json
import math
import re

import pytest
from support import KIB, audit, caveat_kinds, fake, report
from support.scenarios import BASIC, FAKE_SOURCE, Site, assert_sites, caveat_text, on_fake, rows
from support.wording import PATTERNS

UNTRUSTED = 3


def assert_whole(result, sites):
    assert result["run"]["trusted"], result["run"]["caveats"]
    assert_sites(result, sites, FAKE_SOURCE)


def test_each_call_is_counted_on_its_line():
    result = on_fake("basic")
    assert_whole(result, BASIC)
    assert caveat_kinds(result) == set()


def test_direction_comes_from_the_addresses_and_device_memory_is_never_read():
    result = on_fake("pointers", env={"AUDIT_CONTENT": "all"})
    expected = [
        Site("from-pageable", "h2d", 100),
        Site("to-pinned", "d2h", 200),
        Site("from-symbol", "d2d", 300),
        Site("symbol-as-host", "d2d", 400),
        Site("device-as-host", "d2d", 500),
        Site("to-managed", "h2d", 600),
        Site("then-freed", "d2h", 800),
        Site("after-free", "sync"),
    ]
    assert_whole(result, expected)


def test_a_failure_is_recorded_once_under_the_name_that_the_program_called():
    result = on_fake("runtime")
    assert rows("SELECT api, error, count FROM tallies WHERE error IS NOT NULL ORDER BY 1, 2") == [
        ("cuMemAlloc", "CUDA_ERROR_OUT_OF_MEMORY", 1),
        ("cudaLaunchKernel", "cudaErrorInvalidConfiguration", 1),
        ("cudaLaunchKernel", "cudaErrorInvalidValue", 1),
        ("cudaMemcpy", "cudaErrorInvalidValue", 1),
        ("cudaSetDevice", "cudaErrorInvalidDevice", 1),
    ]
    assert rows("SELECT api, bytes FROM tallies WHERE bytes = 100") == [("cudaMemcpy", 100)]
    assert (result["totals"]["launches"], result["totals"]["failed_launches"]) == (0, 2)
    assert result["run"]["trusted"]


def test_a_graph_node_counts_once_for_each_replay_on_the_line_that_captured_it():
    expected = [
        Site("node-upload", "h2d", 500, 5),
        Site("node-launch", "launch", count=5),
        Site("beside-capture", "d2h", 7),
    ]
    assert_whole(on_fake("graph"), expected)


def test_a_replay_with_no_records_is_a_loss():
    assert caveat_kinds(on_fake("graph", cupti_keep=1), blocking=True) == {"records-lost"}


def test_a_batch_counts_its_copies():
    assert_whole(on_fake("batch"), [Site("batch", "h2d", 103, 2), Site("batch", "d2h", 20)])


def test_a_reset_takes_its_allocations_with_it():
    assert on_fake("reset")["totals"]["peak_device_bytes"] == 64 * KIB


def test_64_threads_with_a_buffer_each_give_every_record_once_in_bounded_memory():
    peak_kib = int(audit("run", fake.PROGRAM, "threads", env=fake.environment()).stdout)
    assert_whole(report(), [Site("threaded", "h2d", 64 * 2000 * 4, 64 * 2000)])
    assert peak_kib < 64 * KIB


@pytest.mark.parametrize("fault", ["zero", "reversed", "huge", "early"])
def test_spoilt_times_change_no_total_and_give_no_absurd_figure(fault):
    assert_whole(on_fake("basic", cupti_times=fault), BASIC)
    numbers = []

    def collect(text):
        numbers.append(float(text))

    text = audit("report", "--format", "json").stdout
    json.loads(text, parse_int=collect, parse_float=collect, parse_constant=collect)
    assert all(math.isfinite(number) and 0 <= number < 2**62 for number in numbers)


@pytest.mark.parametrize(
    ("scenario", "settings", "cause"),
    [
        ("basic", {"cupti_keep": 0}, "130001"),
        ("basic", {"cupti_dropped": 5}, r"\b5\b"),
        ("basic", {"cupti_dropped_error": 999}, PATTERNS["drops-unknown"]),
        ("basic", {"cupti_fatal_at": 2}, "a fake fatal error"),
        ("switched_off", {}, "CUPTI"),
    ],
)
def test_lost_records_are_named_and_fail_the_gate(scenario, settings, cause):
    result = on_fake(scenario, **settings)
    assert caveat_kinds(result, blocking=True) == {"records-lost"}
    assert re.search(cause, caveat_text(result, "records-lost"))
    assert result["totals"]["h2d"]["bytes"] == (6000 if scenario == "switched_off" else 3000)
    audit("gate", "--max-bytes", "1GB", status=UNTRUSTED)


def test_a_buffer_on_loan_outlives_exit_and_a_foreign_one_is_left_alone():
    assert_whole(on_fake("basic", cupti_misuse_buffers=1), BASIC)


def test_migrations_are_kept_apart_from_copies():
    assert_whole(on_fake("migrations"), BASIC)
    columns = "migrated_h2d_bytes, migrated_d2h_bytes, cpu_faults, gpu_faults"
    managed = rows(f"SELECT {columns} FROM v_buffers WHERE memory = 'managed'")
    assert managed == [(64 * KIB, 4 * KIB, 1, 1)]


def test_saving_a_managed_block_leaves_migrations_unmeasured_since_it_adds_its_own():
    assert on_fake("migrations")["totals"]["migrated_h2d_bytes"] == 64 * KIB
    options = "--save-results", "saved", "--result-bytes", "64KiB"
    result = on_fake("migrations", options, cuda_concurrent_managed=1)
    assert "--save-results" in caveat_text(result, "managed-unmeasured")
    assert result["totals"]["migrated_h2d_bytes"] is None
    audit("gate", "--max-migrated-bytes", "1GB", status=UNTRUSTED)


def test_migrations_have_no_total_if_one_process_could_not_measure_its_own():
    script = f"{fake.PROGRAM} migrations && FAKE_CUPTI_MANAGED_ERROR=28 {fake.PROGRAM} migrations"
    audit("run", "sh", "-c", script, env=fake.environment())
    assert report()["totals"]["migrated_h2d_bytes"] is None


@pytest.mark.parametrize(("scenario", "uses_managed"), [("migrations", True), ("basic", False)])
def test_unmeasured_migrations_matter_only_with_managed_memory(scenario, uses_managed):
    result = on_fake(scenario, cupti_managed_error=28)
    assert_whole(result, BASIC)
    assert ("NOT_SUPPORTED" in caveat_text(result, "managed-unmeasured")) == uses_managed


def test_counters_take_the_first_launch_of_each_shape_and_launches_stay_exact():
    result = on_fake("threaded_launches", options=["--counters"])
    assert result["run"]["trusted"], result["run"]["caveats"]
    [kernel] = result["kernels"]
    threads = 64 * 10 * (100 + 200)
    assert (kernel["basis"], kernel["launches"]) == ("measured", 64 * 20)
    assert kernel["flops"] == 2 * threads
    assert kernel["intensity"] == pytest.approx(2 / 12, rel=1e-3)


@pytest.mark.parametrize(("error", "remedy"), [(35, "CAP_SYS_ADMIN"), (26, "dcgmi")])
def test_refused_counters_give_their_remedy_and_the_rest_is_recorded(error, remedy):
    result = on_fake("basic", options=["--counters"], cupti_profiler_error=error)
    assert_whole(result, BASIC)
    assert remedy in caveat_text(result, "counters-unavailable")


@pytest.mark.parametrize("options", [[], ["--counts-only"]])
def test_launches_that_are_handed_pinned_memory_are_told_from_the_rest(options):
    on_fake("pinned_argument", options)
    query = "SELECT handed_pinned, sum(count) FROM tallies WHERE kind = 'launch' GROUP BY 1"
    assert rows(query) == [(0, 3), (1, 2)]


def test_pinned_memory_is_found_in_every_word_of_the_arguments_of_up_to_256_bytes():
    on_fake("pinned_in_structures", ["--counts-only"])
    query = (
        "SELECT grid_x, grid_y FROM tallies JOIN shapes ON shapes.id = shape_id WHERE handed_pinned"
    )
    words = [1, *range(1 + 512 // 8 + 1, (8 + 512 + 256 + 8) // 8 + 1)]
    assert sorted(rows(query)) == [(word, way) for word in words for way in (1, 2)]


def test_thousands_of_kernels_keep_their_own_names():
    on_fake("many_kernels", ["--counts-only"])
    query = """SELECT grid_x, name, sum(count) FROM tallies JOIN shapes ON shapes.id = shape_id
               JOIN kernels ON kernels.id = kernel_id GROUP BY 1, 2"""
    assert rows(query) == [(width, str(width), 3) for width in range(1, 6001)]
