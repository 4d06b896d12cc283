"""A filter inverts a small matrix on each step, and PyTorch waits to learn whether that worked."""

import pair
import torch

STEPS = 100
fixed = pair.begin()
torch.manual_seed(0)
torch.set_num_threads(1)
samples = torch.randn(8, 1024, 2048, device="cuda")
mixer = torch.randn(2048, 2048, device="cuda") / 45
total = torch.zeros((), device="cuda")
torch.linalg.inv(torch.eye(8, device="cuda").repeat(8, 1, 1))  # loads the solver

pair.start()
for _ in range(STEPS):
    gain = float(torch.rand(200_000).mean())  # stands for the host's share of a step
    features = (samples @ mixer)[..., :8] * gain
    spread = features.mT @ features
    inverse = torch.linalg.inv_ex(spread)[0] if fixed else torch.linalg.inv(spread)  # PITFALL
    total += inverse.abs().sum()
pair.stop(float(total))
