/* Arrays, textures and surfaces. */
#include "dry/model/arrays.h"
#include "stand_ins.h"

struct cudaChannelFormatDesc dry_cudaCreateChannelDesc(int x, int y, int z, int w,
                                                       enum cudaChannelFormatKind kind)
{
    return (struct cudaChannelFormatDesc){x, y, z, w, kind};
}

static cudaError_t check_request(const void *result, const struct cudaChannelFormatDesc *format,
                                 unsigned flags)
{
    if (!result || !format)
        return cudaErrorInvalidValue;
    if (format->f > cudaChannelFormatKindNone ||
        (flags & (cudaArraySparse | cudaArrayDeferredMapping)))
        return call_unsupported(&this_call, "a special format, or a sparse or unmapped array");
    return cudaSuccess;
}

static ArrayFormat format_of(const struct cudaChannelFormatDesc *format)
{
    return (ArrayFormat){format->x, format->y, format->z, format->w, format->f};
}

cudaError_t dry_cudaMalloc3DArray(cudaArray_t *handle, const struct cudaChannelFormatDesc *format,
                                  struct cudaExtent extent, unsigned flags)
{
    Status error = check_request(handle, format, flags);
    return error ? error
                 : array_allocate(&this_call, (Handle *)handle, format_of(format),
                                  extent_of(extent), flags);
}

cudaError_t dry_cudaMallocMipmappedArray(cudaMipmappedArray_t *handle,
                                         const struct cudaChannelFormatDesc *format,
                                         struct cudaExtent extent, unsigned levels, unsigned flags)
{
    Status error = check_request(handle, format, flags);
    return error ? error
                 : mipmap_allocate(&this_call, (Handle *)handle, format_of(format),
                                   extent_of(extent), levels, flags);
}

STAND_IN(dry_cudaMallocArray,
         dry_cudaMalloc3DArray(handle, format, (struct cudaExtent){width, height, 0}, flags),
         cudaArray_t *handle, const struct cudaChannelFormatDesc *format, size_t width,
         size_t height, unsigned flags)

cudaError_t dry_cudaArrayGetInfo(struct cudaChannelFormatDesc *format, struct cudaExtent *extent,
                                 unsigned *flags, cudaArray_t handle)
{
    const Allocation *array = array_find(handle);
    if (!array)
        return cudaErrorInvalidResourceHandle;
    (void)GIVE(format,
               ((struct cudaChannelFormatDesc){array->format.x, array->format.y, array->format.z,
                                               array->format.w, array->format.kind}));
    (void)GIVE(extent, ((struct cudaExtent){array->extent.width, array->extent.height,
                                            array->extent.depth}));
    (void)GIVE(flags, array->flags);
    return cudaSuccess;
}

STAND_IN(dry_cudaGetChannelDesc,
         format ? dry_cudaArrayGetInfo(format, NULL, NULL, (cudaArray_t)handle)
                : cudaErrorInvalidValue,
         struct cudaChannelFormatDesc *format, cudaArray_const_t handle)

cudaError_t dry_cudaCreateSurfaceObject(cudaSurfaceObject_t *object,
                                        const struct cudaResourceDesc *resource)
{
    if (!resource)
        return cudaErrorInvalidValue;
    return array_create_view(object, resource->resType == cudaResourceTypeArray,
                             resource->res.array.array);
}

cudaError_t dry_cudaCreateTextureObject(cudaTextureObject_t *object,
                                        const struct cudaResourceDesc *resource,
                                        const struct cudaTextureDesc *texture,
                                        const struct cudaResourceViewDesc *view)
{
    (void)view;
    return texture ? dry_cudaCreateSurfaceObject(object, resource) : cudaErrorInvalidValue;
}
