/* Device, managed and pinned memory. */
#include "dry/runtime/stand_ins.h"
#include "memory.h"
#include "profile.h"

cudaError_t dry_cudaMalloc(void **pointer, size_t bytes)
{
    return memory_allocate_for_call(pointer, MEMORY_DEVICE, bytes);
}

cudaError_t dry_cudaMallocPitch(void **pointer, size_t *pitch, size_t width, size_t height)
{
    if (!pitch)
        return cudaErrorInvalidValue;
    size_t padded = width + -width % PITCH_ALIGNMENT;
    size_t bytes;
    if (padded < width || __builtin_mul_overflow(padded, height, &bytes))
        return cudaErrorMemoryAllocation;
    *pitch = bytes ? padded : 0;
    return memory_allocate_for_call(pointer, MEMORY_DEVICE, bytes);
}

cudaError_t dry_cudaMalloc3D(struct cudaPitchedPtr *result, struct cudaExtent extent)
{
    size_t rows;
    if (!result)
        return cudaErrorInvalidValue;
    if (__builtin_mul_overflow(extent.height, extent.depth, &rows))
        return cudaErrorMemoryAllocation;
    result->xsize = extent.width;
    result->ysize = extent.height;
    return dry_cudaMallocPitch(&result->ptr, &result->pitch, extent.width, rows);
}

static void set_flags(const void *pointer, unsigned flags, bool is_host_shared)
{
    Allocation *allocation = memory_starting_at(pointer);
    if (!allocation)
        return;
    allocation->flags = flags;
    if (is_host_shared)
        memory_share_with_host(allocation);
}

cudaError_t dry_cudaMallocManaged(void **pointer, size_t bytes, unsigned flags)
{
    if (flags != cudaMemAttachGlobal && flags != cudaMemAttachHost)
        return cudaErrorInvalidValue;
    cudaError_t error = memory_allocate_for_call(pointer, MEMORY_MANAGED, bytes);
    if (error == cudaSuccess)
        set_flags(*pointer, flags, true);
    return error;
}

cudaError_t dry_cudaHostAlloc(void **pointer, size_t bytes, unsigned flags)
{
    if (flags > (cudaHostAllocPortable | cudaHostAllocMapped | cudaHostAllocWriteCombined))
        return cudaErrorInvalidValue;
    cudaError_t error = memory_allocate_for_call(pointer, MEMORY_PINNED, bytes);
    if (error == cudaSuccess)
        set_flags(*pointer, flags, flags & cudaHostAllocMapped);
    return error;
}

cudaError_t dry_cudaMallocHost(void **pointer, size_t bytes)
{
    return dry_cudaHostAlloc(pointer, bytes, cudaHostAllocDefault);
}

cudaError_t dry_cudaHostRegister(void *pointer, size_t bytes, unsigned flags)
{
    if (!pointer || bytes == 0)
        return cudaErrorInvalidValue;
    const Allocation *taken = memory_overlapping(pointer, bytes);
    if (taken)
        return taken->owner == OWNER_HOST ? cudaErrorHostMemoryAlreadyRegistered
                                          : cudaErrorInvalidValue;
    Allocation *allocation = memory_register(pointer, bytes);
    if (!allocation)
        return cudaErrorMemoryAllocation;
    set_flags(pointer, flags, flags & cudaHostRegisterMapped);
    memory_record(&this_call.record, KIND_ALLOC, allocation);
    return cudaSuccess;
}

static Allocation *allocation_to_free(const void *pointer)
{
    this_call.record.memory.address = (uintptr_t)pointer;
    return memory_starting_at(pointer);
}

cudaError_t dry_cudaFree(void *pointer)
{
    if (!pointer)
        return cudaSuccess;
    Allocation *it = allocation_to_free(pointer);
    bool matches = memory_is_on_device(it) && it->kind != MEMORY_ARRAY &&
                   (it->owner == OWNER_PROGRAM || it->owner == OWNER_GRAPH);
    return memory_free_for_call(matches ? it : NULL);
}

cudaError_t dry_cudaFreeHost(void *pointer)
{
    if (!pointer)
        return cudaSuccess;
    Allocation *it = allocation_to_free(pointer);
    bool matches = it && it->kind == MEMORY_PINNED && it->owner == OWNER_PROGRAM;
    return memory_free_for_call(matches ? it : NULL);
}

cudaError_t dry_cudaHostUnregister(void *pointer)
{
    Allocation *it = allocation_to_free(pointer);
    if (pointer && !memory_overlapping(pointer, 1))
        return cudaErrorHostMemoryNotRegistered;
    return memory_free_for_call(it && it->owner == OWNER_HOST ? it : NULL);
}

cudaError_t dry_cudaHostGetDevicePointer(void **device_pointer, void *pointer, unsigned flags)
{
    Allocation *allocation = memory_overlapping(pointer, 1);
    if (flags || !allocation ||
        (allocation->kind != MEMORY_PINNED && allocation->kind != MEMORY_MANAGED))
        return cudaErrorInvalidValue;
    memory_share_with_host(allocation);
    return GIVE(device_pointer, pointer);
}

cudaError_t dry_cudaHostGetFlags(unsigned *flags, void *pointer)
{
    const Allocation *allocation = memory_overlapping(pointer, 1);
    if (!allocation || allocation->kind != MEMORY_PINNED)
        return cudaErrorInvalidValue;
    return GIVE(flags, allocation->flags | cudaHostAllocMapped);
}

/* Field by field, because the structure is shorter in CUDA 12. */
cudaError_t dry_cudaPointerGetAttributes(struct cudaPointerAttributes *attributes,
                                         const void *pointer)
{
    if (!attributes)
        return cudaErrorInvalidValue;
    const Allocation *allocation = memory_overlapping(pointer, 1);
    attributes->type = !allocation                          ? cudaMemoryTypeUnregistered
                       : allocation->kind == MEMORY_PINNED  ? cudaMemoryTypeHost
                       : allocation->kind == MEMORY_MANAGED ? cudaMemoryTypeManaged
                                                            : cudaMemoryTypeDevice;
    attributes->device = allocation ? allocation->device : cudaInvalidDeviceId;
    attributes->devicePointer = allocation ? (void *)pointer : NULL;
    attributes->hostPointer = attributes->type == cudaMemoryTypeDevice ? NULL : (void *)pointer;
    return cudaSuccess;
}

cudaError_t dry_cudaMemGetInfo(size_t *free_bytes, size_t *total_bytes)
{
    if (free_bytes)
        *free_bytes = memory_free_bytes(current_device);
    if (total_bytes)
        *total_bytes = device_memory_bytes();
    return cudaSuccess;
}

cudaError_t advise_managed(const void *pointer, size_t bytes)
{
    const Allocation *allocation = memory_overlapping(pointer, 1);
    return memory_holds(allocation, pointer, bytes) && allocation->kind == MEMORY_MANAGED
               ? cudaSuccess
               : cudaErrorInvalidValue;
}
