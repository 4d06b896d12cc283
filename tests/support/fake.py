"""The fake driver and CUPTI of tests/fake, which drive the real shim with no GPU.

A C program links the CMake target `fake_cuda`; Python opens "libcuda.so.1" with ctypes. Either
calls cuInit and is then on device 0. Copies really copy. Any name given to cuModuleGetFunction is
a kernel, which does nothing.
"""

import os

from support import PROGRAMS

FOLDER = PROGRAMS / "fake"
DRIVER = FOLDER / "libcuda.so.1"
CUPTI = FOLDER / "libcupti.so.13"
PROGRAM = PROGRAMS / "scenarios_fake"

SETTINGS = {
    "cuda_init_error": "what cuInit returns",
    "cuda_version": "the driver's version, such as 12040",
    "cuda_devices": "how many devices there are",
    "cuda_first_uuid": "shifts the devices' UUIDs",
    "cuda_concurrent_managed": "1: the host may touch managed memory while a kernel runs",
    "cuda_kernel_ns": "how long every kernel takes",
    "cuda_never_idle": "1: no stream ever says that its work is done",
    "cupti_log": "1: prints subscribe, on, off and finalize as they happen",
    "cupti_version": "CUPTI's version",
    "cupti_subscribe_error": "what cuptiSubscribe returns",
    "cupti_keep": "how many activity records arrive; the rest vanish",
    "cupti_fatal_at": "the record at which a fatal error is announced",
    "cupti_dropped": "how many records are said to be dropped",
    "cupti_dropped_error": "what asking for that number returns",
    "cupti_times": "spoils device times: zero, reversed, huge or early",
    "cupti_misuse_buffers": "1: writes to a buffer after exit, and completes a foreign one",
    "cupti_managed_error": "what turning on migration records returns",
    "cupti_profiler_error": "what turning on counters returns",
}


def environment(**settings):
    """For the `env` of support.audit and support.profile."""
    assert settings.keys() <= SETTINGS.keys()
    search = os.pathsep.join(filter(None, [str(FOLDER), os.environ.get("LD_LIBRARY_PATH")]))
    chosen = {f"FAKE_{name.upper()}": str(value) for name, value in settings.items()}
    return {"LD_LIBRARY_PATH": search, "AUDIT_CUPTI": str(CUPTI), **chosen}
