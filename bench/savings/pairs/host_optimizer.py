"""An optimizer that is offloaded to the CPU makes several passes over each parameter."""

import pair
import torch

STEPS = 20
fixed = pair.begin()
torch.manual_seed(0)
torch.set_num_threads(4)
weight = torch.randn(2048, 2048, device="cuda")
master = weight.cpu().pin_memory().requires_grad_()
master.grad = torch.empty_like(master, pin_memory=True)
optimizer = torch.optim.AdamW([master], lr=0.01, fused=fixed)

pair.start()
for _ in range(STEPS):
    master.grad.copy_(torch.tanh(weight))  # stands for the backward pass
    optimizer.step()  # PITFALL
    weight.copy_(master.detach())
pair.stop(float(weight.abs().sum()))
