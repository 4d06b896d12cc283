/* Kernels: how nvcc's generated code registers and launches them, and what programs ask about them.
 */
#include "dry/model/kernels.h"
#include "dry/model/profile.h"
#include "dry/model/submit.h"
#include "loading/watch.h"
#include "stand_ins.h"
#include "table.h"

#include <string.h>

enum {
    PORTABLE_CLUSTER_BLOCKS = 8,
    MAX_NESTED_LAUNCHES = 16, /* A launch's arguments may themselves launch. */
};

typedef struct {
    dim3 grid;
    dim3 block;
    size_t shared_bytes;
    cudaStream_t stream;
} Configuration;

static _Thread_local Configuration configurations[MAX_NESTED_LAUNCHES];
static _Thread_local size_t configuration_count;

void register_kernel(void **module, const void *host_function, char *device_function,
                     const char *name)
{
    (void)module, (void)device_function;
    kernel_register(host_function, name);
}

static Kernel *find_kernel(const void *function)
{
    Kernel *found = kernel_find(function);
    if (!found && !loading_is_watched())
        call_unsupported(&this_call, "a library's kernel, in a program built with -pg");
    return found;
}

STAND_IN(get_kernel, GIVE(kernel, function), const void **kernel, const void *function)

cudaError_t get_kernel_name(const char **name, const void *function)
{
    const Kernel *kernel = find_kernel(function);
    return kernel ? GIVE(name, kernel->name) : cudaErrorInvalidDeviceFunction;
}

cudaError_t push_configuration(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream)
{
    if (configuration_count == MAX_NESTED_LAUNCHES)
        return call_unsupported(&this_call, "launches nested so deep");
    configurations[configuration_count++] = (Configuration){grid, block, shared_bytes, stream};
    return cudaSuccess;
}

cudaError_t pop_configuration(dim3 *grid, dim3 *block, size_t *shared_bytes, cudaStream_t *stream)
{
    if (configuration_count == 0)
        return cudaErrorMissingConfiguration;
    const Configuration *last = &configurations[--configuration_count];
    *grid = last->grid;
    *block = last->block;
    *shared_bytes = last->shared_bytes;
    *stream = last->stream;
    return cudaSuccess;
}

Operation describe_launch(const void *function, dim3 grid, dim3 block, size_t shared_bytes)
{
    Kernel *kernel = find_kernel(function);
    if (!kernel)
        return invalid_operation(function ? cudaErrorInvalidResourceHandle
                                          : cudaErrorInvalidDeviceFunction);
    Operation launch = launch_describe(&this_call, kernel, (uint32_t[]){grid.x, grid.y, grid.z},
                                       (uint32_t[]){block.x, block.y, block.z}, shared_bytes);
    if (launch.error == STATUS_INVALID_LAUNCH_SHAPE && this_entry->major != 12)
        launch.error = cudaErrorInvalidValue;
    return launch;
}

cudaError_t dry_cudaLaunchKernel(const void *function, dim3 grid, dim3 block, void **arguments,
                                 size_t shared_bytes, cudaStream_t stream)
{
    (void)arguments;
    return operation_submit(&this_call, describe_launch(function, grid, block, shared_bytes),
                            stream);
}

cudaError_t dry_cudaLaunchCooperativeKernel(const void *function, dim3 grid, dim3 block,
                                            void **arguments, size_t shared_bytes,
                                            cudaStream_t stream)
{
    (void)arguments;
    Operation launch =
        launch_make_cooperative(describe_launch(function, grid, block, shared_bytes));
    return launch.error == cudaErrorCooperativeLaunchTooLarge
               ? launch.error
               : operation_submit(&this_call, launch, stream);
}

cudaError_t dry_cudaLaunchKernelExC(const cudaLaunchConfig_t *given, const void *function,
                                    void **arguments)
{
    if (!given)
        return cudaErrorInvalidValue;
    bool is_cooperative = false;
    for (unsigned i = 0; i < given->numAttrs; i++)
        if (given->attrs[i].id == cudaLaunchAttributeCooperative)
            is_cooperative = given->attrs[i].val.cooperative;
    return (is_cooperative ? dry_cudaLaunchCooperativeKernel : dry_cudaLaunchKernel)(
        function, given->gridDim, given->blockDim, arguments, given->dynamicSmemBytes,
        given->stream);
}

/* CUB asks which architecture its kernels were compiled for, and fails unless the answer is one of
 * them. It lists them in its namespace, as in CUB_300001_SM_750_900 or CUB_200700_750_900_NS. */
