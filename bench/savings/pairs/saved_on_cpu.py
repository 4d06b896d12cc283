"""Activations that do not fit wait on the host for the backward pass, in ordinary memory."""

import pair
import torch

STEPS = 10
fixed = pair.begin()
torch.manual_seed(0)
images = torch.randn(2048, 1024, device="cuda")
gain = torch.ones((), device="cuda", requires_grad=True)

pair.start()
for _ in range(STEPS):
    with torch.autograd.graph.save_on_cpu(pin_memory=fixed):
        loss = (images * gain).sin().cos().mean()  # PITFALL
    loss.backward()  # PITFALL
pair.stop(float(gain.grad))
