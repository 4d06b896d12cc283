"""Builds small host programs from text, for dry runs."""

import subprocess
import textwrap
from pathlib import Path

from support import audit, report
from support.toolkit import NVCC, host_flags, library_folders

HEAD = "#include <cuda_runtime_api.h>\nstatic char h[1 << 20], *d;\n"
UP, DOWN = "cudaMemcpyHostToDevice", "cudaMemcpyDeviceToHost"


def build(text, name="p.c", flags=("-g", "-O1"), head=HEAD, libraries=()):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(head + textwrap.dedent(text))
    if name.endswith(".cu"):
        subprocess.run([NVCC, *flags, name, "-o", "p", *libraries], check=True)
        return
    compiler = "cc" if name.endswith(".c") else "c++"
    # A stub stands in for the driver only while linking.
    paths = [f"-Wl,-rpath,{folder}" for folder in library_folders() if folder.name != "stubs"]
    link = [*paths, *libraries, "-lcudart"]
    subprocess.run([compiler, *flags, *host_flags(), name, "-o", "p", *link], check=True)


def run(*arguments, options=(), **run_options):
    audit("run", "--dry-run", *options, "./p", *arguments, **run_options)
    return report()


def line(text, name="p.c"):
    [number] = [n for n, each in enumerate(Path(name).read_text().splitlines(), 1) if text in each]
    return number
