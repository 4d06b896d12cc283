/* Stream-ordered allocation, in streams and in graphs. */
#include "dry/runtime/stand_ins.h"
#include "handles.h"
#include "memory.h"
#include "operation.h"
#include "profile.h"
#include "recorder/content.h"
#include "stream.h"

/* A pool here keeps nothing back: what it has reserved is what is in use. */
typedef struct {
    int device;
    MemoryKind kind;
    uint64_t attributes[cudaMemPoolAttrUsedMemHigh + 1];
} Pool;

enum {
    ALLOCATION_TYPE_MANAGED = 2 /* CUDA 12 has no name for it */
};

static Pool *default_pools[MAX_DEVICES];
static cudaMemPool_t chosen_pools[MAX_DEVICES];

static Pool *new_pool(int device, MemoryKind kind)
{
    Pool *pool = handle_new(HANDLE_POOL, sizeof *pool);
    if (pool)
        *pool = (Pool){device, kind, {0, 1, 1, 1}}; /* each kind of reuse is allowed */
    return pool;
}

static void change_use(cudaMemPool_t handle, uint64_t added, uint64_t removed)
{
    Pool *pool = handle_find(HANDLE_POOL, handle);
    if (!pool)
        return;
    uint64_t *values = pool->attributes;
    uint64_t used = values[cudaMemPoolAttrUsedMemCurrent] + added - removed;
    values[cudaMemPoolAttrUsedMemCurrent] = values[cudaMemPoolAttrReservedMemCurrent] = used;
    if (used > values[cudaMemPoolAttrUsedMemHigh])
        values[cudaMemPoolAttrUsedMemHigh] = values[cudaMemPoolAttrReservedMemHigh] = used;
}

cudaError_t dry_cudaDeviceGetDefaultMemPool(cudaMemPool_t *handle, int device)
{
    if (!device_exists(device))
        return cudaErrorInvalidDevice;
    if (!default_pools[device])
        default_pools[device] = new_pool(device, MEMORY_POOLED);
    return default_pools[device] ? GIVE(handle, (cudaMemPool_t)default_pools[device])
                                 : cudaErrorMemoryAllocation;
}

cudaError_t dry_cudaDeviceGetMemPool(cudaMemPool_t *handle, int device)
{
    if (device_exists(device) && handle_find(HANDLE_POOL, chosen_pools[device]))
        return GIVE(handle, chosen_pools[device]);
    return dry_cudaDeviceGetDefaultMemPool(handle, device);
}

cudaError_t dry_cudaDeviceSetMemPool(int device, cudaMemPool_t handle)
{
    const Pool *pool = handle_find(HANDLE_POOL, handle);
    if (!pool || pool->device != device)
        return cudaErrorInvalidValue;
    chosen_pools[device] = handle;
    return cudaSuccess;
}

