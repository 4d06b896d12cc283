/* Follows live device memory over time, in a fixed number of intervals that widen with the run. */
#ifndef AUDIT_MEMORY_LEVELS_H
#define AUDIT_MEMORY_LEVELS_H

#include "analysis/pass.h"

enum {
    MEMORY_LEVEL_COUNT = 256
};

/* It starts as all zeros. */
typedef struct {
    struct {
        Measure time_ns, peak_bytes, bytes;
    } levels[MEMORY_LEVEL_COUNT];
    size_t count;
    Measure width_ns;
} MemoryLevels;

void memory_levels_add(MemoryLevels *levels, Measure time_ns, Measure live_bytes);
void memory_levels_write(const MemoryLevels *levels, const PassContext *context);

#endif
