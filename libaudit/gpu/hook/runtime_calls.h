/* Sees the runtime calls that never reach the driver: those that the runtime itself refuses, such
 * as CUDA 12's launch of too large a block, and cudaGetDeviceProperties. It needs the runtime's
 * symbols, so a static runtime in a stripped file is not watched. */
#ifndef AUDIT_GPU_RUNTIME_CALLS_H
#define AUDIT_GPU_RUNTIME_CALLS_H

#include <link.h>

/* Does nothing unless the module holds a runtime. Call it before the module's constructors run. */
void runtime_calls_watch(const struct dl_phdr_info *module);

#endif