cudaError_t dry_cudaMemPoolCreate(cudaMemPool_t *handle, const struct cudaMemPoolProps *wanted)
{
    if (!handle || !wanted)
        return cudaErrorInvalidValue;
    bool is_on_device = wanted->location.type == cudaMemLocationTypeDevice;
    if (is_on_device && !device_exists(wanted->location.id))
        return cudaErrorInvalidValue;
    MemoryKind kind = (int)wanted->allocType == ALLOCATION_TYPE_MANAGED ? MEMORY_MANAGED
                      : is_on_device                                    ? MEMORY_POOLED
                                                                        : MEMORY_PINNED;
    *handle = (cudaMemPool_t)new_pool(is_on_device ? wanted->location.id : current_device, kind);
    return *handle ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t dry_cudaMemPoolDestroy(cudaMemPool_t handle)
{
    Pool *pool = handle_find(HANDLE_POOL, handle);
    if (!pool || pool == default_pools[pool->device])
        return cudaErrorInvalidValue;
    handle_free(HANDLE_POOL, pool);
    return cudaSuccess;
}

static uint64_t *attribute_of(cudaMemPool_t handle, enum cudaMemPoolAttr attribute)
{
    Pool *pool = handle_find(HANDLE_POOL, handle);
    return pool && attribute > 0 && attribute < COUNT_OF(pool->attributes)
               ? &pool->attributes[attribute]
               : NULL;
}

static bool is_int(enum cudaMemPoolAttr attribute)
{
    return attribute < cudaMemPoolAttrReleaseThreshold;
}

cudaError_t dry_cudaMemPoolSetAttribute(cudaMemPool_t handle, enum cudaMemPoolAttr attribute,
                                        void *value)
{
    uint64_t *kept = attribute_of(handle, attribute);
    if (!value)
        return cudaErrorInvalidValue;
    return GIVE(kept, is_int(attribute) ? *(unsigned *)value : *(uint64_t *)value);
}

cudaError_t dry_cudaMemPoolGetAttribute(cudaMemPool_t handle, enum cudaMemPoolAttr attribute,
                                        void *value)
{
    const uint64_t *kept = attribute_of(handle, attribute);
    if (!kept)
        return cudaErrorInvalidValue;
    return is_int(attribute) ? GIVE((int *)value, (int)*kept) : GIVE((uint64_t *)value, *kept);
}

static Operation describe_allocation(void **pointer, MemoryKind kind, Owner owner, int device,
                                     size_t bytes)
{
    if (!pointer || bytes == 0 || !device_exists(device))
        return invalid_operation(cudaErrorInvalidValue);
    this_call.record.bytes = bytes;
    Allocation *allocation = memory_allocate(kind, owner, device, bytes);
    if (!allocation)
        return invalid_operation(cudaErrorMemoryAllocation);
    memory_set_dormant(allocation, true);
    if (kind == MEMORY_MANAGED)
        memory_share_with_host(allocation);
    *pointer = allocation->start;
    return (Operation){.type = cudaGraphNodeTypeMemAlloc, .address = allocation->start};
}

Operation pool_describe_graph_allocation(void **pointer, int device, size_t bytes)
{
    return describe_allocation(pointer, MEMORY_POOLED, OWNER_GRAPH, device, bytes);
}

Operation pool_describe_free(void *pointer)
{
    const Allocation *it = memory_starting_at(pointer);
    if (!it || !(it->pool || it->owner == OWNER_GRAPH ||
                 (it->owner == OWNER_PROGRAM && it->kind == MEMORY_DEVICE)))
        return invalid_operation(cudaErrorInvalidValue);
    return (Operation){.type = cudaGraphNodeTypeMemFree, .address = pointer};
}

cudaError_t pool_run(const Operation *operation, CallRecord *record)
{
    Allocation *allocation = memory_starting_at(operation->address);
    bool is_free = operation->type == cudaGraphNodeTypeMemFree;
    if (!allocation || (is_free && allocation->is_dormant))
        return cudaErrorInvalidValue;
    memory_set_dormant(allocation, is_free);
    if (record->flags & CALL_FROM_GRAPH)
        return cudaSuccess;
    change_use(allocation->pool, is_free ? 0 : allocation->bytes, is_free ? allocation->bytes : 0);
    memory_record(record, is_free ? KIND_FREE : KIND_ALLOC, allocation);
    if (is_free && allocation->owner != OWNER_GRAPH) {
        if (allocation->kind == MEMORY_PINNED)
            content_forget();
        memory_release(allocation);
    }
    return cudaSuccess;
}

/* A device does not report a replay's allocations and frees, so each counts as its node is made. */
void pool_record_new_node(const Operation *operation)
{
    if (operation->type == cudaGraphNodeTypeMemAlloc || operation->type == cudaGraphNodeTypeMemFree)
        memory_record(&this_call.record,
                      operation->type == cudaGraphNodeTypeMemFree ? KIND_FREE : KIND_ALLOC,
                      memory_starting_at(operation->address));
}

static cudaError_t submit(Operation operation, cudaStream_t handle)
{
    const Stream *stream = stream_find(handle);
    bool is_captured = stream && stream->stream_capture;
    cudaError_t error = operation_submit(operation, handle);
    if (error == cudaSuccess && is_captured)
        pool_record_new_node(&operation);
    return error;
}

cudaError_t dry_cudaMallocFromPoolAsync(void **pointer, size_t bytes, cudaMemPool_t pool_handle,
                                        cudaStream_t handle)
{
    const Pool *pool = handle_find(HANDLE_POOL, pool_handle);
    const Stream *stream = stream_find(handle);
    if (!stream)
        return cudaErrorInvalidResourceHandle;
    if (!pool)
        return cudaErrorInvalidValue;
    if (bytes == 0)
        return GIVE(pointer, NULL);
    Operation operation = describe_allocation(pointer, pool->kind,
                                              stream->stream_capture ? OWNER_GRAPH : OWNER_PROGRAM,
                                              pool->device, bytes);
    if (operation.error == cudaSuccess && !stream->stream_capture)
        memory_starting_at(operation.address)->pool = pool_handle;
    return submit(operation, handle);
}

cudaError_t dry_cudaMallocAsync(void **pointer, size_t bytes, cudaStream_t handle)
{
    const Stream *stream = stream_find(handle);
    cudaMemPool_t pool = NULL;
    cudaError_t error =
        stream ? dry_cudaDeviceGetMemPool(&pool, stream->device) : cudaErrorInvalidResourceHandle;
    return error != cudaSuccess ? error : dry_cudaMallocFromPoolAsync(pointer, bytes, pool, handle);
}

cudaError_t dry_cudaFreeAsync(void *pointer, cudaStream_t handle)
{
    return pointer ? submit(pool_describe_free(pointer), handle) : cudaSuccess;
}
