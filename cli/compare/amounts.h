/* The figures that a baseline holds for a site, and for each of its callers. */
#ifndef AUDIT_AMOUNTS_H
#define AUDIT_AMOUNTS_H

#include "base/measure.h"

#include <glib.h>

/* gate/costly.c says which calls count for each. */
typedef enum {
    COSTLY_PAGEABLE,
    COSTLY_MANAGED,
    COSTLY_PINNED,
    COSTLY_BLOCKING,
    COSTLY_STREAM_WAITS,
    COSTLY_DEVICE_WAITS,
    COSTLY_END
} CostlyId;

typedef struct {
    Measure count, bytes; /* These are of the calls that succeeded. */
    /* A baseline of format 1 has none of the rest. */
    Measure failed, rows;
    Measure on_streams; /* This many of the calls went to a stream other than the legacy default. */
    Measure costly[COSTLY_END]; /* Since format 3: these are parts of the count or the bytes. */
} CallAmounts;

static inline void call_amounts_add(CallAmounts *sum, const CallAmounts *more)
{
    measure_add_to(&sum->count, more->count);
    measure_add_to(&sum->bytes, more->bytes);
    measure_add_to(&sum->failed, more->failed);
    measure_add_to(&sum->rows, more->rows);
    measure_add_to(&sum->on_streams, more->on_streams);
    for (CostlyId id = 0; id < COSTLY_END; id++)
        measure_add_to(&sum->costly[id], more->costly[id]);
}

/* Raises each figure to the other's. Bytes that are not held stay so. */
static inline void call_amounts_raise(CallAmounts *most, const CallAmounts *other)
{
    most->count = MAX(most->count, other->count);
    most->bytes = is_measured(most->bytes) ? MAX(most->bytes, other->bytes) : most->bytes;
    most->failed = MAX(most->failed, other->failed);
    most->rows = MAX(most->rows, other->rows);
    most->on_streams = MAX(most->on_streams, other->on_streams);
    for (CostlyId id = 0; id < COSTLY_END; id++)
        most->costly[id] = MAX(most->costly[id], other->costly[id]);
}

static inline bool call_amounts_have_same_size(const CallAmounts *a, const CallAmounts *b)
{
    return a->count == b->count && a->bytes == b->bytes;
}

#endif
