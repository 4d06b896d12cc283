#include "arrays.h"

#include "dry/runtime/stand_ins.h"
#include "handles.h"
#include "memory.h"
#include "profile.h"

enum {
    MAX_WIDTH = 131072,
    MAX_HEIGHT = 65536,
    MAX_DEPTH = 32768,
    MAX_LEVELS = 18,
};

typedef struct {
    unsigned count;
    uint64_t bytes;
    void *levels[MAX_LEVELS];
} Mipmap;

static Allocation *find_array(const void *handle)
{
    Allocation *allocation = memory_starting_at(handle);
    return allocation && allocation->kind == MEMORY_ARRAY ? allocation : NULL;
}

static size_t at_least_one(size_t count)
{
    return count ? count : 1;
}

static size_t format_bytes(const struct cudaChannelFormatDesc *format)
{
    return (size_t)(format->x + format->y + format->z + format->w) / 8;
}

static size_t extent_bytes(const struct cudaChannelFormatDesc *format, struct cudaExtent extent)
{
    return format_bytes(format) * extent.width * at_least_one(extent.height) *
           at_least_one(extent.depth);
}

size_t array_element_bytes(cudaArray_const_t array)
{
    const Allocation *it = find_array(array);
    return it ? format_bytes(&it->format) : 0;
}

static size_t array_row_bytes(cudaArray_const_t array)
{
    const Allocation *it = find_array(array);
    return it ? format_bytes(&it->format) * it->extent.width : 0;
}

static bool fits(size_t offset, size_t length, size_t limit)
{
    return offset <= limit && length <= limit - offset;
}

Place array_place(cudaArray_const_t array, struct cudaPos corner, struct cudaExtent box)
{
    const Allocation *it = find_array(array);
    size_t row_bytes = array_row_bytes(array);
    if (!it || !fits(corner.x, box.width, row_bytes) ||
        !fits(corner.y, box.height, at_least_one(it->extent.height)) ||
        !fits(corner.z, box.depth, at_least_one(it->extent.depth)))
        return (Place){.row_pitch = box.width};
    size_t slice_bytes = row_bytes * at_least_one(it->extent.height);
    return (Place){it->start + corner.z * slice_bytes + corner.y * row_bytes + corner.x, row_bytes,
                   slice_bytes};
}

struct cudaChannelFormatDesc dry_cudaCreateChannelDesc(int x, int y, int z, int w,
                                                       enum cudaChannelFormatKind kind)
{
    return (struct cudaChannelFormatDesc){x, y, z, w, kind};
}

static cudaError_t check_shape(const void *result, const struct cudaChannelFormatDesc *format,
                               struct cudaExtent extent, unsigned flags)
{
    if (!result || !format)
        return cudaErrorInvalidValue;
    if (format->f > cudaChannelFormatKindNone ||
        (flags & (cudaArraySparse | cudaArrayDeferredMapping)))
        return call_unsupported("a special format, or a sparse or unmapped array");
    size_t bytes = format_bytes(format);
    if (bytes == 0 || bytes > 16 || (bytes & (bytes - 1)))
        return cudaErrorInvalidChannelDescriptor;
    bool is_valid = extent.width > 0 && extent.width <= MAX_WIDTH && extent.height <= MAX_HEIGHT &&
                    extent.depth <= MAX_DEPTH;
    return is_valid ? cudaSuccess : cudaErrorInvalidValue;
}

static Allocation *new_array(Owner owner, const struct cudaChannelFormatDesc *format,
                             struct cudaExtent extent, unsigned flags)
{
    Allocation *array =
        memory_allocate(MEMORY_ARRAY, owner, current_device, extent_bytes(format, extent));
    if (array) {
        array->format = *format;
        array->extent = extent;
        array->flags = flags;
    }
    return array;
}

cudaError_t dry_cudaMalloc3DArray(cudaArray_t *handle, const struct cudaChannelFormatDesc *format,
                                  struct cudaExtent extent, unsigned flags)
{
    cudaError_t error = check_shape(handle, format, extent, flags);
    if (error != cudaSuccess)
        return error;
    Allocation *array = new_array(OWNER_PROGRAM, format, extent, flags);
    if (!array)
        return cudaErrorMemoryAllocation;
    memory_record(&this_call.record, KIND_ALLOC, array);
    return GIVE(handle, (cudaArray_t)array->start);
}

cudaError_t dry_cudaMallocArray(cudaArray_t *handle, const struct cudaChannelFormatDesc *format,
                                size_t width, size_t height, unsigned flags)
{
    return dry_cudaMalloc3DArray(handle, format, (struct cudaExtent){width, height, 0}, flags);
}

