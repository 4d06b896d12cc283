#include "code_set.h"

void code_set_add(CodeSet *set, AddressRange code)
{
    size_t i = 0;
    while (i < set->count && set->ranges[i].end != 0)
        i++;
    if (i == MOST_CODE_RANGES)
        return;
    set->ranges[i].start = code.start;
    set->ranges[i].end = code.end;
    if (i == set->count)
        set->count++;
}

void code_set_clear(CodeSet *set, AddressRange module)
{
    for (size_t i = 0; i < set->count; i++)
        if (set->ranges[i].start < module.end && module.start < set->ranges[i].end)
            set->ranges[i].end = 0;
}
