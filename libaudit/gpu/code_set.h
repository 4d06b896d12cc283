/* A few ranges of code. Readers take no lock; the caller keeps writers apart. */
#ifndef AUDIT_GPU_CODE_SET_H
#define AUDIT_GPU_CODE_SET_H

#include "recorder/modules.h"

#include <stdatomic.h>

enum {
    MOST_CODE_RANGES = 64
};

typedef struct {
    atomic_size_t count;
    struct {
        _Atomic uintptr_t start, end;
    } ranges[MOST_CODE_RANGES];
} CodeSet;

void code_set_add(CodeSet *set, AddressRange code);

/* A module has been loaded here, so whatever was here before has gone. */
void code_set_clear(CodeSet *set, AddressRange module);

static inline bool code_set_holds(const CodeSet *set, uintptr_t address)
{
    for (size_t i = 0, count = set->count; i < count; i++)
        if (address < set->ranges[i].end && address >= set->ranges[i].start)
            return true;
    return false;
}

#endif
