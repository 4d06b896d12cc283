#include "allocations.h"

#include "host_blocks.h"
#include "pools.h"
#include "profile.h"
#include "recorder/content.h"
#include "stream.h"
#include "submit.h"

enum {
    ATTACH_GLOBAL = 1,
    ATTACH_HOST = 2,
    HOST_MAPPED = 2,
    ALL_PINNED_FLAGS = 7,
};

static void finish_allocation(Call *call, Allocation *allocation, unsigned flags)
{
    allocation->flags = flags;
    if (allocation->kind == MEMORY_MANAGED || (flags & HOST_MAPPED))
        memory_share_with_host(allocation);
    memory_record(call, &call->record, KIND_ALLOC, allocation);
    host_blocks_add(allocation->start, allocation->bytes, allocation->kind, &call->record);
}

static Status allocate(Call *call, void **pointer, MemoryKind kind, size_t bytes, unsigned flags)
{
    call->record.bytes = bytes;
    call->record.memory.memory = kind;
    if (!pointer || bytes == 0)
        return GIVE(pointer, NULL);
    Allocation *allocation = memory_allocate(call, kind, OWNER_PROGRAM, call->device, bytes);
    if (!allocation)
        return STATUS_OUT_OF_MEMORY;
    finish_allocation(call, allocation, flags);
    return GIVE(pointer, allocation->start);
}

Status free_allocation(Call *call, Allocation *allocation)
{
    if (allocation) {
        const void *start = allocation->start;
        callbacks_wait(callbacks_last());
        allocation = memory_starting_at(start);
    }
    if (!allocation || allocation->is_dormant)
        return STATUS_INVALID_VALUE;
    if (allocation->kind == MEMORY_PINNED)
        content_forget();
    memory_record(call, &call->record, KIND_FREE, allocation);
    if (allocation->owner == OWNER_GRAPH)
        memory_set_dormant(allocation, true);
    else
        memory_release(allocation);
    return STATUS_OK;
}

Status allocate_device_memory(Call *call, void **pointer, size_t bytes)
{
    return allocate(call, pointer, MEMORY_DEVICE, bytes, 0);
}

Status allocate_pitched(Call *call, void **pointer, size_t *pitch, size_t width, size_t height)
{
    if (!pitch)
        return STATUS_INVALID_VALUE;
    size_t padded = width + -width % PITCH_ALIGNMENT;
    size_t bytes;
    if (padded < width || __builtin_mul_overflow(padded, height, &bytes))
        return STATUS_OUT_OF_MEMORY;
    *pitch = bytes ? padded : 0;
    return allocate_device_memory(call, pointer, bytes);
}

Status allocate_managed(Call *call, void **pointer, size_t bytes, unsigned flags)
{
    if (flags != ATTACH_GLOBAL && flags != ATTACH_HOST)
        return STATUS_INVALID_VALUE;
    return allocate(call, pointer, MEMORY_MANAGED, bytes, flags);
}

Status allocate_pinned(Call *call, void **pointer, size_t bytes, unsigned flags)
{
    if (flags > ALL_PINNED_FLAGS)
        return STATUS_INVALID_VALUE;
    return allocate(call, pointer, MEMORY_PINNED, bytes, flags);
}

Status register_host_memory(Call *call, void *pointer, size_t bytes, unsigned flags)
{
    if (!pointer || bytes == 0)
        return STATUS_INVALID_VALUE;
    const Allocation *taken = memory_overlapping(pointer, bytes);
    if (taken)
        return taken->owner == OWNER_HOST ? STATUS_ALREADY_REGISTERED : STATUS_INVALID_VALUE;
    Allocation *allocation = memory_add((Allocation){.start = pointer,
                                                     .bytes = bytes,
                                                     .kind = MEMORY_PINNED,
                                                     .owner = OWNER_HOST,
                                                     .device = call->device});
    if (!allocation)
        return STATUS_OUT_OF_MEMORY;
    finish_allocation(call, allocation, flags);
    return STATUS_OK;
}

static Allocation *allocation_to_free(Call *call, const void *pointer)
{
    call->record.memory.address = (uintptr_t)pointer;
    return memory_starting_at(pointer);
}

Status free_device_memory(Call *call, void *pointer)
{
    if (!pointer)
        return STATUS_OK;
    Allocation *it = allocation_to_free(call, pointer);
    bool matches = memory_is_on_device(it) && it->kind != MEMORY_ARRAY &&
                   (it->owner == OWNER_PROGRAM || it->owner == OWNER_GRAPH);
    return free_allocation(call, matches ? it : NULL);
}

Status free_pinned_memory(Call *call, void *pointer)
{
    if (!pointer)
        return STATUS_OK;
    Allocation *it = allocation_to_free(call, pointer);
    bool matches = it && it->kind == MEMORY_PINNED && it->owner == OWNER_PROGRAM;
    return free_allocation(call, matches ? it : NULL);
}

Status unregister_host_memory(Call *call, void *pointer)
{
    Allocation *it = allocation_to_free(call, pointer);
    if (pointer && !memory_overlapping(pointer, 1))
        return STATUS_NOT_REGISTERED;
    return free_allocation(call, it && it->owner == OWNER_HOST ? it : NULL);
}

Status map_host_memory(void **device_pointer, void *pointer, unsigned flags)
{
    Allocation *allocation = memory_overlapping(pointer, 1);
    if (flags || !allocation ||
        (allocation->kind != MEMORY_PINNED && allocation->kind != MEMORY_MANAGED))
        return STATUS_INVALID_VALUE;
    memory_share_with_host(allocation);
    return GIVE(device_pointer, pointer);
}

Status get_host_memory_flags(unsigned *flags, void *pointer)
{
    const Allocation *allocation = memory_overlapping(pointer, 1);
    if (!allocation || allocation->kind != MEMORY_PINNED)
        return STATUS_INVALID_VALUE;
    return GIVE(flags, allocation->flags | HOST_MAPPED);
}

Status allocate_from_pool(Call *call, void **pointer, size_t bytes, Handle pool_handle,
                          Handle handle)
{
    const Pool *pool = handle_find(HANDLE_POOL, pool_handle);
    const Stream *stream = stream_find(call, handle);
    if (!stream)
        return STATUS_INVALID_HANDLE;
    if (!pool)
        return STATUS_INVALID_VALUE;
    if (bytes == 0)
        return GIVE(pointer, NULL);
    Operation operation = pool_describe_allocation(
        call, pointer, pool->kind, stream->stream_capture ? OWNER_GRAPH : OWNER_PROGRAM,
        pool->device, bytes);
    if (operation.error == STATUS_OK && !stream->stream_capture)
        memory_starting_at(operation.address)->pool = pool_handle;
    return operation_submit(call, operation, handle);
}

Status allocate_in_stream(Call *call, void **pointer, size_t bytes, Handle handle)
{
    const Stream *stream = stream_find(call, handle);
    Handle pool = NULL;
    Status error = stream ? pool_get_current(&pool, stream->device) : STATUS_INVALID_HANDLE;
    return error != STATUS_OK ? error : allocate_from_pool(call, pointer, bytes, pool, handle);
}

Status free_in_stream(Call *call, void *pointer, Handle handle)
{
    return pointer ? operation_submit(call, pool_describe_free(pointer), handle) : STATUS_OK;
}

Status get_memory_use(const Call *call, size_t *free_bytes, size_t *total_bytes)
{
    (void)GIVE(free_bytes, memory_free_bytes(call->device));
    (void)GIVE(total_bytes, device_memory_bytes());
    return STATUS_OK;
}
