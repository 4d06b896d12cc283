"""Builds small host programs from text, for dry runs."""

import subprocess
import textwrap
from pathlib import Path

from support import audit, report
from support.gating import NVCC

TOOLKIT = Path(NVCC).resolve().parent.parent
HEAD = "#include <cuda_runtime_api.h>\nstatic char h[1 << 20], *d;\n"
UP, DOWN = "cudaMemcpyHostToDevice", "cudaMemcpyDeviceToHost"


def build(text, name="p.c", flags=("-g", "-O1"), head=HEAD, libraries=()):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(head + textwrap.dedent(text))
    folder = TOOLKIT / "lib64"
    if name.endswith(".cu"):
        subprocess.run([NVCC, *flags, name, "-o", "p", *libraries], check=True)
        return
    compiler = "cc" if name.endswith(".c") else "c++"
    link = [f"-L{folder}", f"-L{folder}/stubs", f"-Wl,-rpath,{folder}", *libraries, "-lcudart"]
    subprocess.run([compiler, *flags, f"-I{TOOLKIT}/include", name, "-o", "p", *link], check=True)


def run(*arguments, options=(), **run_options):
    audit("run", "--dry-run", *options, "./p", *arguments, **run_options)
    return report()


def line(text, name="p.c"):
    [number] = [n for n, each in enumerate(Path(name).read_text().splitlines(), 1) if text in each]
    return number
