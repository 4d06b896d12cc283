/* The runtime's own forms of an allocation, and of a question about a pointer. */
#include "dry/model/allocations.h"
#include "stand_ins.h"

cudaError_t dry_cudaMalloc3D(struct cudaPitchedPtr *result, struct cudaExtent extent)
{
    size_t rows;
    if (!result)
        return cudaErrorInvalidValue;
    if (__builtin_mul_overflow(extent.height, extent.depth, &rows))
        return cudaErrorMemoryAllocation;
    result->xsize = extent.width;
    result->ysize = extent.height;
    return allocate_pitched(&this_call, &result->ptr, &result->pitch, extent.width, rows);
}

/* This fills in one field at a time, because the structure is shorter in CUDA 12. */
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
