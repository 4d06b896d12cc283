/* Kernels: registered, checked against the device's limits, and skipped.
 *
 * A kernel's registers, static shared memory and launch bounds are in its device code, which we do
 * not read. It is taken to be as small as a kernel can be. */
#ifndef AUDIT_DRY_KERNELS_H
#define AUDIT_DRY_KERNELS_H

#include "operation.h"
#include "recorder/key_map.h"

#define ASSUMED_REGISTERS 32

typedef struct {
    KeyRange key;
    const void *function; /* The program knows the kernel by this address. */
    char *name;
    uint32_t name_id;
    int max_dynamic_shared_bytes;
    uint32_t block[3]; /* The oldest form of launch names no block, and has this one. */
} Kernel;

void kernel_register(const void *function, const char *name);

/* Returns NULL if no kernel was registered at this address. */
Kernel *kernel_find(const void *function);
Status kernel_allow_shared_bytes(Kernel *kernel, int bytes);
int blocks_per_multiprocessor(int block_threads, size_t shared_bytes);

Operation launch_describe(Call *call, Kernel *kernel, const uint32_t grid[3],
                          const uint32_t block[3], size_t shared_bytes);

/* Refuses the launch unless the device can run all of its blocks at once. */
Operation launch_make_cooperative(Operation launch);
Status launch_run(Call *call, const Launch *launch, CallRecord *record);

#endif
