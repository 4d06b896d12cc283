/* What the analysis sees: each call joined with what the device did for it, in call order. */
#ifndef AUDIT_EVENT_H
#define AUDIT_EVENT_H

#include "base/measure.h"
#include "record.h"

/* CLOCK_REALTIME nanoseconds. Both are 0 when not measured, as always in a dry run. */
typedef struct {
    uint64_t start_ns;
    uint64_t end_ns;
} Interval;

static inline Measure interval_length_ns(Interval interval)
{
    return interval.end_ns == 0 ? NOT_MEASURED : (Measure)(interval.end_ns - interval.start_ns);
}

/* The running times of one row of `tallies`; they are final when passes finish. */
typedef struct {
    int64_t id;
    Measure exposed_ns;
    Measure idle_after_ns;
    Measure pending_idle_ns; /* the timeline's own */
} TallyTimes;

/* Ids are the capture's, and 0 is none. Texts are interned: they live as long as the import and
 * can be compared by pointer. */
typedef struct {
    CallKind kind;     /* a successful event is never KIND_COPY unless its record was lost */
    uint16_t flags;    /* CALL_ flags; every replayed node has CALL_FROM_GRAPH */
    MemoryKind memory; /* a copy's host side, or what is allocated or freed */
    const char *api;
    const char *error; /* NULL for success */
    int64_t stack_id;  /* 0 for device work that no call explains */
    int64_t device_id;
    uint32_t thread;
    uint32_t stream;
    uint32_t count; /* 1, except for unexplained work that stands for several copies */
    uint64_t bytes;
    uint64_t time_ns; /* when it was called, in a dry run too */
    Interval host;
    Interval device;

    uint64_t destination; /* also the address of a memset, allocation or free */
    uint64_t source;
    uint64_t hash;
    uint32_t content; /* CONTENT_ flags */
    bool is_managed;  /* a copy's device side; set by the buffers pass */

    int64_t shape_id;
    bool declared;
    Precision precision;
    uint64_t declared_flops;
    uint64_t declared_bytes;
    uint64_t live_device_bytes; /* set by the buffers pass */

    TallyTimes *tally; /* set before passes observe it; the same for events of one tally */
} Event;

/* A record that is not a call, in its place among the calls. */
typedef struct {
    RecordType type;
    const char *text;  /* a range's name or a label */
    int64_t device_id; /* of a migration or counters */
    int64_t shape_id;  /* of counters */
    union {
        RangeRecord range;
        LabelRecord label;
        ContentRecord content;
        MigrationRecord migration;
        CountersRecord counters;
        OverheadRecord overhead;
    };
} Note;

#endif
