"""torchrun runs with no GPU."""

import os
from pathlib import Path

import pytest
from support import line_of
from support.collectives import (
    MODEL_BYTES,
    TRAIN,
    TRAIN_STEPS,
    collectives,
    torchrun,
    train_collectives,
)
from support.dry import run_dry

PYTHON = Path(os.environ["AUDIT_FRAMEWORKS"], "bin/python")


@pytest.mark.parametrize("wrapper", ["ddp", "fsdp2"])
def test_training_has_its_models_payloads_on_the_users_lines(wrapper):
    result, _ = run_dry(*torchrun(PYTHON, 2, wrapper), timeout=300)
    assert collectives(result) == train_collectives(wrapper, 2)
    assert result["run"]["trusted"]
    assert "repeated-reduction" not in {each["rule"] for each in result["findings"]}


@pytest.mark.parametrize(
    ("words", "repeated_bytes"),
    # DDP makes its buckets anew after the first pass, so the second pass's are new to the rule.
    [
        (["ddp"], (3 * TRAIN_STEPS - 1) * MODEL_BYTES),
        (["ddp", "unused"], 3 * TRAIN_STEPS * (MODEL_BYTES + 4 * 4)),  # an int for each parameter
        (["ddp", "hook"], (3 * TRAIN_STEPS - 1) * MODEL_BYTES // 2),
        (["fsdp2"], 3 * TRAIN_STEPS * MODEL_BYTES),
    ],
)
def test_accumulating_gradients_without_no_sync_is_found_on_the_backward_line(
    words, repeated_bytes
):
    result, _ = run_dry(*torchrun(PYTHON, 2, *words, "accumulate"), timeout=300)
    [found] = [each for each in result["findings"] if not each["minor"]]
    assert (found["rule"], found["line"]) == (
        "repeated-reduction",
        line_of(TRAIN, "loss.backward()"),
    )
    assert found["bytes"] == 2 * repeated_bytes


@pytest.mark.parametrize(
    "words", [["fsdp2", "accumulate", "no_sync"], ["ddp", "twin"], ["ddp", "accumulate", "cleared"]]
)
def test_gradients_that_are_reduced_once_in_several_passes_are_no_finding(words):
    result, _ = run_dry(*torchrun(PYTHON, 2, *words), timeout=300)
    assert "repeated-reduction" not in {each["rule"] for each in result["findings"]}
