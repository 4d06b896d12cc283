"""A compiled network still launches its short kernels one by one."""

import pair
import torch

STEPS = 300
fixed = pair.begin()
torch.manual_seed(0)
torch.set_grad_enabled(False)
with torch.device("cuda"):
    layers = [each for _ in range(16) for each in (torch.nn.Linear(128, 128), torch.nn.Tanh())]
    state = torch.randn(16, 128).half()
network = torch.compile(
    torch.nn.Sequential(*layers).half(), mode="reduce-overhead" if fixed else None
)
for _ in range(3):  # compiles, and records the graph
    state = network(state).clone()

pair.start()
for _ in range(STEPS):
    state = network(state).clone()  # PITFALL
pair.stop(float(state.float().abs().sum()))
