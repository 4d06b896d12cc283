/* The inside of the fake driver. Work is done at once, on the host, and kernels only take time. */
#ifndef AUDIT_FAKE_DRIVER_H
#define AUDIT_FAKE_DRIVER_H

#include "fake.h"

#pragma GCC visibility push(hidden)

typedef struct {
    CUpti_CallbackDomain domain;
    CUpti_CallbackId id;
    CUpti_CallbackData data;
    uint64_t tool_data;
} Call;

void call_begin(Call *call, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                const void *parameters, const char *symbol);
int call_end(Call *call, int result);
uint32_t call_correlation(void);

/* The body of a driver function: `work` runs between the tool's two callbacks. It is not run before
 * cuInit, or in a child forked after it. */
#define TRACED_SYMBOL(name, symbol, work, ...)                                                 \
    if (!driver_is_ready())                                                                    \
        return CUDA_ERROR_NOT_INITIALIZED;                                                     \
    Call call;                                                                                 \
    const name##_params parameters = {__VA_ARGS__};                                            \
    call_begin(&call, CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_##name, &parameters, \
               symbol);                                                                        \
    return (CUresult)call_end(&call, (int)(work))
#define TRACED(name, work, ...) TRACED_SYMBOL(name, NULL, work, __VA_ARGS__)

bool driver_is_ready(void);
CUcontext driver_context(void);
void announce(CUpti_CallbackId id, void *descriptor);
void report_activity(const void *record, size_t size);

typedef struct {
    uint64_t node;
    CUpti_ActivityKind kind; /* This is 0 for a conditional node. */
    CUdeviceptr target;
    CUdeviceptr source;
    size_t bytes;
    unsigned char value;
    const char *kernel;
    unsigned dimensions[7]; /* grid, block and shared memory */
} Work;

/* Does the work, or adds it to the graph that the stream is capturing. */
CUresult submit(const Work *work, CUstream stream);
CUresult wait_for_device(void);
bool capture(const Work *work, CUstream stream);

/* Device addresses fault when the host touches them, as real ones do. This gives their bytes. */
void *memory_behind(CUdeviceptr address);
CUpti_ActivityMemoryKind memory_kind(CUdeviceptr address);

#pragma GCC visibility pop

#endif
