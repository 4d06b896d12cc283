"""A spool that has lost records is refused, and never taken for a shorter run."""

import os
from pathlib import Path

import pytest
from support import audit, recording, report, spools
from support.recorder import SCENARIOS, run, whole_uploads
from support.spool import PROCESS_HEAD, SEGMENT_BYTES, VERSION

BLOCK_BYTES = 4096
CALLS = 25_000  # at about 200 bytes each, they reach a third segment


def kept_segments(*command):
    run(*command, options=["--keep-spool"])
    os.remove("audit.db")
    return sorted(Path().glob("*.spool-*/*/[0-9]*.seg"))


def zero(path, offset, size=BLOCK_BYTES):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(bytes(size))


def refusal():
    [spool] = spools()
    before = sorted(Path().rglob("*"))
    message = audit("import", spool, status=2).stderr
    assert sorted(Path().rglob("*")) == before
    return message


def test_spools_written_by_hand_have_the_recorders_version():
    description = kept_segments(SCENARIOS, "uploads", 1, 4)[0].parent / "process"
    assert PROCESS_HEAD.unpack_from(description.read_bytes())[1] == VERSION


@pytest.mark.parametrize("number", [0, 1, 2])
def test_a_missing_segment_is_named(number):
    segments = kept_segments(SCENARIOS, "uploads", CALLS, 4)
    assert len(segments) == 3
    segments[number].unlink()
    assert f"{segments[number].name}: it is missing" in refusal()


@pytest.mark.parametrize(
    "number, offset",
    [(2, 0), (2, BLOCK_BYTES), (1, 0), (1, SEGMENT_BYTES - 3 * BLOCK_BYTES), (0, BLOCK_BYTES)],
)
def test_a_block_of_zeros_is_damage(number, offset):
    zero(kept_segments(SCENARIOS, "uploads", CALLS, 4)[number], offset)
    assert "damaged" in refusal()


def test_zeros_in_place_of_a_segments_last_record_are_damage():
    first = kept_segments(SCENARIOS, "uploads", CALLS, 4)[0]
    offset = size = 0
    for _, body in recording.records(first.parent):
        if offset + size + len(body) + 8 > SEGMENT_BYTES:
            break
        offset, size = offset + size, len(body) + 8
    zero(first, offset, size)
    assert f"{first.name}: it is damaged at byte {offset}" in refusal()


def test_zeros_in_place_of_a_processs_description_are_damage():
    description = kept_segments(SCENARIOS, "uploads", 1, 4)[0].parent / "process"
    zero(description, 0, description.stat().st_size)
    assert "damaged" in refusal()


def test_records_from_after_the_end_are_imported_and_missed():
    [segment] = kept_segments(SCENARIOS, "late")
    [spool] = spools()
    audit("import", "--keep-spool", spool)
    assert whole_uploads(report()) == (2, 107)
    sizes = [len(body) + 8 for _, body in recording.records(segment.parent)]
    zero(segment, sum(sizes[:-1]), sizes[-1])
    assert "damaged" in refusal()


def test_the_stated_end_is_only_a_lower_bound():
    description = kept_segments(SCENARIOS, "uploads", CALLS, 4)[0].parent / "process"
    data = description.read_bytes()
    extent = (1).to_bytes(4, "little") + (8).to_bytes(4, "little")
    description.write_bytes(data[: PROCESS_HEAD.size] + extent + data[PROCESS_HEAD.size + 8 :])
    audit("import", description.parents[1])
    assert whole_uploads(report()) == (CALLS, 4 * CALLS)
