"""One solver, in C++ and in Python, and the edits that a pull request makes to it.

A program is one text, in which "=== name" starts each file. An edit replaces every match of some
texts. "GUILTY" marks the line that the gate must name."""

import re
from typing import NamedTuple

# The fake's kernels do nothing, so `compute` does their work.
CXX = """=== gpu.h
#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
static CUfunction kernel;
static char field[1 << 20];
static CUdeviceptr start()
{
    CUcontext context; CUmodule module; CUdeviceptr d;
    cuInit(0); cuDevicePrimaryCtxRetain(&context, 0); cuCtxSetCurrent(context);
    cuModuleLoadData(&module, ".version 8.0"); cuModuleGetFunction(&kernel, module, "step");
    cuMemAlloc(&d, sizeof field);
    return d;
}
static void compute(CUdeviceptr d, int value)
{
    cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0);
    auto store = (void (*)(CUdeviceptr, int))dlsym(RTLD_DEFAULT, "fake_cuda_store");
    if (store) store(d, value);
}
=== solver.cpp
#include "gpu.h"
static int residual(CUdeviceptr d)
{
    int value;
    cuMemcpyDtoH(&value, d, 4);
    return value;
}
// end of helpers
static int solve(CUdeviceptr d)
{
    int steps = 0, left, energy = 0, spare;
    auto sample = [&] {
        cuMemcpyDtoH(&energy, d + 4, 4);
    };
#pragma omp parallel num_threads(1)
    do {
        compute(d + 4, 100 + steps);
        sample();
        compute(d, 30 - ++steps);
        left = residual(d);
    } while (left > 0);
    return steps;
}
int main()
{
    CUdeviceptr d = start();
    cuMemcpyHtoD(d, field, 4096);
    int steps = solve(d);
    compute(d, 7);
    printf("%d %d\\n", steps, residual(d));
    cuMemcpyDtoH(field, d, sizeof field);
    return 0;
}
"""

PYTHON = """=== site-packages/gpu.py
from ctypes import *
cuda = CDLL("libcuda.so.1")
kernel = c_void_p()
def start():
    context, module, d = c_void_p(), c_void_p(), c_uint64()
    cuda.cuInit(0); cuda.cuDevicePrimaryCtxRetain(byref(context), 0); cuda.cuCtxSetCurrent(context)
    cuda.cuModuleLoadData(byref(module), b".version 8.0")
    cuda.cuModuleGetFunction(byref(kernel), module, b"step")
    cuda.cuMemAlloc_v2(byref(d), c_size_t(1 << 20))
    return int.from_bytes(d, "little")
def compute(d, value):
    cuda.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, None, None)
    if hasattr(cuda, "fake_cuda_store"): cuda.fake_cuda_store(c_uint64(d), value)
def upload(d, size): cuda.cuMemcpyHtoD_v2(c_uint64(d), bytes(size), c_size_t(size))
def download(d, size):
    data = create_string_buffer(size)
    cuda.cuMemcpyDtoH_v2(data, c_uint64(d), c_size_t(size))
    return int.from_bytes(data.raw[:4], "little")
def wait(): cuda.cuCtxSynchronize()
=== solver.py
from gpu import *
def residual(d):
    value = download(d, 4)
    return value
# end of helpers
def solve(d):
    steps, left = 0, 99
    sample = lambda: download(d + 4, 4)
    while left > 0:
        compute(d + 4, 100 + steps)
        sample()
        steps += 1
        compute(d, 30 - steps)
        left = residual(d)
    return steps
def main():
    d = start()
    upload(d, 4096)
    steps = solve(d)
    compute(d, 7)
    print(steps, residual(d))
    download(d, 1 << 20)
main()
"""
OUTPUT = "30 7\n"
SAME, MOVED, ADDED, REMOVED, STEERED = "same", "moved", "added", "removed", "steered"


class Edit(NamedTuple):
    outcome: str
    cxx: dict[str, str]
    python: dict[str, str]


def both(outcome, changes):
    return Edit(outcome, changes, changes)


def added(before, cxx, python):
    """Puts a guilty line into the loop."""
    return Edit(
        ADDED,
        {f"        {before}": f"        {cxx} // GUILTY\n        {before}"},
        {f"        {before}": f"        {python}  # GUILTY\n        {before}"},
    )


