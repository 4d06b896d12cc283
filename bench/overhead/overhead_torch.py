#!/usr/bin/env python3
"""Times the training step of a small transformer layer. Each line of input is a number of steps,
and is answered with their mean time in ms. With --profiler, they run under PyTorch's profiler."""

import os
import sys
import time
from collections.abc import Callable

import torch

WIDTH = 128
WARM_UP_STEPS = 3


def make_step() -> Callable[[], float]:
    model = torch.nn.TransformerEncoderLayer(WIDTH, 4, 2 * WIDTH, batch_first=True).cuda()
    weights = list(model.parameters())
    batch = torch.randn(8, 16, WIDTH)

    def step() -> float:
        inputs = batch.cuda()
        loss = torch.nn.functional.mse_loss(model(inputs), inputs)
        model.zero_grad()
        loss.backward()
        with torch.no_grad():  # torch.optim would spend seconds importing the compiler
            for weight in weights:
                weight.sub_(weight.grad, alpha=0.01)
        return float(loss.item())

    return step


def step_ms(step: Callable[[], float], count: int) -> float:
    start_s = time.perf_counter()
    for _ in range(count):
        step()
    return (time.perf_counter() - start_s) * 1e3 / count


def main() -> None:
    step = make_step()
    # Every side gets the same two cores, for this thread and the backward pass's.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-2:])
    if "--profiler" in sys.argv:
        profiler = torch.profiler.profile(with_stack=True)  # as audit gives Python lines too
        profiler.start()
    for line in sys.stdin:
        step_ms(step, WARM_UP_STEPS)
        print(step_ms(step, int(line)), flush=True)
    if "--profiler" in sys.argv:
        os._exit(0)  # the profiler would now spend seconds on a trace that nobody reads


if __name__ == "__main__":
    main()
