#include "managed.h"

#include "calls/builder.h"
#include "memory.h"
#include "profile.h"

Status managed_advise(const void *start, size_t bytes)
{
    const Allocation *allocation = memory_overlapping(start, 1);
    return memory_holds(allocation, start, bytes) && allocation->kind == MEMORY_MANAGED
               ? STATUS_OK
               : STATUS_INVALID_VALUE;
}

Operation prefetch_describe(Prefetch prefetch)
{
    if (prefetch.device >= 0 && !device_exists(prefetch.device))
        return invalid_operation(STATUS_INVALID_DEVICE);
    return (Operation){OPERATION_PREFETCH, managed_advise(prefetch.start, prefetch.bytes),
                       .prefetch = prefetch};
}

Status prefetch_run(Call *call, const Prefetch *prefetch, CallRecord *record)
{
    recorder_caveat(CAVEAT_MANAGED_UNMEASURED, record->stack,
                    "this line prefetches managed memory. A dry run counts the bytes that it asks "
                    "for; only a GPU knows which pages had to move");
    build_prefetch(record, (uintptr_t)prefetch->start, prefetch->bytes, prefetch->device);
    call_write(call, record);
    return STATUS_OK;
}
