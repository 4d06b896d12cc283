"""The programs of tests/programs/nccl, and the payloads that their source gives."""

import socket
import subprocess

from support import KIB, MIB, ROOT, line_of
from support.toolkit import host_flags, library_folders

HALO, TRAIN = "tests/programs/nccl/halo.cpp", "tests/programs/nccl/train.py"
HALO_STEPS, TRAIN_STEPS = 50, 20
MODEL_BYTES = 4 * MIB


def build_halo(output, *flags):
    paths = [f"-Wl,-rpath,{folder}" for folder in library_folders() if folder.name != "stubs"]
    command = ["c++", "-g", "-O1", *host_flags(), ROOT / HALO, "-o", output, *paths, *flags]
    subprocess.run([*command, "-l:libnccl.so.2", "-lcudart"], check=True)
    return output


def torchrun(python, ranks, *words, script=ROOT / TRAIN):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    place = "--master-addr", "127.0.0.1", "--master-port", port
    return python, "-m", "torch.distributed.run", *place, "--nproc-per-node", ranks, script, *words


def collectives(result):
    """The count and bytes of each line's collectives."""
    sites = [site for site in result["sites"] if site["kind"] == "collective"]
    return {site["line"]: (site["count"], site["bytes"]) for site in sites}


def expected(source, ranks, rows):
    """Each row has a line's text, and its count and bytes on one rank."""
    return {line_of(source, text): (ranks * count, ranks * size) for text, count, size in rows}


def halo_collectives(ranks):
    """With the word `graph`."""
    rows = [
        ("ncclSend", HALO_STEPS, HALO_STEPS * 16 * KIB),
        ("ncclRecv", HALO_STEPS, HALO_STEPS * 16 * KIB),
        ("ncclMax", HALO_STEPS, HALO_STEPS * 8),
        ("ncclAllGather", 7, 7 * 400 * ranks),
        ("ncclInt,", 1, 4),
    ]
    return expected(HALO, ranks, rows)


def train_collectives(wrapper, ranks):
    each_step = TRAIN_STEPS * MODEL_BYTES
    rows = {
        # It compares the number of parameters and their shapes, and then sends the weights. After
        # the first step it agrees on two buckets.
        "ddp": [
            ("DistributedDataParallel(net,", 3, 8 * ranks + 4 * 32 + MODEL_BYTES),
            ("net(batch)", 2, 4 * (4 + 1) + 4 * 2),
            ("loss.backward()", 2 * TRAIN_STEPS - 1, each_step),
        ],
        "fsdp": [
            ("net(batch)", TRAIN_STEPS, each_step),
            ("loss.backward()", TRAIN_STEPS, each_step),
        ],
        # Each of four layers is gathered again for the backward pass.
        "fsdp2": [
            ("net(batch)", 4 * TRAIN_STEPS, each_step),
            ("loss.backward()", 8 * TRAIN_STEPS, 2 * each_step),
        ],
    }
    return expected(TRAIN, ranks, [*rows[wrapper], ("dist.barrier()", 1, 4)])
