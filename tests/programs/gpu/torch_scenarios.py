"""PyTorch programs with planted copies. The argument names one."""

import os
import sys

import torch


def profiled():
    torch.ones(1000).cuda()  # @before-profiler
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]):
        torch.ones(2000).cuda()  # @in-profiler
    torch.ones(3000).cuda()  # @after-profiler


def device_uploads_seen_by_profiler():
    """The profiler comes after a sampled run has stopped timing, and before it starts again."""
    one = torch.ones(1, device="cuda")
    for _ in range(400_000):
        one.add_(1)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        for _ in range(7):
            torch.ones(2000).cuda()  # @beside-profiler
    for _ in range(100_000):
        one.sub_(1)
    assert one.item() == 300_001
    print(sum("HtoD" in event.name for event in profiler.events()))


def loader():
    torch.cuda.init()
    data = torch.utils.data.TensorDataset(torch.ones(40, 250))
    for (batch,) in torch.utils.data.DataLoader(data, batch_size=4, num_workers=2, pin_memory=True):
        batch.to("cuda", non_blocking=True)  # @batch
    torch.cuda.synchronize()


def graphed():
    values = torch.ones(1000).pin_memory()
    on_device = torch.empty(1000, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        on_device.copy_(values, non_blocking=True)  # @captured
    for _ in range(5):
        graph.replay()
    torch.cuda.synchronize()


def ranked():
    torch.ones(1000 * (1 + int(os.environ["RANK"]))).cuda()  # @rank


if __name__ == "__main__":
    globals()[sys.argv[1]]()
