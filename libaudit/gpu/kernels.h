/* Knows each kernel's name and parameters by its handle, which is a CUfunction or a CUkernel.
 * Thread-safe. */
#ifndef AUDIT_GPU_KERNELS_H
#define AUDIT_GPU_KERNELS_H

#include "calls/request.h"

#include <stdbool.h>

/* The text is the driver's, or ours, and lasts while the kernel is loaded. NULL if it is unknown.
 */
const char *kernels_name(CUfunction kernel);

/* A framework's own work pushes these tables out of the processor's caches between launches. Call
 * the first of these early in a launch, and the second just before the driver's part. */
void kernels_prefetch_slot(CUfunction kernel);
void kernels_prefetch(CUfunction kernel);

typedef struct Kernel Kernel;

/* A handle that is not a kernel's gives one with no name and no parameters. */
Kernel *kernels_find(CUfunction handle);

LaunchShape kernels_shape(const Kernel *kernel, const LaunchRequest *launch);
bool kernels_is_nccls(const Kernel *kernel);

/* A large argument is mostly unused slots, in which a stale address would be taken for one in use
 * on some runs and not on others. */
typedef enum {
    ARGUMENTS_SMALL,
    ARGUMENTS_ALL
} Arguments;

/* Calls `visit` with each aligned word of those arguments, and stops if it returns true. A driver
 * older than CUDA 12.4 shows none. */
bool kernels_any_argument(Kernel *kernel, const LaunchRequest *launch, Arguments which,
                          bool (*visit)(uint64_t word));

/* A driver older than CUDA 12.3 cannot name a kernel, so the names that it is given are kept. */
void kernels_note_name(CUfunction kernel, const char *name);

/* Some handles may now stand for other kernels. */
void kernels_note_unloading(void);

#endif
