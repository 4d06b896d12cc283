/* Copies, memsets, launches and waits, on a device that does one thing at a time. */
#include "driver.h"

#include <stdatomic.h>
#include <string.h>
#include <time.h>

enum {
    LATENCY_NS = 200,
    BYTES_PER_NS = 10,
    MAX_BLOCK_THREADS = 1024,
    WORTH_A_SLEEP_NS = 100000,
};

static _Atomic uint64_t busy_until_ns;

static uint64_t now_ns(void)
{
    struct timespec now;
    (void)clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

/* Returns when the work starts. */
static uint64_t schedule(uint64_t duration_ns)
{
    const uint64_t now = now_ns();
    uint64_t busy = atomic_load(&busy_until_ns);
    uint64_t start;
    do
        start = busy > now ? busy : now;
    while (!atomic_compare_exchange_weak(&busy_until_ns, &busy, start + duration_ns));
    return start;
}

CUresult wait_for_device(void)
{
    const uint64_t end = atomic_load(&busy_until_ns);
    for (uint64_t now; (now = now_ns()) < end;)
        if (end - now > WORTH_A_SLEEP_NS)
            (void)nanosleep(&(struct timespec){.tv_nsec = WORTH_A_SLEEP_NS / 2}, NULL);
    return CUDA_SUCCESS;
}

static uint8_t copy_kind(const Work *work)
{
    const bool from_device = memory_kind(work->source) >= CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
    if (memory_kind(work->target) >= CUPTI_ACTIVITY_MEMORY_KIND_DEVICE)
        return from_device ? CUPTI_ACTIVITY_MEMCPY_KIND_DTOD : CUPTI_ACTIVITY_MEMCPY_KIND_HTOD;
    return from_device ? CUPTI_ACTIVITY_MEMCPY_KIND_DTOH : CUPTI_ACTIVITY_MEMCPY_KIND_HTOH;
}

/* A stream's handle is its id. */
static uint32_t stream_id(CUstream stream)
{
    return (uint32_t)(uintptr_t)(stream != NULL ? stream : CU_STREAM_LEGACY);
}

#define COMMON_FIELDS                                                    \
    .kind = work->kind, .start = start, .end = start + duration_ns,      \
    .deviceId = driver_context()->device, .streamId = stream_id(stream), \
    .correlationId = call_correlation(), .graphNodeId = work->node

static void run_copy(const Work *work, CUstream stream)
{
    const uint64_t duration_ns = LATENCY_NS + work->bytes / BYTES_PER_NS;
    const uint64_t start = schedule(duration_ns);
    memmove(memory_behind(work->target), memory_behind(work->source), work->bytes);
    const struct {
        CUpti_ActivityMemcpy5 copy;
        uint64_t copy_count;
    } record = {{COMMON_FIELDS, .copyKind = copy_kind(work), .bytes = work->bytes,
                 .srcKind = (uint8_t)memory_kind(work->source),
                 .dstKind = (uint8_t)memory_kind(work->target)},
                1};
    report_activity(&record, sizeof record);
}

static void run_memset(const Work *work, CUstream stream)
{
    const uint64_t duration_ns = LATENCY_NS;
    const uint64_t start = schedule(duration_ns);
    memset(memory_behind(work->target), work->value, work->bytes);
    const CUpti_ActivityMemset4 record = {COMMON_FIELDS, .bytes = work->bytes};
    report_activity(&record, sizeof record);
}

static void run_kernel(const Work *work, CUstream stream)
{
    const uint64_t duration_ns = (uint64_t)fake_setting("FAKE_CUDA_KERNEL_NS", 1000);
    const uint64_t start = schedule(duration_ns);
    const int *size = (const int *)work->dimensions;
    const CUpti_ActivityKernel9 record = {
        COMMON_FIELDS,     .name = work->kernel, .gridX = size[0],
        .gridY = size[1],  .gridZ = size[2],     .blockX = size[3],
        .blockY = size[4], .blockZ = size[5],    .dynamicSharedMemory = size[6]};
    report_activity(&record, sizeof record);
}

static bool is_valid(const Work *work)
{
    const unsigned *size = work->dimensions;
    if (work->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
        return size[0] != 0 && size[3] * size[4] * size[5] - 1 < MAX_BLOCK_THREADS;
    return work->target != 0 && (work->source != 0 || work->kind == CUPTI_ACTIVITY_KIND_MEMSET);
}

CUresult submit(const Work *work, CUstream stream)
{
    if (!is_valid(work))
        return CUDA_ERROR_INVALID_VALUE;
    if (capture(work, stream))
        return CUDA_SUCCESS;
    if (work->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
        run_kernel(work, stream);
    else if (work->bytes > 0)
        (work->kind == CUPTI_ACTIVITY_KIND_MEMSET ? run_memset : run_copy)(work, stream);
    return CUDA_SUCCESS;
}

static CUresult copy_async(CUdeviceptr target, CUdeviceptr source, size_t bytes, CUstream stream)
{
    return submit(
        &(Work){
            .kind = CUPTI_ACTIVITY_KIND_MEMCPY, .target = target, .source = source, .bytes = bytes},
        stream);
}

static CUresult copy_and_wait(CUdeviceptr target, CUdeviceptr source, size_t bytes)
{
    const CUresult result = copy_async(target, source, bytes, NULL);
    return result == CUDA_SUCCESS ? wait_for_device() : result;
}

#define COPIES(direction, version, Target, Source)                                             \
    CUresult cuMemcpy##direction##version(Target target, Source source, size_t bytes)          \
    {                                                                                          \
        TRACED(cuMemcpy##direction##version,                                                   \
               copy_and_wait((CUdeviceptr)target, (CUdeviceptr)source, bytes), target, source, \
               bytes);                                                                         \
    }                                                                                          \
    CUresult cuMemcpy##direction##Async##version(Target target, Source source, size_t bytes,   \
                                                 CUstream stream)                              \
    {                                                                                          \
        TRACED(cuMemcpy##direction##Async##version,                                            \
               copy_async((CUdeviceptr)target, (CUdeviceptr)source, bytes, stream), target,    \
               source, bytes, stream);                                                         \
    }

COPIES(, , CUdeviceptr, CUdeviceptr)
COPIES(HtoD, _v2, CUdeviceptr, const void *)
COPIES(DtoH, _v2, void *, CUdeviceptr)
COPIES(DtoD, _v2, CUdeviceptr, CUdeviceptr)

CUresult cuMemcpyHtoD_v2_ptds(CUdeviceptr target, const void *source, size_t bytes)
{
    TRACED(cuMemcpyHtoD_v2_ptds, copy_async(target, (uintptr_t)source, bytes, CU_STREAM_PER_THREAD),
           target, source, bytes);
}

/* Stands for work that comes through no exported function. */
void fake_cuda_upload_in_secret(CUdeviceptr target, const void *source, size_t bytes);
void fake_cuda_upload_in_secret(CUdeviceptr target, const void *source, size_t bytes)
{
    (void)cuMemcpyHtoD(target, source, bytes);
}

#if CUDA_VERSION >= 13000
static CUresult copy_all(const cuMemcpyBatchAsync_v2_params *batch)
{
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; i < batch->count && result == CUDA_SUCCESS; i++)
        result = copy_async(batch->dsts[i], batch->srcs[i], batch->sizes[i], batch->hStream);
    return result;
}

CUresult cuMemcpyBatchAsync(CUdeviceptr *targets, CUdeviceptr *sources, size_t *sizes, size_t count,
                            CUmemcpyAttributes *attributes, size_t *firsts, size_t attribute_count,
                            CUstream stream)
{
    TRACED(cuMemcpyBatchAsync_v2, copy_all(&parameters), targets, sources, sizes, count, attributes,
           firsts, attribute_count, stream);
}
#endif

CUresult cuMemsetD8(CUdeviceptr target, unsigned char value, size_t bytes)
{
    const Work work = {
        .kind = CUPTI_ACTIVITY_KIND_MEMSET, .target = target, .bytes = bytes, .value = value};
    TRACED(cuMemsetD8_v2, submit(&work, NULL), target, value, bytes);
}

CUresult cuMemcpyOfTheFuture(void)
{
    Call call;
    call_begin(&call, CUPTI_CB_DOMAIN_DRIVER_API, FAKE_CBID_FUTURE_COPY, NULL, NULL);
    return (CUresult)call_end(&call, CUDA_SUCCESS);
}

/* Any name is a kernel, in any module. A function's handle is its name, which is never freed. */
CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    (void)module;
    *function = (CUfunction)strdup(name);
    return CUDA_SUCCESS;
}

