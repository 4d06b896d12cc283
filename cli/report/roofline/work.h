/* What a kernel computes and moves, and what limits it. docs/intensity.md has the method. */
#ifndef AUDIT_WORK_H
#define AUDIT_WORK_H

#include "base/measure.h"

/* The units that do arithmetic. They run side by side, each with its own ceiling. */
typedef enum {
    PIPE_FP16,
    PIPE_FP32,
    PIPE_FP64,
    PIPE_TENSOR,
    PIPE_END
} Pipe;

/* The work of some of a kernel's launches, from one source. */
typedef struct {
    Measure launches;
    double flops; /* of every pipe; declared work may name none */
    double pipe_flops[PIPE_END];
    double bytes; /* the kernel's own global loads and stores */
    double dram_bytes, l2_bytes, l1_bytes;
} Amounts;

/* What is not known is NULL, NaN or NOT_MEASURED. */
typedef struct Work {
    const char *basis;       /* "measured" or "declared" */
    const char *declared_by; /* "program" or "settings", even when the basis is "measured" */
    Amounts amounts;         /* on that basis */
    Amounts declared;
    Measure flops;            /* amounts.flops, whole */
    Measure counted_launches; /* replayed for counters, and so not in the kernel's time_ns */
    bool scaled;              /* measured on fewer launches than the amounts stand for */

    double intensity, dram_intensity, bus_intensity; /* FLOP per byte */
    double bus_bytes;                                /* its share of its devices' copies */
    double gflops_per_s;
    double gflops_per_s_with_copies; /* counting its share of the copies that no kernel hid */
    double ceiling_gflops_per_s;     /* the lower of compute and device memory */
    double ceiling_share;

    const char *limited_by;        /* "compute", "memory" or "bus" */
    const char *device_limited_by; /* leaving the bus aside */
    const char *limit_basis;       /* "measured", or "estimated" in a dry run */
    double steps_per_copy, break_even_steps;
    const char *device; /* the model that ran most of it */

    /* For people. */
    const char *basis_label, *limit_label;
    const char *note; /* what the figures leave out, or how to get them */
} Work;

#endif
