/* Kernels: registered, checked against the device's limits, and skipped.
 *
 * A kernel's registers, static shared memory and launch bounds are in its device code, which we do
 * not read. It is taken to be as small as a kernel can be. */
#include "dry/hook/modules.h"
#include "dry/runtime/stand_ins.h"
#include "handles.h"
#include "operation.h"
#include "profile.h"
#include "results.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

enum {
    ASSUMED_REGISTERS = 32,
    PORTABLE_CLUSTER_BLOCKS = 8,
    MAX_NESTED_LAUNCHES = 16, /* a launch's arguments may themselves launch */
};

typedef struct {
    const void *function; /* the host stub, which also serves as its cudaKernel_t */
    const char *name;
    uint32_t name_id;
    int max_dynamic_shared_bytes;
} Kernel;

typedef struct {
    dim3 grid;
    dim3 block;
    size_t shared_bytes;
    cudaStream_t stream;
} Configuration;

static void *kernels;
static _Thread_local Configuration configurations[MAX_NESTED_LAUNCHES];
static _Thread_local size_t configuration_count;

void register_kernel(void **module, const void *host_function, char *device_function,
                     const char *name)
{
    (void)module, (void)device_function;
    /* The name is copied: a template's stub outlives any one library that registers it. */
    size_t name_bytes = strlen(name) + 1;
    Kernel *kernel = malloc(sizeof *kernel + name_bytes);
    if (!kernel)
        return;
    *kernel =
        (Kernel){host_function, memcpy(kernel + 1, name, name_bytes), 0, DEFAULT_SHARED_BYTES};
    Kernel **slot = tsearch(kernel, &kernels, compare_first_pointers);
    if (!slot || (*slot != kernel && strcmp((*slot)->name, name) == 0)) {
        free(kernel);
    } else if (*slot != kernel) { /* a library that was closed had this address */
        free(*slot);
        *slot = kernel;
    }
}

static Kernel *find_kernel(const void *function)
{
    Kernel **found = tfind(&function, &kernels, compare_first_pointers);
    if (!found && !modules_are_seen_early())
        call_unsupported("a library's kernel, in a program built with -pg");
    return found ? *found : NULL;
}

cudaError_t get_kernel(const void **kernel, const void *function)
{
    return GIVE(kernel, function);
}

cudaError_t get_kernel_name(const char **name, const void *function)
{
    const Kernel *kernel = find_kernel(function);
    return kernel ? GIVE(name, kernel->name) : cudaErrorInvalidDeviceFunction;
}

cudaError_t push_configuration(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream)
{
    if (configuration_count == MAX_NESTED_LAUNCHES)
        return call_unsupported("launches nested so deep");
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

static bool is_within(dim3 size, unsigned max_x, unsigned max_y, unsigned max_z)
{
    return size.x && size.y && size.z && size.x <= max_x && size.y <= max_y && size.z <= max_z;
}

static uint64_t product(dim3 size)
{
    return (uint64_t)size.x * size.y * size.z;
}

Operation launch_describe(const void *function, dim3 grid, dim3 block, size_t shared_bytes)
{
    Kernel *kernel = find_kernel(function);
    if (!kernel)
        return invalid_operation(function ? cudaErrorInvalidResourceHandle
                                          : cudaErrorInvalidDeviceFunction);
    if (kernel->name_id == 0)
        kernel->name_id = recorder_string(kernel->name);
    LaunchShape shape = {kernel->name_id,
                         (uint32_t)shared_bytes,
                         {grid.x, grid.y, grid.z},
                         {block.x, block.y, block.z}};
    if (this_call.record.kind == KIND_LAUNCH)
        this_call.record.launch.shape = shape;

    if (!is_within(grid, MAX_GRID_X, MAX_GRID_Y_Z, MAX_GRID_Y_Z) ||
        !is_within(block, MAX_BLOCK_THREADS, MAX_BLOCK_THREADS, MAX_BLOCK_Z) ||
        product(block) > MAX_BLOCK_THREADS)
        return invalid_operation(this_call.entry->major == 12 ? cudaErrorInvalidConfiguration
                                                              : cudaErrorInvalidValue);
    if (shared_bytes > (size_t)kernel->max_dynamic_shared_bytes)
        return invalid_operation(cudaErrorInvalidValue);
    return (Operation){.type = cudaGraphNodeTypeKernel, .launch = {function, {.shape = shape}}};
}

cudaError_t launch_run(const Launch *launch, CallRecord *record)
{
    record->kind = KIND_LAUNCH;
    record->launch = launch->detail;
    results_note_launch(record->stack);
    call_write(record);
    return cudaSuccess;
}

cudaError_t dry_cudaLaunchKernel(const void *function, dim3 grid, dim3 block, void **arguments,
                                 size_t shared_bytes, cudaStream_t stream)
{
    (void)arguments;
    return operation_submit(launch_describe(function, grid, block, shared_bytes), stream);
}

static int blocks_per_multiprocessor(int block_threads, size_t shared_bytes)
{
    const Profile *it = profile();
    if (block_threads > MAX_BLOCK_THREADS || shared_bytes > (size_t)device_max_shared_bytes())
        return 0;
    int warps = (block_threads + WARP_THREADS - 1) / WARP_THREADS;
    int blocks = it->threads_per_multiprocessor / WARP_THREADS / warps;
    int taken_bytes = (int)shared_bytes + it->reserved_shared_bytes;
    if (taken_bytes > 0 && it->shared_bytes_per_multiprocessor / taken_bytes < blocks)
        blocks = it->shared_bytes_per_multiprocessor / taken_bytes;
    return blocks < it->blocks_per_multiprocessor ? blocks : it->blocks_per_multiprocessor;
}

cudaError_t dry_cudaLaunchCooperativeKernel(const void *function, dim3 grid, dim3 block,
                                            void **arguments, size_t shared_bytes,
                                            cudaStream_t stream)
{
    (void)arguments;
    Operation operation = launch_describe(function, grid, block, shared_bytes);
    if (operation.error == cudaSuccess &&
        product(grid) > (uint64_t)blocks_per_multiprocessor((int)product(block), shared_bytes) *
                            (uint64_t)profile()->multiprocessors)
        return cudaErrorCooperativeLaunchTooLarge;
    return operation_submit(operation, stream);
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
        if (best == 0 || architecture <= device_architecture) /* they are in rising order */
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
    if (value < 0 || value > device_max_shared_bytes())
        return cudaErrorInvalidValue;
    kernel->max_dynamic_shared_bytes = value;
    return cudaSuccess;
}

cudaError_t dry_cudaFuncSetAttribute(const void *function, enum cudaFuncAttribute attribute,
                                     int value)
{
    return set_kernel_attribute(function, attribute, value, current_device);
}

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
        &blocks, function, (int)product(given->blockDim), given->dynamicSmemBytes);
    if (error != cudaSuccess)
        return error;
    uint64_t cluster_blocks = 1;
    for (const cudaLaunchAttribute *it = given->attrs; it < given->attrs + given->numAttrs; it++)
        if (it->id == cudaLaunchAttributeClusterDimension)
            cluster_blocks =
                product((dim3){it->val.clusterDim.x, it->val.clusterDim.y, it->val.clusterDim.z});
    if (cluster_blocks == 0)
        return cudaErrorInvalidValue;
    return GIVE(clusters, (int)((uint64_t)(blocks * profile()->multiprocessors) / cluster_blocks));
}
