"""However a program reaches the driver, its call is counted, or the run is not trusted."""

import os
import sys

import pytest
from support import PROGRAMS, audit, caveat_kinds, fake, profile, report
from support.scenarios import Site, assert_sites, caveat_text, rows

SOURCE = "tests/programs/gpu/ways_in.c"
PROGRAM = PROGRAMS / "ways_in_lazy"
UNTRUSTED = 3
FOUND = ["pointer_in_data", "from_handle", "from_default", "from_next", "from_driver", "per_thread"]
in_both_modes = pytest.mark.parametrize("options", [[], ["--counts-only"]], ids=["timed", "counts"])


def assert_one_upload(result, mark):
    assert result["run"]["trusted"], result["run"]["caveats"]
    assert_sites(result, [Site(mark, "h2d", 100)], SOURCE)


@pytest.mark.parametrize("binding", ["lazy", "now"])
@pytest.mark.parametrize("way", ["linked", *FOUND])
def test_an_upload_counts_once(way, binding):
    result = profile(PROGRAMS / f"ways_in_{binding}", way, env=fake.environment())
    assert_one_upload(result, "linked" if way == "linked" else "found")


@in_both_modes
@pytest.mark.parametrize("mode", [os.RTLD_LAZY, os.RTLD_NOW, os.RTLD_NOW | os.RTLD_DEEPBIND])
def test_a_plug_in_that_brings_the_driver_is_counted(mode, options):
    script = f"import ctypes; ctypes.CDLL('{PROGRAMS}/libways_in_plugin.so', {mode}).linked()"
    result = profile(sys.executable, "-c", script, options=options, env=fake.environment())
    assert result["run"]["trusted"], result["run"]["caveats"]
    assert (result["totals"]["h2d"]["count"], result["totals"]["h2d"]["bytes"]) == (1, 100)


@in_both_modes
@pytest.mark.parametrize(
    ("way", "name"),
    [("unexported", "cuMemcpyUnexported"), ("later_version", "cuStreamSynchronize")],
)
def test_a_function_that_should_count_but_is_not_known_is_named_and_blocks(way, name, options):
    result = profile(PROGRAM, way, options=options, env=fake.environment())
    assert name in caveat_text(result, "unsupported-call")
    audit("gate", "--max-bytes", "1GB", status=UNTRUSTED)


@in_both_modes
def test_an_unknown_function_gets_all_its_arguments_and_its_time_is_kept(options):
    assert_one_upload(
        profile(PROGRAM, "unknown_and_slow", options=options, env=fake.environment()), "linked"
    )
    [(host_ns,)] = rows("SELECT host_ns FROM tallies WHERE api = 'cuSlowOfTheFuture'")
    assert host_ns >= 1_000_000


def test_work_that_passed_no_wrapper_is_found_by_its_record():
    result = profile(PROGRAM, "in_secret", env=fake.environment())
    assert result["totals"]["h2d"]["count"] == 2
    assert "matched no call" in str(result["run"]["caveats"])


@in_both_modes
def test_a_process_that_drops_the_preload_beside_one_that_keeps_it_blocks(options):
    script = f"{PROGRAM} linked && env -u LD_PRELOAD {PROGRAM} linked"
    result = profile("sh", "-c", script, options=options, env=fake.environment())
    assert "records-lost" in caveat_kinds(result, blocking=True)
    audit("gate", "--max-bytes", "1GB", status=UNTRUSTED)


@pytest.mark.parametrize(
    "way", ["at_the_top_of_a_fiber", "with_cancellation_pending", "after_a_jump"]
)
def test_an_awkward_caller_is_unharmed_and_counted(way):
    result = profile(PROGRAM, way, env=fake.environment())
    assert_one_upload(result, "after-jump" if way == "after_a_jump" else "linked")


def test_a_driver_that_is_loaded_again_and_again_is_still_wrapped():
    script = (
        "import ctypes, _ctypes\n"
        "for _ in range(100): _ctypes.dlclose(ctypes.CDLL('libcuda.so.1')._handle)\n"
        "cuda = ctypes.CDLL('libcuda.so.1'); cuda.cuInit(0); cuda.cuStreamSynchronize_v9()"
    )
    result = profile(sys.executable, "-c", script, env=fake.environment())
    assert "cuStreamSynchronize" in caveat_text(result, "unsupported-call")


def test_a_plug_in_that_takes_the_place_of_another_tools_cupti_is_counted():
    script = (
        "import ctypes, _ctypes; ctypes.CDLL('libcuda.so.1').cuInit(0)\n"
        "_ctypes.dlclose(ctypes.CDLL('libcupti.so.13')._handle)\n"
        f"ctypes.CDLL('{PROGRAMS}/libways_in_plugin.so').linked()"
    )
    result = profile(
        sys.executable, "-c", script, options=["--counts-only"], env=fake.environment()
    )
    assert result["totals"]["h2d"]["count"] == 1


def test_opencl_starting_first_takes_nothing_from_cuda():
    """NVIDIA's OpenCL calls the injection too, and MPI starts it to survey the hardware."""
    script = (
        "import ctypes, os; ctypes.CDLL(os.environ['CUDA_INJECTION64_PATH']).InitializeInjection();"
        f"ctypes.CDLL('{PROGRAMS}/libways_in_plugin.so').linked()"
    )
    result = profile(sys.executable, "-c", script, env=fake.environment())
    assert result["run"]["trusted"], result["run"]["caveats"]
    assert (result["totals"]["h2d"]["count"], result["run"]["timed_share"]) == (1, 1)


@pytest.mark.parametrize(("options", "is_loaded"), [([], True), (["--counts-only"], False)])
def test_only_timing_loads_cupti(options, is_loaded):
    script = (
        f"import ctypes; ctypes.CDLL('{PROGRAMS}/libways_in_plugin.so').linked();"
        "print('libcupti' in open('/proc/self/maps').read())"
    )
    run = audit("run", *options, sys.executable, "-c", script, env=fake.environment())
    assert run.stdout == f"{is_loaded}\n"
    assert report()["totals"]["h2d"]["count"] == 1