cudaError_t dry_cudaFreeArray(cudaArray_t handle)
{
    if (!handle)
        return cudaSuccess;
    Allocation *array = find_array(handle);
    return memory_free_for_call(array && array->owner == OWNER_PROGRAM ? array : NULL);
}

static void record_mipmap(CallKind kind, Mipmap *mipmap)
{
    Allocation whole = {.start = (char *)mipmap,
                        .bytes = mipmap->bytes,
                        .kind = MEMORY_ARRAY,
                        .device = current_device};
    memory_record(&this_call.record, kind, &whole);
}

static void release_mipmap(Mipmap *mipmap)
{
    for (unsigned i = 0; i < mipmap->count; i++) {
        Allocation *level = find_array(mipmap->levels[i]);
        if (level && level->owner == OWNER_MIPMAP) /* a reset may have taken it */
            memory_release(level);
    }
    handle_free(HANDLE_MIPMAP, mipmap);
}

static size_t halved(size_t length)
{
    return length > 1 ? length / 2 : length;
}

cudaError_t dry_cudaMallocMipmappedArray(cudaMipmappedArray_t *handle,
                                         const struct cudaChannelFormatDesc *format,
                                         struct cudaExtent extent, unsigned levels, unsigned flags)
{
    cudaError_t error = check_shape(handle, format, extent, flags);
    if (error != cudaSuccess)
        return error;
    Mipmap *mipmap = handle_new(HANDLE_MIPMAP, sizeof *mipmap);
    if (!mipmap)
        return cudaErrorMemoryAllocation;
    bool has_layers = flags & (cudaArrayLayered | cudaArrayCubemap);
    for (bool is_last = false; !is_last;) {
        Allocation *level = new_array(OWNER_MIPMAP, format, extent, flags);
        if (!level) {
            release_mipmap(mipmap);
            return cudaErrorMemoryAllocation;
        }
        mipmap->levels[mipmap->count++] = level->start;
        mipmap->bytes += level->bytes;
        extent = (struct cudaExtent){halved(extent.width), halved(extent.height),
                                     has_layers ? extent.depth : halved(extent.depth)};
        is_last = mipmap->count >= levels || extent_bytes(format, extent) == level->bytes;
    }
    record_mipmap(KIND_ALLOC, mipmap);
    return GIVE(handle, (cudaMipmappedArray_t)mipmap);
}

cudaError_t dry_cudaFreeMipmappedArray(cudaMipmappedArray_t handle)
{
    Mipmap *mipmap = handle_find(HANDLE_MIPMAP, handle);
    if (!mipmap)
        return handle ? cudaErrorInvalidValue : cudaSuccess;
    record_mipmap(KIND_FREE, mipmap);
    release_mipmap(mipmap);
    return cudaSuccess;
}

cudaError_t dry_cudaGetMipmappedArrayLevel(cudaArray_t *array, cudaMipmappedArray_const_t handle,
                                           unsigned level)
{
    const Mipmap *mipmap = handle_find(HANDLE_MIPMAP, handle);
    if (!mipmap)
        return cudaErrorInvalidResourceHandle;
    return level < mipmap->count ? GIVE(array, mipmap->levels[level]) : cudaErrorInvalidValue;
}

cudaError_t dry_cudaArrayGetInfo(struct cudaChannelFormatDesc *format, struct cudaExtent *extent,
                                 unsigned *flags, cudaArray_t handle)
{
    const Allocation *array = find_array(handle);
    if (!array)
        return cudaErrorInvalidResourceHandle;
    if (format)
        *format = array->format;
    if (extent)
        *extent = array->extent;
    if (flags)
        *flags = array->flags;
    return cudaSuccess;
}

cudaError_t dry_cudaGetChannelDesc(struct cudaChannelFormatDesc *format, cudaArray_const_t handle)
{
    return format ? dry_cudaArrayGetInfo(format, NULL, NULL, (cudaArray_t)handle)
                  : cudaErrorInvalidValue;
}

/* Only kernels look inside a texture or surface, so it is just a number. */
cudaError_t dry_cudaCreateSurfaceObject(cudaSurfaceObject_t *object,
                                        const struct cudaResourceDesc *resource)
{
    static cudaSurfaceObject_t last;
    if (!resource)
        return cudaErrorInvalidValue;
    if (resource->resType == cudaResourceTypeArray && !find_array(resource->res.array.array))
        return cudaErrorInvalidResourceHandle;
    return GIVE(object, ++last);
}

cudaError_t dry_cudaCreateTextureObject(cudaTextureObject_t *object,
                                        const struct cudaResourceDesc *resource,
                                        const struct cudaTextureDesc *texture,
                                        const struct cudaResourceViewDesc *view)
{
    (void)view;
    return texture ? dry_cudaCreateSurfaceObject(object, resource) : cudaErrorInvalidValue;
}
