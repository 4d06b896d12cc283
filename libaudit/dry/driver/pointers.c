/* Questions about pointers. */
#include "dry/model/memory.h"
#include "stand_ins.h"

Status get_address_range(void **start, size_t *bytes, const void *pointer)
{
    const Allocation *allocation = memory_overlapping(pointer, 1);
    if (!allocation)
        return CUDA_ERROR_NOT_FOUND;
    (void)GIVE(start, allocation->start);
    (void)GIVE(bytes, allocation->bytes);
    return STATUS_OK;
}

/* Ordinary host memory has zero for each. */
static Status give_attribute(void *value, CUpointer_attribute attribute, const void *pointer)
{
    const Allocation *it = memory_overlapping(pointer, 1);
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        return it ? get_primary(value, it->device) : GIVE((Handle *)value, NULL);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        return GIVE((unsigned *)value, !it                       ? 0
                                       : memory_is_on_device(it) ? CU_MEMORYTYPE_DEVICE
                                                                 : CU_MEMORYTYPE_HOST);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        return GIVE((const void **)value, it ? pointer : NULL);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        return GIVE((const void **)value,
                    memory_is_on_device(it) && it->kind != MEMORY_MANAGED ? NULL : pointer);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        return GIVE((unsigned *)value, it && it->kind == MEMORY_MANAGED);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        return GIVE((int *)value, it ? it->device : CU_DEVICE_INVALID);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
        return GIVE((void **)value, it ? it->start : NULL);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        return GIVE((size_t *)value, it ? it->bytes : 0);
    case CU_POINTER_ATTRIBUTE_MAPPED:
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
        return GIVE((unsigned *)value, it != NULL);
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
        return GIVE((unsigned *)value, it ? CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE : 0);
    /* Nothing can be shared with another process or a network card, so MPI copies through the host.
     */
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
    case CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE:
    case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES:
        return GIVE((unsigned *)value, 0);
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
        return GIVE((Handle *)value, it ? it->pool : NULL);
    default:
        return call_unsupported(&this_call, "this attribute");
    }
}

Status get_pointer_attribute(void *value, CUpointer_attribute attribute, const void *pointer)
{
    return memory_overlapping(pointer, 1) ? give_attribute(value, attribute, pointer)
                                          : STATUS_INVALID_VALUE;
}

Status get_pointer_attributes(unsigned count, const CUpointer_attribute *attributes, void **values,
                              const void *pointer)
{
    Status error = attributes && values ? STATUS_OK : STATUS_INVALID_VALUE;
    for (unsigned i = 0; i < count && error == STATUS_OK; i++)
        error = give_attribute(values[i], attributes[i], pointer);
    return error;
}
