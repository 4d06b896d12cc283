"""Trains a small network on several ranks. Run it under torchrun.

Arguments: `ddp`, `fsdp` or `fsdp2`, and any of the words that are looked up in `sys.argv` below.
"""

import contextlib
import copy
import os
import sys
import time

import torch
import torch.distributed as dist
from torch.distributed.algorithms.ddp_comm_hooks.default_hooks import fp16_compress_hook
from torch.distributed.fsdp import FullyShardedDataParallel, fully_shard
from torch.nn.parallel import DistributedDataParallel

STEPS, LAYERS, WIDTH = 20, 4, 512
rank = int(os.environ["RANK"])
# NCCL lets two ranks share a GPU if it takes them for two hosts.
if torch.cuda.device_count() == 1:
    os.environ.update(NCCL_HOSTID=f"host{rank}", NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1")
torch.cuda.set_device(rank % torch.cuda.device_count())
dist.init_process_group("nccl")

layers = [torch.nn.Linear(WIDTH, WIDTH, bias=False) for _ in range(LAYERS)]
net = torch.nn.Sequential(*layers).cuda()
if "ddp" in sys.argv:
    net = DistributedDataParallel(net, find_unused_parameters="unused" in sys.argv)
elif "fsdp" in sys.argv:
    net = FullyShardedDataParallel(net)
else:
    for part in [*layers, net]:
        fully_shard(part)
if "hook" in sys.argv:
    net.register_comm_hook(None, fp16_compress_hook)
optimizer = torch.optim.SGD(net.parameters(), lr=0.01)
batch = torch.ones(32, WIDTH, device="cuda")
twin = DistributedDataParallel(copy.deepcopy(net.module)) if "twin" in sys.argv else None
parts = 4 if "accumulate" in sys.argv else 1

for step in range(STEPS):
    if "slow" in sys.argv and rank == 1:
        time.sleep(0.02)
    if "fail" in sys.argv and rank == 1 and step == 3:
        raise RuntimeError("rank 1 fails")
    for part in range(parts):
        is_quiet = "no_sync" in sys.argv and part < parts - 1
        if "fsdp2" in sys.argv:
            net.set_requires_gradient_sync(not is_quiet)
        with net.no_sync() if is_quiet and "fsdp2" not in sys.argv else contextlib.nullcontext():
            loss = net(batch).sum()
            loss.backward()
            if "cleared" in sys.argv and part < parts - 1:
                net.zero_grad()
    if twin is not None:
        twin(batch).sum().backward()
    if "extra" in sys.argv:
        dist.all_reduce(batch)
    optimizer.step()
    optimizer.zero_grad()
    if "slow" in sys.argv:
        torch.cuda.synchronize()

if "steered" in sys.argv:
    rounds = torch.full((1,), 3.0 + rank, device="cuda")
    while rounds.item() < 100:
        rounds += 1
        dist.all_reduce(rounds, dist.ReduceOp.SUM)

dist.barrier()
dist.destroy_process_group()
