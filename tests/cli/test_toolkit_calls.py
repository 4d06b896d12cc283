"""No function of the installed toolkit moves data unnoticed."""

from pathlib import Path

from support.calls import unaccounted_calls
from support.toolkit import headers

HEADER = headers() / "cuda.h"


def test_every_call_that_does_work_is_handled_or_named_as_unrecorded():
    assert unaccounted_calls(HEADER) == []


def test_a_new_call_is_noticed():
    Path("cuda.h").write_text(HEADER.read_text() + "CUresult CUDAAPI cuMemcpy4D(void);")
    assert unaccounted_calls(Path("cuda.h")) == ["cuMemcpy4D"]
