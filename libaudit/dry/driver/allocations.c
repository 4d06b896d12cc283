/* The actions that allocate and free. The kind of memory says which of the model's calls it is. */
#include "dry/model/allocations.h"

#include "dry/model/arrays.h"
#include "dry/model/mappings.h"
#include "dry/model/stream_capture.h"
#include "stand_ins.h"

Status allocate_memory(const Request *it)
{
    const MemoryRequest *block = &it->work.memory;
    const unsigned flags = (unsigned)it->number;
    if (block->memory == MEMORY_MAPPED)
        return physical_map(&this_call, address_of(it), block->bytes, it->number, handle_of(it));
    if (block->memory == MEMORY_POOLED)
        return it->handle ? allocate_from_pool(&this_call, it->result, block->bytes, handle_of(it),
                                               it->stream)
                          : allocate_in_stream(&this_call, it->result, block->bytes, it->stream);
    const Status error = stream_capture_check_unsafe_call();
    if (error != STATUS_OK)
        return error;
    if (block->memory == MEMORY_MANAGED)
        return allocate_managed(&this_call, it->result, block->bytes, flags);
    if (block->memory == MEMORY_PINNED)
        return it->result ? allocate_pinned(&this_call, it->result, block->bytes, flags)
                          : register_host_memory(&this_call, address_of(it), block->bytes, flags);
    return block->pitch || block->rows
               ? allocate_pitched(&this_call, it->result, block->pitch, block->bytes, block->rows)
               : allocate_device_memory(&this_call, it->result, block->bytes);
}

Status free_memory(const Request *it)
{
    const MemoryKind memory = it->work.memory.memory;
    if (memory == MEMORY_POOLED)
        return free_in_stream(&this_call, address_of(it), it->stream);
    const Status error = stream_capture_check_unsafe_call();
    if (error != STATUS_OK)
        return error;
    return (memory == MEMORY_PINNED ? free_pinned_memory : free_device_memory)(&this_call,
                                                                               address_of(it));
}

Status create_physical(const Request *it)
{
    const MemoryRequest *block = &it->work.memory;
    if (it->work.type == WORK_NONE || block->memory == MEMORY_MANAGED ||
        block->location.type == CU_MEM_LOCATION_TYPE_INVALID)
        return STATUS_INVALID_VALUE;
    return block->memory == MEMORY_DEVICE ? physical_create(&this_call, it->result, MEMORY_MAPPED,
                                                            block->location.id, block->bytes)
                                          : physical_create(&this_call, it->result, MEMORY_PINNED,
                                                            this_call.device, block->bytes);
}

static ArrayFormat format_of(const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
    enum {
        SIGNED,
        UNSIGNED,
        FLOATING
    };
    const unsigned channels = shape->NumChannels;
    const int bits = (int)(element_bytes_of(shape) * 8 / channels);
    return (ArrayFormat){bits, channels > 1 ? bits : 0, channels > 2 ? bits : 0,
                         channels > 3 ? bits : 0,
                         shape->Format >= CU_AD_FORMAT_HALF          ? FLOATING
                         : shape->Format >= CU_AD_FORMAT_SIGNED_INT8 ? SIGNED
                                                                     : UNSIGNED};
}

Status allocate_array(const Request *it)
{
    const ArrayRequest *array = &it->work.array;
    const CUDA_ARRAY3D_DESCRIPTOR *shape = &array->shape;
    if (!it->result || it->work.type == WORK_NONE || shape->NumChannels == 0 ||
        shape->NumChannels > 4)
        return STATUS_INVALID_VALUE;
    if (shape->Format > CU_AD_FORMAT_FLOAT ||
        (shape->Flags & (CUDA_ARRAY3D_SPARSE | CUDA_ARRAY3D_DEFERRED_MAPPING)))
        return call_unsupported(&this_call, "a special format, or a sparse or unmapped array");
    const Extent extent = {shape->Width, shape->Height, shape->Depth};
    return array->is_mipmap
               ? mipmap_allocate(&this_call, it->result, format_of(shape), extent, array->levels,
                                 shape->Flags)
               : array_allocate(&this_call, it->result, format_of(shape), extent, shape->Flags);
}

Status free_array(Handle handle)
{
    return (handle_find(HANDLE_MIPMAP, handle) ? mipmap_free : array_free)(&this_call, handle);
}

Status create_view(unsigned long long *object, const CUDA_RESOURCE_DESC *resource)
{
    if (!resource)
        return STATUS_INVALID_VALUE;
    return array_create_view(object, resource->resType == CU_RESOURCE_TYPE_ARRAY,
                             resource->res.array.hArray);
}
