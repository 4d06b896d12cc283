"""A gradient scaler reads its overflow flag on every step, so the next batch is prepared late."""

import pair
import torch

STEPS = 50
fixed = pair.begin()
torch.manual_seed(0)
torch.set_num_threads(1)
layer = torch.nn.Linear(4096, 4096, device="cuda")
images = torch.randn(16384, 4096, device="cuda")
optimizer = torch.optim.AdamW(layer.parameters(), lr=1e-4, fused=fixed)
scaler = torch.amp.GradScaler()

pair.start()
for _ in range(STEPS):
    brightness = float(torch.rand(300_000).mean())  # stands for loading a batch
    optimizer.zero_grad()
    with torch.autocast("cuda", torch.float16):
        loss = (layer(images * brightness) - images).square().mean()
    scaler.scale(loss).backward()
    scaler.step(optimizer)  # PITFALL
    scaler.update()
pair.stop(float(layer.weight.detach().abs().sum()))