CUresult cuFuncGetName(const char **name, CUfunction function)
{
    *name = (const char *)function;
    return CUDA_SUCCESS;
}

CUresult cuKernelGetName(const char **name, CUkernel kernel)
{
    return cuFuncGetName(name, (CUfunction)kernel);
}

/* From the first star on, each character of a kernel's name is a parameter: a star is an address,
 * and a digit is two to that power in bytes. */
CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *bytes)
{
    const char *parameters = strchr((const char *)function, '*');
    if (parameters == NULL || index >= strlen(parameters))
        return CUDA_ERROR_INVALID_VALUE;
    *offset = *bytes = 0;
    for (size_t i = 0; i <= index; i++) {
        *offset += *bytes;
        *bytes = parameters[i] == '*' ? sizeof(CUdeviceptr) : (size_t)1 << (parameters[i] - '0');
    }
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **arguments, void **extra)
{
    const Work work = {
        .kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
        .kernel = (const char *)function,
        .dimensions = {grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes}};
    TRACED_SYMBOL(cuLaunchKernel, work.kernel, submit(&work, stream), function, grid_x, grid_y,
                  grid_z, block_x, block_y, block_z, shared_bytes, stream, arguments, extra);
}

static CUresult create_stream(CUstream *stream)
{
    static atomic_uint last_id = 10;
    *stream = (CUstream)(uintptr_t)(atomic_fetch_add(&last_id, 1) + 1);
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    TRACED(cuStreamCreate, create_stream(stream), stream, flags);
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void *argument)
{
    TRACED(cuLaunchHostFunc, (function(argument), CUDA_SUCCESS), stream, function, argument);
}

CUresult cuStreamSynchronize(CUstream stream)
{
    TRACED(cuStreamSynchronize, wait_for_device(), stream);
}

/* Work is done as it is given, so a stream is idle unless a test says otherwise. */
CUresult cuStreamQuery(CUstream stream)
{
    (void)stream;
    return fake_setting("FAKE_CUDA_NEVER_IDLE", 0) ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

CUresult cuStreamGetId(CUstream stream, unsigned long long *id)
{
    *id = stream_id(stream);
    return CUDA_SUCCESS;
}

CUresult cuStreamGetFlags(CUstream stream, unsigned *flags)
{
    (void)stream;
    *flags = CU_STREAM_DEFAULT;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context)
{
    (void)stream;
    return cuCtxGetCurrent(context);
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    *mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
    return CUDA_SUCCESS;
}

/* Any image will do, since any name is a kernel. */
CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    *module = (CUmodule)image;
    return CUDA_SUCCESS;
}
