"""The CUDA toolkit's folders. nvcc is asked, because it may be a wrapper kept elsewhere."""

import functools
import os
import re
import shutil
import subprocess
from pathlib import Path

NVCC = os.environ.get("CUDACXX") or shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc"


def ask_nvcc(*options):
    command = [NVCC, *options, "-x", "cu", os.devnull]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return done.stdout + done.stderr


@functools.cache
def headers():
    return Path(re.search(r"(\S+)/cuda_runtime\.h", ask_nvcc("-M"))[1]).resolve()


@functools.cache
def library_folders():
    """Those that nvcc links from. A distribution's toolkit may need none."""
    setting = re.search(r"^#\$ LIBRARIES=(.*)", ask_nvcc("--dryrun", "-E"), re.MULTILINE)
    folders = re.findall(r'-L([^"\s]+)', setting[1]) if setting else []
    return [Path(folder).resolve() for folder in folders]


def host_flags():
    """What a compiler other than nvcc needs to find the toolkit's headers and libraries."""
    return [f"-I{headers()}", *(f"-L{folder}" for folder in library_folders())]
