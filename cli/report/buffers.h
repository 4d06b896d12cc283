/* The allocations in Report.buffers, those that moved most first. */
#ifndef AUDIT_BUFFERS_H
#define AUDIT_BUFFERS_H

#include "report/model.h"

/* The part of one tally that allocated, freed or copied a buffer. */
typedef struct {
    Tally *tally;
    Measure count, bytes;
    Measure whole; /* the copies that covered a whole allocation */
} BufferUse;

/* One allocation. Those made over and over at one stack, the same one in several processes, and
 * all the blocks of a framework's pool are each one Buffer, with their figures summed. */
typedef struct {
    const char *name;
    const char *named_by; /* "label", "variable", "site" or "pool" */
    const char *holder;   /* what tells it from other buffers of that variable, or NULL */
    Frame frame;          /* where it was allocated */
    Framework allocator;
    MemoryKind memory;
    const char *memory_name;
    bool is_pool; /* holds many arrays, so has no crossings and cannot leak */

    Measure bytes;     /* of the largest allocation; for a pool, all that it held at its largest */
    Measure most_live; /* allocations at once, in one process */
    Measure allocations, frees, processes;
    Measure first_ns, life_ns; /* the mean life; not measured in a dry run */
    Measure at_peak_bytes;     /* its part of Totals.peak_device_bytes */
    Measure held, held_bytes;  /* never freed by a call of their own */
    /* Those still live at a normal end. What a pool or a library keeps for itself is not leaked. */
    Measure leaked, leaked_bytes;

    Measure crossings, uploads, downloads; /* copies of a whole allocation across the bus */
    Measure partial_copies;                /* and of a part, such as a halo */
    Measure h2d_bytes, d2h_bytes;          /* of both sorts */

    Measure migrated_h2d_bytes, migrated_d2h_bytes, prefetched_bytes, cpu_faults, gpu_faults;
    Measure bounces;      /* times that a page which the host had touched was faulted back */
    Measure migration_ns; /* spent on faults and the migrations that they caused */

    GPtrArray *uses; /* BufferUse */
} Buffer;

#endif
