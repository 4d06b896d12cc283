/* Turns the driver's copies and memsets into operations. */
#include "dry/model/copy.h"
#include "dry/model/submit.h"
#include "flat_copy.h"
#include "stand_ins.h"

#include <stdlib.h>
#include <string.h>

Status copy_linear(void *to, const void *from, size_t bytes, Handle stream)
{
    const char *name = this_call.name;
    Direction direction = strstr(name, "HtoD")   ? DIRECTION_H2D
                          : strstr(name, "DtoH") ? DIRECTION_D2H
                          : strstr(name, "DtoD") ? DIRECTION_D2D
                                                 : DIRECTION_ANY;
    return operation_submit(&this_call, copy_describe_1d(&this_call, to, from, bytes, direction),
                            stream);
}

Status copy_to_peer(void *to, Handle to_context, const void *from, Handle from_context,
                    size_t bytes, Handle stream)
{
    (void)to_context, (void)from_context;
    return copy_linear(to, from, bytes, stream);
}

#define BLOCK_PLACE(copy, end)                                                             \
    (Place)                                                                                \
    {                                                                                      \
        ((copy)->end##MemoryType == CU_MEMORYTYPE_HOST ? (char *)(copy)->end##Host         \
                                                       : (char *)(copy)->end##Device) +    \
            ((copy)->end##Z * (copy)->end##Height + (copy)->end##Y) * (copy)->end##Pitch + \
            (copy)->end##XInBytes,                                                         \
            (copy)->end##Pitch, (copy)->end##Pitch *(copy)->end##Height                    \
    }

Operation describe_block_copy(const CUDA_MEMCPY3D *copy)
{
    if (!copy)
        return invalid_operation(STATUS_INVALID_VALUE);
    if (copy->srcMemoryType == CU_MEMORYTYPE_ARRAY || copy->dstMemoryType == CU_MEMORYTYPE_ARRAY)
        return invalid_operation(call_unsupported(&this_call, "an array"));
    return copy_describe(&this_call, (Copy){BLOCK_PLACE(copy, dst),
                                            BLOCK_PLACE(copy, src),
                                            {copy->WidthInBytes, copy->Height, copy->Depth},
                                            DIRECTION_ANY});
}

Status copy_3d(const CUDA_MEMCPY3D *copy, Handle stream)
{
    return operation_submit(&this_call, describe_block_copy(copy), stream);
}

Status copy_2d(const CUDA_MEMCPY2D *copy, Handle stream)
{
    if (!copy)
        return STATUS_INVALID_VALUE;
    const CUDA_MEMCPY3D block = block_of_flat_copy(copy);
    return copy_3d(&block, stream);
}

Status fill_2d(void *to, size_t pitch, uint32_t value, size_t width, size_t height, Handle stream)
{
    const uint32_t bytes = (uint32_t)strtoul(strrchr(this_call.name, 'D') + 1, NULL, 10) / 8;
    return operation_submit(
        &this_call, fill_describe((Fill){{to, pitch, 0}, {width * bytes, height, 1}, value, bytes}),
        stream);
}

Status fill_linear(void *to, uint32_t value, size_t count, Handle stream)
{
    return fill_2d(to, 0, value, count, 1, stream);
}
