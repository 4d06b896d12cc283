/* Named ranges. One that opens while nothing is being recorded, such as before the first CUDA call,
 * waits in memory, and is written only if it is still open when a call is. */
#ifndef AUDIT_RANGES_H
#define AUDIT_RANGES_H

#include "library.h"
#include "record.h"

/* Returns the range's id, which is never 0. */
uint64_t range_begin(RangeAction action, const char *name);
void range_end(uint64_t id);

/* The plugin for pytest calls these. Its ranges cover every thread, and each has saved results of
 * its own. */
AUDIT_EXPORT uint64_t audit_range_begin(const char *name);
AUDIT_EXPORT void audit_range_end(uint64_t id);

/* If a test started this process, opens a range that says so and lasts as long as the process. */
void ranges_begin_subprocess(void);

/* Writes the ranges that wait in memory. Call it before writing a call. */
void ranges_write_waiting(void);

#endif
