/* Questions about pointers, and virtual memory management. */
#include "dry/model/memory.h"
#include "stand_ins.h"

#include <string.h>

#define GRANULE_BYTES (2U << 20)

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
        return it ? retain_primary(value, it->device) : GIVE((Handle *)value, NULL);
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

Status get_granularity(size_t *bytes)
{
    return GIVE(bytes, GRANULE_BYTES);
}

/* The whole reservation is one allocation, since a copy may span several mappings. It takes no room
 * and has no record: its mappings do. */
Status reserve_addresses(void **start, size_t bytes)
{
    if (!start || bytes == 0)
        return STATUS_INVALID_VALUE;
    Allocation *reserved =
        memory_allocate(&this_call, MEMORY_MANAGED, OWNER_GRAPH, current_device, bytes);
    if (!reserved)
        return STATUS_OUT_OF_MEMORY;
    reserved->is_dormant = reserved->is_blank = true;
    reserved->kind = MEMORY_MAPPED;
    return GIVE(start, reserved->start);
}

static Allocation *reservation_of(const void *start, size_t bytes)
{
    Allocation *it = memory_overlapping(start, 1);
    return memory_holds(it, start, bytes) && it->kind == MEMORY_MAPPED ? it : NULL;
}

Status free_addresses(void *start)
{
    Allocation *reserved = reservation_of(start, 1);
    if (!reserved || reserved->start != start)
        return STATUS_INVALID_VALUE;
    memory_release(reserved);
    return STATUS_OK;
}

Status create_physical(Handle *handle, size_t bytes)
{
    if (bytes > memory_free_bytes(current_device))
        return STATUS_OUT_OF_MEMORY;
    return bytes % GRANULE_BYTES == 0 ? GIVE(handle, handle_new(HANDLE_PHYSICAL, 1))
                                      : STATUS_INVALID_VALUE;
}

Status release_physical(Handle handle)
{
    if (!handle_find(HANDLE_PHYSICAL, handle))
        return STATUS_INVALID_VALUE;
    handle_free(HANDLE_PHYSICAL, handle);
    return STATUS_OK;
}

static KeyMap mappings = {.value_bytes = sizeof(Allocation)};

Status map_physical(char *start, size_t bytes, size_t offset, Handle handle)
{
    if (offset != 0 || bytes == 0 || !handle_find(HANDLE_PHYSICAL, handle) ||
        !reservation_of(start, bytes))
        return STATUS_INVALID_VALUE;
    const KeyRange addresses = key_run((uintptr_t)start, bytes);
    Allocation *mapping = key_map_obtain(&mappings, addresses);
    if (!mapping)
        return STATUS_OUT_OF_MEMORY;
    *mapping =
        (Allocation){mapping->addresses, start, bytes, MEMORY_MAPPED, .device = current_device};
    memory_record(&this_call, &this_call.record, KIND_ALLOC, mapping);
    return STATUS_OK;
}

Status unmap_physical(char *start, size_t bytes)
{
    if (bytes == 0 || !reservation_of(start, bytes))
        return STATUS_INVALID_VALUE;
    for (const Allocation *mapping;
         (mapping = key_map_find(&mappings, key_run((uintptr_t)start, bytes)));) {
        memory_record(&this_call, &this_call.record, KIND_FREE, mapping);
        key_map_remove(&mappings, mapping->addresses);
    }
    return STATUS_OK;
}
