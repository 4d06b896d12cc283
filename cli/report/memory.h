/* Each process's device memory as a whole: its peak and its migrations. */
#ifndef AUDIT_MEMORY_H
#define AUDIT_MEMORY_H

#include "report/model.h"

/* Sets those totals, and leaked_bytes to 0 for each process whose leaks can be known. */
void memory_totals_build(Report *report);

/* If one process's migrations were not measured, the others' sum is no total. It needs the caveats.
 */
void memory_drop_partial_paging(Report *report);

/* The first process with the highest peak; NULL if no peak was measured. */
const Process *memory_peak_process(const Report *report);

/* From time_ns, counted from the run's start, until the next level. */
typedef struct {
    Measure time_ns;
    Measure peak_bytes; /* This much was live at most. */
    Measure bytes;      /* This much was live at its end. */
} MemoryLevel;

/* At most 256 MemoryLevel in time order, for the process with the highest peak; empty if nothing
 * was allocated. The caller frees the array. */
GArray *memory_levels_over_time(const Report *report);

#endif
