/* Launches, what programs ask about kernels, and the nodes of graphs. */
#include "dry/model/copy.h"
#include "dry/model/kernels.h"
#include "dry/model/profile.h"
#include "dry/model/submit.h"
#include "stand_ins.h"

#include <string.h>

/* `numbers` is the driver's run of seven: grid, block and shared memory. */
static Operation describe(const void *function, const unsigned *numbers)
{
    Kernel *kernel = kernel_find(function);
    return kernel ? launch_describe(&this_call, kernel, numbers, numbers + 3, numbers[6])
                  : invalid_operation(STATUS_INVALID_HANDLE);
}

Status launch_kernel(const void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                     unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                     Handle stream)
{
    Operation launch = describe(
        function, (unsigned[]){grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes});
    return operation_submit(
        &this_call,
        strstr(this_call.name, "Cooperative") ? launch_make_cooperative(launch) : launch, stream);
}

Status launch_configured(const CUlaunchConfig *it, const void *function)
{
    return it ? launch_kernel(function, it->gridDimX, it->gridDimY, it->gridDimZ, it->blockDimX,
                              it->blockDimY, it->blockDimZ, it->sharedMemBytes, it->hStream)
              : STATUS_INVALID_VALUE;
}

Status launch_host_function(Handle stream, void (*function)(void *), void *argument)
{
    return submit_host_call(&this_call, (HostCall){.function = function, .argument = argument},
                            stream);
}

Status add_stream_callback(Handle stream, StreamCallback *function, void *argument)
{
    return submit_host_call(
        &this_call, (HostCall){.stream_function = function, .stream = stream, .argument = argument},
        stream);
}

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

Status set_library_kernel_attribute(CUfunction_attribute attribute, int value, const void *function)
{
    return set_function_attribute(function, attribute, value);
}

Status get_resident_blocks(int *blocks, const void *function, int block_threads,
                           size_t shared_bytes)
{
    if (!kernel_find(function))
        return STATUS_INVALID_HANDLE;
    return block_threads > 0 ? GIVE(blocks, blocks_per_multiprocessor(block_threads, shared_bytes))
                             : STATUS_INVALID_VALUE;
}

Status get_best_block(int *grid, int *block, const void *function, void *shared_for,
                      size_t shared_bytes, int limit)
{
    (void)shared_for;
    const int threads = limit > 0 && limit < MAX_BLOCK_THREADS ? limit : MAX_BLOCK_THREADS;
    int resident = 0;
    const Status error = get_resident_blocks(&resident, function, threads, shared_bytes);
    return error != STATUS_OK
               ? error
               : GIVE(block, threads) | GIVE(grid, resident * profile()->multiprocessors);
}

Status add_kernel_node(Node **node, Handle graph, Node *const *after, size_t count,
                       const CUDA_KERNEL_NODE_PARAMS_v1 *it)
{
    if (!it)
        return STATUS_INVALID_VALUE;
    const unsigned numbers[] = {it->gridDimX,  it->gridDimY,  it->gridDimZ,      it->blockDimX,
                                it->blockDimY, it->blockDimZ, it->sharedMemBytes};
    return graph_add(&this_call, node, graph, after, count, describe(it->func, numbers));
}

Status add_copy_node(Node **node, Handle graph, Node *const *after, size_t count,
                     const CUDA_MEMCPY3D *given)
{
    return graph_add(&this_call, node, graph, after, count, describe_block_copy(given));
}

Status add_fill_node(Node **node, Handle graph, Node *const *after, size_t count,
                     const CUDA_MEMSET_NODE_PARAMS *it)
{
    if (!it || (it->elementSize != 1 && it->elementSize != 2 && it->elementSize != 4))
        return STATUS_INVALID_VALUE;
    const Fill fill = {{(char *)it->dst, it->pitch, 0},
                       {it->width * it->elementSize, it->height, 1},
                       it->value,
                       it->elementSize};
    return graph_add(&this_call, node, graph, after, count, fill_describe(fill));
}

Status add_empty_node(Node **node, Handle graph, Node *const *after, size_t count)
{
    return graph_add(&this_call, node, graph, after, count, (Operation){.type = OPERATION_EMPTY});
}
