/* Divides one device's time between overlapping intervals, so that no moment counts twice.
 *
 * Intervals may come somewhat out of order. One that comes after tens of thousands of later ones
 * counts only from the moment that the sweep has reached. */
#ifndef AUDIT_SWEEP_H
#define AUDIT_SWEEP_H

#include "analysis/event.h"

/* A moment belongs to the first of these that is going on. */
typedef enum {
    SWEEP_KERNEL,
    SWEEP_BUS,       /* Data is crossing the bus. */
    SWEEP_COPY_CALL, /* A host thread is in a copy. */
    SWEEP_ON_DEVICE, /* A memset is running, or a copy within the device. */
    SWEEP_OVERHEAD,  /* The profiler itself is at work. */
    SWEEP_MEMORY_CALL,
    SWEEP_WAIT,
    SWEEP_NONE,
} SweepKind;

enum {
    /* This is a copy or kernel on the device. Totals run from the first of these to the last. */
    SWEEP_DEVICE_WORK = 1U << 0,
    SWEEP_BLOCKS = 1U << 1, /* The host cannot launch more until it ends. */
};

typedef struct {
    bool has_work;
    Measure ns[SWEEP_NONE + 1]; /* Only the time from the first device work to the last is here. */
} SweepTotals;

typedef struct Sweep Sweep;

Sweep *sweep_new(void);

/* The moments that the interval gets, in the totals or not, are added to `tally`, which may be
 * NULL. */
void sweep_add(Sweep *sweep, Interval interval, SweepKind kind, unsigned flags, TallyTimes *tally);

/* Frees the sweep. */
SweepTotals sweep_finish(Sweep *sweep);

#endif