def moved_out(text, start, end, file, reference):
    """Moves the text from `start` up to `end` into a file of its own."""
    part = text[text.index(start) : text.index(end)]
    return {part: reference, "=== solver": f"=== {file}{part}=== solver"}


EDITS = {
    "rename variables": both(SAME, {"value": "norm", "left": "err"}),
    "rename a function": both(MOVED, {"residual": "distance"}),
    "rename the outer function": both(SAME, {"solve(": "iterate("}),
    "rename the file": both(MOVED, {"=== solver": "=== jacobi"}),
    "reformat": Edit(
        SAME,
        {"(&value, d, 4)": "(\n&value,\nd,\n4\n)", "left = residual(d)": "left =\nresidual( d )"},
        {"download(d, 4)": "download(\nd,\n4,\n)", "= residual(d)": "= (\nresidual( d )\n)"},
    ),
    "add comments": Edit(
        SAME,
        {'"gpu.h"\n': '"gpu.h"\n// (one\n// two\n', "residual(d);": "residual(d); // steers :)"},
        {"*\ndef res": "*\n# (one\n# two\ndef res", "= residual(d)": "= residual(d)  # steers :)"},
    ),
    "add a lambda and a parallel region": Edit(
        SAME,
        {
            "    auto sample": "    auto clear = [&] { spare = 0; };\n"
            "#pragma omp parallel num_threads(1)\n    clear();\n    auto sample"
        },
        {"    sample =": "    (lambda: 0)()\n    sample ="},
    ),
    "extract a helper": Edit(
        MOVED,
        {
            "cuMemcpyDtoH(&energy, d + 4, 4);": "fetch(&energy, d + 4);",
            "cuMemcpyDtoH(&value, d, 4);": "fetch(&value, d);",
            "static int residual": "static void fetch(int *to, CUdeviceptr from)\n"
            "{\n    cuMemcpyDtoH(to, from, sizeof *to);\n}\nstatic int residual",
        },
        {
            "download(d + 4, 4)": "fetch(d + 4)",
            "download(d, 4)": "fetch(d)",
            "def residual": "def fetch(at):\n    return download(at, 4)\ndef residual",
        },
    ),
    "inline a helper": Edit(
        MOVED,
        {"left = residual(d);": "cuMemcpyDtoH(&left, d, 4);"},
        {"left = residual(d)": "left = download(d, 4)"},
    ),
    "move a function to another file": Edit(
        MOVED,
        moved_out(CXX, "static int residual", "// end", "norms.h\n", '#include "norms.h"\n'),
        moved_out(
            PYTHON,
            "def residual",
            "# end",
            "norms.py\nfrom gpu import *\n",
            "from norms import *\n",
        ),
    ),
    "add a copy": added("sample()", "cuMemcpyDtoH(field, d, 1 << 19);", "download(d, 1 << 19)"),
    "add a scalar read": added("sample()", "cuMemcpyDtoH(&spare, d + 8, 4);", "download(d + 8, 4)"),
    "add a read through the helper": added("left = res", "residual(d + 8);", "residual(d + 8)"),
    "add a wait": added("left = res", "cuCtxSynchronize();", "wait()"),
    "swap a copy for a smaller one elsewhere": Edit(
        ADDED,
        {
            "    cuMemcpyHtoD(d, field, 4096);\n": "",
            "    return steps;": "    cuMemcpyHtoD(d + 8, &spare, 4); // GUILTY\n    return steps;",
        },
        {
            "    upload(d, 4096)\n": "",
            "    return steps": "    upload(d + 64, 4)  # GUILTY\n    return steps",
        },
    ),
    "remove a scalar read": Edit(REMOVED, {"        sample();\n": ""}, {"        sample()\n": ""}),
    "remove the last copy": Edit(
        REMOVED,
        {"    cuMemcpyDtoH(field, d, sizeof field);\n": ""},
        {"    download(d, 1 << 20)\n": ""},
    ),
    "stop sooner": both(STEERED, {"left > 0": "left > 10"}),
    "go on for longer": both(STEERED, {"left > 0": "steps < 40"}),
}


def files_of(text, changes):
    """Returns each file's text, once the changes are made."""
    for old, new in changes.items():
        assert old in text, old
        text = text.replace(old, new)
    parts = re.split(r"^=== (.*)\n", text, flags=re.M)
    return dict(zip(parts[1::2], parts[2::2], strict=True))
