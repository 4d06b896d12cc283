/* The driver's functions that the shim calls for itself. These are the real ones, so none of the
 * calls is recorded. */
#ifndef AUDIT_GPU_DRIVER_H
#define AUDIT_GPU_DRIVER_H

#include "recorder/modules.h"

#include <cuda.h>

/* Every driver for CUDA 12 has these. Each is named as cuda.h's macros leave it. */
#define DRIVER_FUNCTIONS(X)              \
    X(cuDriverGetVersion)                \
    X(cuDeviceGetCount)                  \
    X(cuDeviceGetAttribute)              \
    X(cuDeviceGetName)                   \
    X(cuDeviceGetUuid_v2)                \
    X(cuDeviceTotalMem_v2)               \
    X(cuDeviceGetPCIBusId)               \
    X(cuDevicePrimaryCtxGetState)        \
    X(cuCtxGetCurrent)                   \
    X(cuCtxGetDevice)                    \
    X(cuCtxPushCurrent_v2)               \
    X(cuCtxPopCurrent_v2)                \
    X(cuStreamGetId)                     \
    X(cuStreamGetFlags)                  \
    X(cuStreamQuery)                     \
    X(cuStreamIsCapturing)               \
    X(cuThreadExchangeStreamCaptureMode) \
    X(cuGraphGetNodes)                   \
    X(cuGraphNodeGetType)                \
    X(cuGraphChildGraphNodeGetGraph)     \
    X(cuGraphKernelNodeGetParams_v2)     \
    X(cuGraphMemcpyNodeGetParams)        \
    X(cuGraphMemsetNodeGetParams)

/* These change their signature with the headers' version, so their types are written out. */
#define VERSIONED_FUNCTIONS(X)                                                                \
    X(cuStreamGetCtx, (CUstream, CUcontext *))                                                \
    X(cuStreamGetCaptureInfo_v2, (CUstream, CUstreamCaptureStatus *, cuuint64_t *, CUgraph *, \
                                  const CUgraphNode **, size_t *))

/* These came with CUDA 12.3 and 12.4, and are NULL in an older driver. */
#define NEWER_FUNCTIONS(X)                                                                    \
    X(cuStreamGetCaptureInfo_v3, (CUstream, CUstreamCaptureStatus *, cuuint64_t *, CUgraph *, \
                                  const CUgraphNode **, const void **, size_t *))             \
    X(cuFuncGetName, (const char **, CUfunction))                                             \
    X(cuKernelGetName, (const char **, CUfunction))                                           \
    X(cuFuncGetParamInfo, (CUfunction, size_t, size_t *, size_t *))                           \
    X(cuKernelGetParamInfo, (CUfunction, size_t, size_t *, size_t *))

#define FUNCTION_POINTER(name) __typeof__(name) *(name);
#define TYPED_POINTER(name, parameters) \
    CUresult(*name) parameters; /* NOLINT(bugprone-macro-parentheses) */

typedef struct {
    DRIVER_FUNCTIONS(FUNCTION_POINTER)
    VERSIONED_FUNCTIONS(TYPED_POINTER)
    NEWER_FUNCTIONS(TYPED_POINTER)
    const char *missing; /* This names a function that is needed and absent, or is NULL. */
} Driver;

extern Driver driver;

/* Call before the module's symbols are redirected. */
void driver_bind(const Module *module);

#endif
