/* Reads hardware counters for one launch, which CUPTI replays once for each group of them. Only
 * one thread may be in here at a time. A failure writes a caveat with its remedy. */
#ifndef AUDIT_CUPTI_RANGE_PROFILER_H
#define AUDIT_CUPTI_RANGE_PROFILER_H

#include "library.h"
#include "record.h"

bool range_profiler_start(CUcontext context, uint32_t device);

/* Fills in COUNTER_END values, unless `values` is NULL. True if it did. */
bool range_profiler_stop(double *values);

#endif
