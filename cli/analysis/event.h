/* Defines what the passes are given, in call order: events, and the notes between them. */
#ifndef AUDIT_EVENT_H
#define AUDIT_EVENT_H

#include "record.h"
#include "timing/times.h"

#include <stddef.h>

typedef struct TallyRow TallyRow;

/* A call, joined with what the device did for it. Ids are the capture's, and 0 is none. Texts are
 * interned: they live as long as the import and can be compared by pointer. */
typedef struct {
    CallKind kind;     /* It stays KIND_COPY only if the call failed or its direction is unknown. */
    uint16_t flags;    /* CALL_ flags. Every node of a launched graph has CALL_FROM_GRAPH. */
    MemoryKind memory; /* A copy's host side, or what is allocated or freed */
    const char *api;
    const char *error; /* NULL for success */
    int64_t stack_id;  /* 0 for device work that matches no call */
    bool is_tuning;    /* A compiler's autotuner made the call. */
    bool on_worker;    /* A framework started the thread, as PyTorch does for the backward pass. */
    bool in_optimizer; /* The call is part of an optimizer's step. */
    bool runs_no_script; /* The process runs Python, but the thread was in none of it. */
    int64_t device_id;
    uint32_t thread;
    uint32_t stream;
    uint32_t count; /* 1, except where a record that matches no call stands for several copies */
    uint64_t bytes;
    uint64_t time_ns; /* When it was called. A dry run knows this, but neither of the intervals. */
    Interval host;
    Interval device;
    bool is_estimated;     /* Nothing timed the work, and `device` is the estimator's. */
    Interval unknown_work; /* When the call was waiting for work that could not be estimated */

    uint64_t destination; /* Also the address of a memset, allocation or free */
    uint64_t source;
    CollectiveDetail collective;
    Measure rows;     /* Of a strided copy or memset. An older spool does not measure them. */
    uint32_t context; /* The CUDA context of an allocation or a reset; see MemoryDetail. */
    uint64_t hash;
    uint32_t content; /* CONTENT_ flags */

    const char *kernel; /* A launch's symbol */
    int64_t shape_id;
    bool declared; /* The program declared the launch's work, in the next three fields. */
    Precision precision;
    uint64_t declared_flops;
    uint64_t declared_bytes;

    /* The buffers pass and the tallies pass fill these in, before any pass observes the event. */
    bool is_managed; /* A copy's device side is managed memory. */
    bool is_whole;   /* A copy within the device is of one whole allocation to another. */
    uint64_t live_device_bytes; /* At a launch */
    TallyRow *tally;
} Event;

/* Work is what runs on the device: a copy, a memset or a kernel. */
static inline bool event_is_work(const Event *event)
{
    return event->kind <= KIND_LAUNCH;
}

/* An incidental call was recorded only because it took long. Their number changes from run to run,
 * so only their time counts. */
static inline bool event_is_incidental(const Event *event)
{
    return event->kind == KIND_OTHER && event->error == NULL;
}

/* A note is a record that is not a call, in its place among the calls. */
typedef struct {
    RecordType type;
    const char *text;  /* A range's name, or a label */
    int64_t device_id; /* Of a migration or counters */
    int64_t shape_id;  /* Of counters */
    int64_t stack_id;  /* Where the host faulted or was sampled, or 0 */
    union {
        RangeRecord range;
        LabelRecord label;
        ContentRecord content;
        MigrationRecord migration;
        CountersRecord counters;
        OverheadRecord overhead;
        SampleRecord sample;
    };
} Note;

#endif
