"""Turns a spool that was timed whole into one in which only stretches were timed."""

import struct
from pathlib import Path

from support.spool import (
    ASYNC,
    AWAITS,
    DEFINES_NODE,
    FROM_GRAPH,
    ON_BLOCKING,
    ON_LEGACY,
    ON_NON_BLOCKING,
    RECORDS,
    SEGMENT_BYTES,
    UNTIMED,
    Process,
)

CALL = struct.Struct("<IIHH7I3Q")
ACTIVITY = struct.Struct("<IIHH5I")
FLAGS, CORRELATION, THREAD, STREAM, START, END = 3, 4, 8, 10, 11, 12
NODE, RAN_ON = 5, 7  # These two are an activity record's.


def read_process(folder):
    """The records of one process's folder, ready to be written again."""
    process = Process(False, 100, -1, -1, "ended")
    for segment in sorted(Path(folder).glob("0*.seg")):
        data, at = segment.read_bytes(), 0
        while at < SEGMENT_BYTES and (size := struct.unpack_from("<I", data, at)[0]):
            process.records.append(data[at : at + size])
            at += size
    return process


def of_type(record, name):
    return struct.unpack_from("<I", record, 4)[0] == RECORDS[name]


def changed(record, changes):
    fields = list(CALL.unpack_from(record))
    for place, value in changes.items():
        fields[place] = value
    return CALL.pack(*fields) + record[CALL.size :]


def untimed(record, ran, definitions):
    """An untimed call, and after a graph's launch its nodes."""
    call = CALL.unpack_from(record)
    yield changed(record, {FLAGS: call[FLAGS] & ~AWAITS | UNTIMED, CORRELATION: 0})
    flags = UNTIMED | FROM_GRAPH | ASYNC | call[FLAGS] & (ON_LEGACY | ON_BLOCKING | ON_NON_BLOCKING)
    shared = {place: call[place] for place in (THREAD, STREAM, END)}
    for node in sorted(each[NODE] for each in ran if each[NODE]):
        yield changed(definitions[node], {**shared, FLAGS: flags, CORRELATION: 0, START: call[END]})


def hide_times(process, is_timed):
    """`is_timed` gets the share of the work that came before each call."""
    ran, definitions, kept = {}, {}, []
    for record in process.records:
        if of_type(record, "activity"):
            activity = ACTIVITY.unpack_from(record)
            ran.setdefault(activity[CORRELATION], []).append(activity)
    timed = {key for place, key in enumerate(sorted(ran)) if is_timed(place / len(ran))}
    for record in process.records:
        call = CALL.unpack_from(record) if of_type(record, "call") else None
        if call and call[FLAGS] & DEFINES_NODE:
            definitions[call[CORRELATION]] = record
        if call and call[FLAGS] & AWAITS and call[CORRELATION] in ran:
            activities = ran[call[CORRELATION]]
            record = changed(record, {STREAM: call[STREAM] or activities[0][RAN_ON]})
            is_hidden = call[CORRELATION] not in timed
            kept += untimed(record, activities, definitions) if is_hidden else [record]
        elif not of_type(record, "activity") or ACTIVITY.unpack_from(record)[CORRELATION] in timed:
            kept.append(record)
    process.records = kept
