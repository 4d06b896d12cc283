"""Each preview is compressed by the thread that should be queueing the next step."""

import zlib
from concurrent.futures import ThreadPoolExecutor

import pair
import torch

STEPS = 40
fixed = pair.begin()
torch.manual_seed(0)
weight = torch.randn(4096, 4096, device="cuda") / 64
image = torch.randn(4096, 4096, device="cuda")
sizes: list[int] = []


def save(preview: torch.Tensor) -> None:
    sizes.append(len(zlib.compress(preview.numpy().tobytes())))  # PITFALL


pair.start()
with ThreadPoolExecutor(1) as writer:
    for _ in range(STEPS):
        image = torch.tanh(image @ weight) * 2
        preview = (image[:256, :384] * 60).to(torch.int8).cpu()
        if fixed:
            writer.submit(save, preview)
        else:
            save(preview)  # PITFALL
pair.stop(sum(sizes))
