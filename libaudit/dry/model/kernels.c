#include "kernels.h"

#include "profile.h"
#include "results.h"

#include <stdlib.h>
#include <string.h>

static KeyMap kernels = {.value_bytes = sizeof(Kernel)};

void kernel_register(const void *function, const char *name)
{
    Kernel *kernel = key_map_obtain(&kernels, single_key((uintptr_t)function));
    if (!kernel || (kernel->name && strcmp(kernel->name, name) == 0))
        return;
    free(kernel->name); /* A library that has been closed may have had this address. */
    /* The name is copied: a template's stub outlives any one library that registers it. */
    *kernel = (Kernel){kernel->key, function, strdup(name), 0, DEFAULT_SHARED_BYTES, {0}};
    if (!kernel->name)
        key_map_remove(&kernels, kernel->key);
}

Kernel *kernel_find(const void *function)
{
    return key_map_find(&kernels, single_key((uintptr_t)function));
}

Status kernel_allow_shared_bytes(Kernel *kernel, int bytes)
{
    if (bytes < 0 || bytes > device_max_shared_bytes())
        return STATUS_INVALID_VALUE;
    kernel->max_dynamic_shared_bytes = bytes;
    return STATUS_OK;
}

static bool is_within(const uint32_t size[3], unsigned max_x, unsigned max_y, unsigned max_z)
{
    return size[0] && size[1] && size[2] && size[0] <= max_x && size[1] <= max_y &&
           size[2] <= max_z;
}

static uint64_t product(const uint32_t size[3])
{
    return (uint64_t)size[0] * size[1] * size[2];
}

Operation launch_describe(Call *call, Kernel *kernel, const uint32_t grid[3],
                          const uint32_t block[3], size_t shared_bytes)
{
    if (kernel->name_id == 0)
        kernel->name_id = recorder_string(kernel->name);
    LaunchShape shape = {kernel->name_id,
                         (uint32_t)shared_bytes,
                         {grid[0], grid[1], grid[2]},
                         {block[0], block[1], block[2]}};
    if (call->record.kind == KIND_LAUNCH)
        call->record.launch.shape = shape;

    if (!is_within(grid, MAX_GRID_X, MAX_GRID_Y_Z, MAX_GRID_Y_Z) ||
        !is_within(block, MAX_BLOCK_THREADS, MAX_BLOCK_THREADS, MAX_BLOCK_Z) ||
        product(block) > MAX_BLOCK_THREADS)
        return invalid_operation(STATUS_INVALID_LAUNCH_SHAPE);
    if (shared_bytes > (size_t)kernel->max_dynamic_shared_bytes)
        return invalid_operation(STATUS_INVALID_VALUE);
    return (Operation){.type = OPERATION_LAUNCH, .launch = {kernel->function, {.shape = shape}}};
}

Status launch_run(Call *call, const Launch *launch, CallRecord *record)
{
    record->kind = KIND_LAUNCH;
    record->launch = launch->detail;
    call_write(call, record);
    results_note_launch(record->stack);
    return STATUS_OK;
}

int blocks_per_multiprocessor(int block_threads, size_t shared_bytes)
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

Operation launch_make_cooperative(Operation launch)
{
    if (launch.error != STATUS_OK)
        return launch;
    const LaunchShape *shape = &launch.launch.detail.shape;
    int resident = blocks_per_multiprocessor((int)product(shape->block), shape->shared_bytes) *
                   profile()->multiprocessors;
    return product(shape->grid) <= (uint64_t)resident
               ? launch
               : invalid_operation(STATUS_COOPERATIVE_LAUNCH_TOO_LARGE);
}
