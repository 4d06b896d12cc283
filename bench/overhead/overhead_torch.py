#!/usr/bin/env python3
"""overhead_torch.py small|deep|ddp|resnet|generate [--profiler]

Each line of input is a number of steps, and is answered with the seconds that they took. With
--profiler, they run under PyTorch's profiler."""

import atexit
import os
import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import chain
from pathlib import Path

import torch
from torch import Tensor, nn

WIDTH = 128
DEEP_FRAMES = 100
Step = Callable[[], float]


def training_step(model: nn.Module, batch: Tensor, loss_of: Callable[[Tensor], Tensor]) -> Step:
    weights = list(model.cuda().parameters())

    def step() -> float:
        loss = loss_of(batch.cuda(non_blocking=True))
        model.zero_grad()
        loss.backward()
        with torch.no_grad():  # torch.optim would spend seconds importing the compiler
            for weight in weights:
                weight.sub_(weight.grad, alpha=0.001)
        return float(loss.item())

    return step


def transformer_step(wrap: Callable[[nn.Module], nn.Module] = lambda layer: layer) -> Step:
    model = wrap(nn.TransformerEncoderLayer(WIDTH, 4, 2 * WIDTH, batch_first=True).cuda())
    batch = torch.randn(8, 16, WIDTH)
    return training_step(model, batch, lambda inputs: nn.functional.mse_loss(model(inputs), inputs))


def distributed_step() -> Step:
    """The small step, under DDP with small buckets. One rank keeps it bound by the host."""
    store = torch.distributed.HashStore()
    torch.distributed.init_process_group("nccl", store=store, rank=0, world_size=1)
    atexit.register(torch.distributed.destroy_process_group)
    return transformer_step(partial(nn.parallel.DistributedDataParallel, bucket_cap_mb=0.1))


def convolution(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Module:
    layer = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs))


class Bottleneck(nn.Module):  # type: ignore[misc]
    def __init__(self, inputs: int, width: int, stride: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            convolution(inputs, width, 1),
            nn.ReLU(inplace=True),
            convolution(width, width, 3, stride),
            nn.ReLU(inplace=True),
            convolution(width, 4 * width, 1),
        )
        is_first = inputs != 4 * width
        self.shortcut = convolution(inputs, 4 * width, 1, stride) if is_first else nn.Identity()

    def forward(self, images: Tensor) -> Tensor:
        return torch.relu_(self.body(images) + self.shortcut(images))


def resnet_step() -> Step:
    """ResNet-50 on 32 images in mixed precision, where the host is the slower side."""
    with torch.device("cuda"):
        model = nn.Sequential(
            convolution(3, 64, 7, 2), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)
        )
        inputs = 64
        for width, blocks in (64, 3), (128, 4), (256, 6), (512, 3):
            for block in range(blocks):
                model.append(Bottleneck(inputs, width, 2 if block == 0 and width > 64 else 1))
                inputs = 4 * width
        model.extend([nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(inputs, 1000)])
        labels = torch.randint(1000, (32,))

    def loss_of(images: Tensor) -> Tensor:
        with torch.autocast("cuda", torch.float16):
            return nn.functional.cross_entropy(model(images), labels)

    return training_step(model, torch.randn(32, 3, 224, 224).pin_memory(), loss_of)


def descend(frames: int, step: Step) -> float:
    return descend(frames - 1, step) if frames > 0 else step()


def deep_step() -> Step:
    return partial(descend, DEEP_FRAMES, transformer_step())


def generation() -> Callable[[], Step]:
    """A Llama of eight layers decodes 16 tokens. Importing it takes seconds, and needs no CUDA."""
    from transformers import LlamaConfig, LlamaForCausalLM

    def build() -> Step:
        sizes = LlamaConfig(hidden_size=512, intermediate_size=1024, num_hidden_layers=8)
        with torch.device("cuda"):
            model = LlamaForCausalLM(sizes).half().eval()
            prompt = torch.randint(1000, (1, 32))
        settings = {"min_new_tokens": 16, "max_new_tokens": 16, "pad_token_id": 0}
        return lambda: float(model.generate(prompt, do_sample=False, **settings)[0, -1])

    return build


def share_two_cores() -> None:
    """Every side gets the same two, for this thread and the backward pass's."""
    cores = sorted(os.sched_getaffinity(0))[-2:]
    for thread in Path("/proc/self/task").iterdir():
        if int(thread.name) == os.getpid() or "autograd" in (thread / "comm").read_text():
            os.sched_setaffinity(int(thread.name), cores)


def main() -> None:
    builders: dict[str, Callable[[], Step]] = {
        "small": transformer_step,
        "deep": deep_step,
        "ddp": distributed_step,
        "resnet": resnet_step,
    }
    build = generation() if sys.argv[1] == "generate" else builders[sys.argv[1]]
    first_line = sys.stdin.readline()  # CUDA starts with the first turn
    if not first_line:
        return
    step = build()
    step()
    share_two_cores()
    if "--profiler" in sys.argv:
        profiler = torch.profiler.profile(with_stack=True)  # as audit gives Python lines too
        profiler.start()
    for line in chain([first_line], sys.stdin):
        start_s = time.perf_counter()
        for _ in range(int(line)):
            step()
        print(time.perf_counter() - start_s, flush=True)
    if "--profiler" in sys.argv:
        os._exit(0)  # the profiler would now spend seconds on a trace that nobody reads


if __name__ == "__main__":
    main()
