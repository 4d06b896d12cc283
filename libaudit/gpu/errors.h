/* The string ids of the driver's and the runtime's errors. The two number them alike. */
#ifndef AUDIT_GPU_ERRORS_H
#define AUDIT_GPU_ERRORS_H

#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>

/* Some codes are answers rather than failures: work is not ready, a graph must be instantiated
 * afresh, or CUDA has already closed down. */
static inline bool error_is_failure(int code)
{
    return code != CUDA_SUCCESS && code != CUDA_ERROR_NOT_READY &&
           code != CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE && code != CUDA_ERROR_DEINITIALIZED;
}

uint32_t error_driver_name(int code);
uint32_t error_runtime_name(int code);

#endif
