/* The driver's description of a 2D copy, as the 3D one that covers it. */
#ifndef AUDIT_FLAT_COPY_H
#define AUDIT_FLAT_COPY_H

#include <cuda.h>

#define FLAT_SIDE(copy, end)                                                    \
    .end##XInBytes = (copy)->end##XInBytes, .end##Y = (copy)->end##Y,           \
    .end##MemoryType = (copy)->end##MemoryType, .end##Host = (copy)->end##Host, \
    .end##Device = (copy)->end##Device, .end##Array = (copy)->end##Array,       \
    .end##Pitch = (copy)->end##Pitch

static inline CUDA_MEMCPY3D block_of_flat_copy(const CUDA_MEMCPY2D *flat)
{
    return (CUDA_MEMCPY3D){FLAT_SIDE(flat, src), FLAT_SIDE(flat, dst),
                           .WidthInBytes = flat->WidthInBytes, .Height = flat->Height, .Depth = 1};
}

#endif