static int compiled_architecture(const char *name, int device_architecture)
{
    const char *cursor = strstr(name, "CUB_");
    int best = 0;
    while (cursor && (cursor = strchr(cursor, '_'))) {
        cursor++;
        /* A length may follow the last with no separator, as in _9006detail. */
        size_t digits = strspn(cursor, "0123456789");
        size_t length = *cursor == '1' ? 4 : 3;
        if (strncmp(cursor, "NS", 2) == 0)
            break;
        if (digits < length || digits > length + 2 || cursor[length - 1] != '0')
            continue;
        int architecture = 0;
        for (size_t i = 0; i + 1 < length; i++)
            architecture = architecture * 10 + (cursor[i] - '0');
        if (best == 0 || architecture <= device_architecture) /* They are listed in rising order. */
            best = architecture;
        if (cursor[length] != '_')
            break;
    }
    return best ? best : device_architecture;
}

cudaError_t dry_cudaFuncGetAttributes(struct cudaFuncAttributes *attributes, const void *function)
{
    const Kernel *kernel = find_kernel(function);
    if (!kernel)
        return cudaErrorInvalidDeviceFunction;
    int architecture = profile()->major * 10 + profile()->minor;
    struct cudaFuncAttributes result = {
        .maxThreadsPerBlock = MAX_BLOCK_THREADS,
        .numRegs = ASSUMED_REGISTERS,
        .ptxVersion = compiled_architecture(kernel->name, architecture),
        .binaryVersion = architecture,
        .maxDynamicSharedSizeBytes = kernel->max_dynamic_shared_bytes,
        .preferredShmemCarveout = cudaSharedmemCarveoutDefault,
    };
    return GIVE(attributes, result);
}

cudaError_t set_kernel_attribute(const void *function, enum cudaFuncAttribute attribute, int value,
                                 int device)
{
    Kernel *kernel = find_kernel(function);
    if (!kernel)
        return cudaErrorInvalidDeviceFunction;
    if (!device_exists(device))
        return cudaErrorInvalidDevice;
    if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize)
        return cudaSuccess;
    return kernel_allow_shared_bytes(kernel, value);
}

STAND_IN(dry_cudaFuncSetAttribute, set_kernel_attribute(function, attribute, value, current_device),
         const void *function, enum cudaFuncAttribute attribute, int value)

cudaError_t dry_cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *function,
                                                              int block_threads,
                                                              size_t shared_bytes)
{
    if (!find_kernel(function))
        return cudaErrorInvalidDeviceFunction;
    if (block_threads <= 0)
        return cudaErrorInvalidValue;
    return GIVE(blocks, blocks_per_multiprocessor(block_threads, shared_bytes));
}

cudaError_t dry_cudaOccupancyAvailableDynamicSMemPerBlock(size_t *shared_bytes,
                                                          const void *function, int blocks,
                                                          int block_threads)
{
    const Kernel *kernel = find_kernel(function);
    if (!kernel)
        return cudaErrorInvalidDeviceFunction;
    if (blocks <= 0 || block_threads <= 0 || blocks > blocks_per_multiprocessor(block_threads, 0))
        return cudaErrorInvalidValue;
    int share =
        profile()->shared_bytes_per_multiprocessor / blocks - profile()->reserved_shared_bytes;
    int allowed = kernel->max_dynamic_shared_bytes;
    return GIVE(shared_bytes, (size_t)(share < allowed ? share : allowed));
}

cudaError_t dry_cudaOccupancyMaxPotentialClusterSize(int *blocks, const void *function,
                                                     const cudaLaunchConfig_t *given)
{
    if (!find_kernel(function))
        return cudaErrorInvalidDeviceFunction;
    return given ? GIVE(blocks, profile()->major >= 9 ? PORTABLE_CLUSTER_BLOCKS : 0)
                 : cudaErrorInvalidValue;
}

cudaError_t dry_cudaOccupancyMaxActiveClusters(int *clusters, const void *function,
                                               const cudaLaunchConfig_t *given)
{
    if (!given)
        return cudaErrorInvalidValue;
    int blocks = 0;
    cudaError_t error = dry_cudaOccupancyMaxActiveBlocksPerMultiprocessor(
        &blocks, function, (int)(given->blockDim.x * given->blockDim.y * given->blockDim.z),
        given->dynamicSmemBytes);
    if (error != cudaSuccess)
        return error;
    uint64_t cluster_blocks = 1;
    for (const cudaLaunchAttribute *it = given->attrs; it < given->attrs + given->numAttrs; it++)
        if (it->id == cudaLaunchAttributeClusterDimension)
            cluster_blocks =
                (uint64_t)it->val.clusterDim.x * it->val.clusterDim.y * it->val.clusterDim.z;
    if (cluster_blocks == 0)
        return cudaErrorInvalidValue;
    return GIVE(clusters, (int)((uint64_t)(blocks * profile()->multiprocessors) / cluster_blocks));
}
