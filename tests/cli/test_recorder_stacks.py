"""Stacks that are easy to confuse or hard to unwind."""

import shutil

import pytest
from support import line_of, recording, site_at
from support.recorder import PLUGINS, SCENARIOS, SOURCES, scenario, whole_uploads

STACKS = f"{SOURCES}/stacks.c"


def test_stacks_that_differ_in_one_outer_frame_are_told_apart():
    with open("audit.yml", "w") as settings:
        settings.write("skip:\n  functions: [shared_helper, with_padding]\n")
    result = scenario("lookalikes")
    found = {site["line"]: site["bytes"] for site in result["sites"] if site["kind"] == "h2d"}
    lines = [line_of(STACKS, f"{which} lookalike") for which in ("first", "second", "third")]
    assert found == dict(zip(lines, [1000, 2000, 3000], strict=True))


@pytest.mark.parametrize(("depth", "is_cut"), [(100, False), (1000, True)])
def test_only_a_stack_too_deep_to_keep_is_marked_cut(depth, is_cut):
    _, (process,) = recording.record(SCENARIOS, "deep", depth)
    (upload,) = process.uploads
    assert bool(upload.stack.flags & recording.STACK_CUT) == is_cut
    assert recording.SHIM not in [frame.module for frame in upload.stack.frames]


def test_a_call_on_a_coroutines_stack_has_its_line():
    assert site_at(scenario("coroutine"), "h2d", STACKS, "coroutine upload")["count"] == 3


@pytest.mark.parametrize("threads", [1, 4])
def test_plugins_that_take_turns_at_one_address_keep_their_own_names(threads):
    result = scenario("plugins", threads, *PLUGINS)
    each = 25 * threads
    found = {s["function"]: s["bytes"] for s in result["sites"] if s["kind"] == "h2d"}
    assert found == {"upload_from_plugin_1": each, "upload_from_plugin_2": 2 * each}


def test_constructors_that_copy_do_not_deadlock_on_the_loader():
    result = scenario("plugins", 4, *PLUGINS, env={"PLUGIN_UPLOADS_AT_LOAD": "1"}, timeout=30)
    count, size = whole_uploads(result)
    loads = count - 200
    assert loads >= 2
    assert size == 100 * 1 + 100 * 2 + loads * 100


def test_a_library_opened_by_a_relative_name_is_found_after_chdir():
    shutil.copy(PLUGINS[0], "my plugin.so")
    result = scenario("relative-plugin", "./my plugin.so")
    assert site_at(result, "h2d", f"{SOURCES}/plugin.c", "UPLOAD(PLUGIN_BYTES)")["bytes"] == 1
