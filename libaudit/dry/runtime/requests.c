/* The runtime's calls whose arguments are laid out as the driver's, and so share its decoders. */
#include "dry/front/requests.h"

#include "stand_ins.h"

static CUmemLocation location_of(struct cudaMemLocation location)
{
    return (CUmemLocation){(CUmemLocationType)location.type, location.id};
}

cudaError_t prefetch_to_location(const void *start, size_t bytes, struct cudaMemLocation to,
                                 unsigned flags, cudaStream_t stream)
{
    const Work work = decode_prefetch((uintptr_t)start, bytes, location_of(to));
    return flags ? cudaErrorInvalidValue
                 : submit_request(&(Request){.work = work, .stream = stream});
}

STAND_IN(prefetch_to_device,
         prefetch_to_location(start, bytes,
                              (struct cudaMemLocation){cudaMemLocationTypeDevice, device}, 0,
                              stream),
         const void *start, size_t bytes, int device, cudaStream_t stream)

cudaError_t prefetch_batch(void *const *starts, const size_t *sizes, size_t count,
                           const struct cudaMemLocation *locations, const size_t *first_indexes,
                           size_t location_count, unsigned long long flags, cudaStream_t stream)
{
    const Batch batch = {
        item_of_prefetches, count, {starts, sizes, locations, first_indexes}, location_count};
    return flags ? cudaErrorInvalidValue
                 : submit_request(&(Request){.batch = batch, .stream = stream});
}

cudaError_t copy_batch(void *const *to, const void *const *from, const size_t *sizes, size_t count,
                       const void *attributes, const size_t *attribute_indexes,
                       size_t attribute_count, size_t *failed_index, cudaStream_t stream)
{
    if (!attributes || !attribute_indexes || attribute_count == 0)
        return cudaErrorInvalidValue;
    return submit_request(&(Request){.batch = {item_of_copies, count, {to, from, sizes}},
                                     .stream = stream,
                                     .failed_index = failed_index});
}

#if CUDART_VERSION >= 12080
_Static_assert(sizeof(struct cudaMemcpy3DBatchOp) == sizeof(CUDA_MEMCPY3D_BATCH_OP),
               "the two APIs describe a copy of a batch alike");

cudaError_t copy_3d_batch(size_t count, const struct cudaMemcpy3DBatchOp *copies,
                          size_t *failed_index, unsigned long long flags, cudaStream_t stream)
{
    if (flags)
        return cudaErrorInvalidValue;
    return submit_request(&(Request){.batch = {item_of_3d_copies, count, {copies}},
                                     .stream = stream,
                                     .failed_index = failed_index});
}
#endif

static cudaError_t pool_at(cudaMemPool_t *pool, const struct cudaMemLocation *location,
                           enum cudaMemAllocationType type, PoolChoice choice)
{
    if (!location)
        return cudaErrorInvalidValue;
    const CUmemLocation place = location_of(*location);
    return get_pool((Handle *)pool, decode_location((CUmemAllocationType)type, &place, 0), choice);
}

STAND_IN(dry_cudaMemPoolCreate,
         wanted ? pool_at(pool, &wanted->location, wanted->allocType, POOL_NEW)
                : cudaErrorInvalidValue,
         cudaMemPool_t *pool, const struct cudaMemPoolProps *wanted)

STAND_IN(get_default_pool, pool_at(pool, location, type, POOL_DEFAULT), cudaMemPool_t *pool,
         const struct cudaMemLocation *location, enum cudaMemAllocationType type)

STAND_IN(get_current_pool, pool_at(pool, location, type, POOL_CURRENT), cudaMemPool_t *pool,
         const struct cudaMemLocation *location, enum cudaMemAllocationType type)
