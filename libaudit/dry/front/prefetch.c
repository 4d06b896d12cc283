#include "prefetch.h"

#include "dry/model/managed.h"
#include "dry/model/submit.h"

static Operation describe(MemoryRequest it)
{
    return prefetch_describe(
        (Prefetch){(void *)it.address, it.bytes, it.memory == MEMORY_DEVICE ? it.location.id : -1});
}

static Operation describe_item(const void *batch, size_t index)
{
    return describe(item_of_prefetches(batch, index).memory);
}

Status prefetch_to_location(CUdeviceptr start, size_t bytes, CUmemLocation to, unsigned flags,
                            CUstream stream)
{
    return flags ? STATUS_INVALID_VALUE
                 : operation_submit(&this_call, describe(decode_prefetch(start, bytes, to).memory),
                                    stream);
}

Status prefetch_to_device(CUdeviceptr start, size_t bytes, int device, CUstream stream)
{
    return prefetch_to_location(start, bytes, (CUmemLocation){CU_MEM_LOCATION_TYPE_DEVICE, device},
                                0, stream);
}

Status prefetch_batch(const CUdeviceptr *starts, const size_t *sizes, size_t count,
                      const CUmemLocation *locations, const size_t *first_indexes,
                      size_t location_count, unsigned long long flags, CUstream stream)
{
    if (!starts || !sizes || !locations || !first_indexes || location_count == 0 || flags)
        return STATUS_INVALID_VALUE;
    const Batch batch = {NULL, count, {starts, sizes, locations, first_indexes}, location_count};
    return submit_batch(&this_call, describe_item, &batch, count, NULL, stream);
}
