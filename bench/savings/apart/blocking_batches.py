"""Accelerate waits for each batch to go up, and so for the step before it."""

import pair
import torch
from accelerate import Accelerator, DataLoaderConfiguration

STEPS = 60
fixed = pair.begin()
torch.manual_seed(0)
torch.set_num_threads(1)
weight = torch.randn(4096, 4096, device="cuda") / 64
images = torch.randn(4096, 4096, device="cuda")
total = torch.zeros((), device="cuda")
accelerator = Accelerator(dataloader_config=DataLoaderConfiguration(non_blocking=fixed))
loader = accelerator.prepare(
    torch.utils.data.DataLoader(torch.rand(STEPS, 4096), batch_size=1, pin_memory=True)
)

pair.start()
for scales in loader:  # PITFALL
    brightness = float(torch.rand(400_000).mean())  # stands for the host's share of a step
    total += ((images * scales * brightness) @ weight).abs().mean()
pair.stop(float(total))
