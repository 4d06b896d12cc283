/* What programs ask about kernels, and set on them. */
#include "dry/model/kernels.h"

#include "dry/model/profile.h"
#include "stand_ins.h"

Status get_function_attribute(int *value, CUfunction_attribute attribute, const void *function)
{
    const Kernel *kernel = kernel_find(function);
    if (!kernel)
        return STATUS_INVALID_HANDLE;
    switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
        return GIVE(value, MAX_BLOCK_THREADS);
    case CU_FUNC_ATTRIBUTE_NUM_REGS:
        return GIVE(value, ASSUMED_REGISTERS);
    case CU_FUNC_ATTRIBUTE_PTX_VERSION:
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION:
        return GIVE(value, profile()->major * 10 + profile()->minor);
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
        return GIVE(value, kernel->max_dynamic_shared_bytes);
    default:
        return GIVE(value, 0);
    }
}

Status set_function_attribute(const void *function, CUfunction_attribute attribute, int value)
{
    Kernel *kernel = kernel_find(function);
    if (!kernel)
        return STATUS_INVALID_HANDLE;
    return attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
               ? kernel_allow_shared_bytes(kernel, value)
               : STATUS_OK;
}

Status set_block_shape(const void *function, int x, int y, int z)
{
    Kernel *kernel = kernel_find(function);
    if (!kernel)
        return STATUS_INVALID_HANDLE;
    kernel->block[0] = (uint32_t)x;
    kernel->block[1] = (uint32_t)y;
    kernel->block[2] = (uint32_t)z;
    return STATUS_OK;
}

Status get_resident_blocks(int *blocks, const void *function, int block_threads,
                           size_t shared_bytes)
{
    if (!kernel_find(function))
        return STATUS_INVALID_HANDLE;
    return block_threads > 0 ? GIVE(blocks, blocks_per_multiprocessor(block_threads, shared_bytes))
                             : STATUS_INVALID_VALUE;
}

Status get_best_block(int *grid, int *block, const void *function, size_t shared_bytes, int limit)
{
    const int threads = limit > 0 && limit < MAX_BLOCK_THREADS ? limit : MAX_BLOCK_THREADS;
    int resident = 0;
    const Status error = get_resident_blocks(&resident, function, threads, shared_bytes);
    return error != STATUS_OK
               ? error
               : GIVE(block, threads) | GIVE(grid, resident * profile()->multiprocessors);
}
