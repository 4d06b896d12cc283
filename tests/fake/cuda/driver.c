/* Start-up, injection, callbacks, devices and contexts. */
#include "driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_DEVICES = 8
};

/* These functions have no arguments, so CUPTI defines no parameters for them. */
typedef struct {
    char unused;
} cuCtxSynchronize_params, cuProfilerStart_params, cuProfilerStop_params;

/* Their header comes in a package of its own. */
CUresult cuProfilerStart(void);
CUresult cuProfilerStop(void);

static const FakeTool *_Atomic tool;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static atomic_bool ready;
static atomic_uint correlations;
static atomic_uint context_count;
static struct CUctx_st contexts[MAX_DEVICES];
static _Thread_local CUcontext current_context, pushed_over;
static _Thread_local uint32_t correlation;
static _Thread_local unsigned depth;

void fake_cuda_attach(const FakeTool *new_tool)
{
    tool = new_tool;
    if (new_tool == NULL)
        correlations = 0;
}

static void tell_tool(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    const FakeTool *attached = tool;
    if (attached != NULL)
        attached->callback(domain, id, data);
}

void report_activity(const void *record, size_t size)
{
    const FakeTool *attached = tool;
    if (attached != NULL)
        attached->activity(record, size);
}

void announce(CUpti_CallbackId id, void *descriptor)
{
    tell_tool(CUPTI_CB_DOMAIN_RESOURCE, id,
              &(CUpti_ResourceData){.context = driver_context(), .resourceDescriptor = descriptor});
}

void call_begin(Call *call, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                const void *parameters, const char *symbol)
{
    if (depth++ == 0)
        correlation = atomic_fetch_add(&correlations, 1) + 1;
    *call = (Call){domain,
                   id,
                   {.callbackSite = CUPTI_API_ENTER,
                    .functionParams = parameters,
                    .symbolName = symbol,
                    .context = driver_context(),
                    .contextUid = driver_context()->id,
                    .correlationData = &call->tool_data,
                    .correlationId = correlation},
                   0};
    tell_tool(domain, id, &call->data);
}

int call_end(Call *call, int result)
{
    call->data.callbackSite = CUPTI_API_EXIT;
    call->data.functionReturnValue = &result;
    tell_tool(call->domain, call->id, &call->data);
    call->data.functionReturnValue = NULL;
    depth--;
    return result;
}

uint32_t call_correlation(void)
{
    return correlation;
}

bool driver_is_ready(void)
{
    return atomic_load(&ready);
}

/* Unlike a real one, every thread starts on device 0. */
CUcontext driver_context(void)
{
    return current_context != NULL ? current_context : &contexts[0];
}

static void refuse_child(void)
{
    atomic_store(&ready, false);
}

static void start(void)
{
    for (uint32_t device = 0; device < MAX_DEVICES; device++)
        contexts[device] = (struct CUctx_st){atomic_fetch_add(&context_count, 1) + 1, device};
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *library = path == NULL ? NULL : dlopen(path, RTLD_NOW);
    int (*initialize)(void) = NULL;
    if (library != NULL)
        *(void **)&initialize = dlsym(library, "InitializeInjection");
    if (initialize != NULL)
        (void)initialize();
    (void)pthread_atfork(NULL, NULL, refuse_child);
    atomic_store(&ready, true);
    announce(CUPTI_CBID_RESOURCE_CU_INIT_FINISHED, NULL);
}

CUresult cuInit(unsigned flags)
{
    (void)flags;
    const CUresult failure = (CUresult)fake_setting("FAKE_CUDA_INIT_ERROR", CUDA_SUCCESS);
    if (failure != CUDA_SUCCESS)
        return failure;
    (void)pthread_once(&once, start);
    return driver_is_ready() ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult cuDriverGetVersion(int *version)
{
    *version = (int)fake_setting("FAKE_CUDA_VERSION", 13000);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    *count = (int)fake_setting("FAKE_CUDA_DEVICES", 1);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    *device = ordinal;
    return ordinal >= 0 && ordinal < MAX_DEVICES ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device)
{
    (void)device;
    (void)snprintf(name, (size_t)size, "Fake GPU");
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device)
{
    memset(uuid->bytes, 0xf0 + device + (int)fake_setting("FAKE_CUDA_FIRST_UUID", 0),
           sizeof uuid->bytes);
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device)
{
    (void)device;
    *bytes = (size_t)16 << 30;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetPCIBusId(char *bus_id, int size, CUdevice device)
{
    (void)snprintf(bus_id, (size_t)size, "FFFF:FF:%02X.0", (unsigned)device);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    static const int values[CU_DEVICE_ATTRIBUTE_MAX] = {
        [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = 9,
        [CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = 100,
        [CU_DEVICE_ATTRIBUTE_CLOCK_RATE] = 1000000,
        [CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE] = 1000000,
        [CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH] = 4000,
    };
    (void)device;
    *value = attribute == CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS
                 ? (int)fake_setting("FAKE_CUDA_CONCURRENT_MANAGED", 0)
                 : values[attribute];
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    *context = &contexts[device];
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context)
{
    current_context = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context)
{
    *context = driver_context();
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    *device = (CUdevice)driver_context()->device;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context)
{
    pushed_over = current_context;
    current_context = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context)
{
    *context = current_context;
    current_context = pushed_over;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *is_active)
{
    (void)device;
    *flags = 0;
    *is_active = 1;
    return CUDA_SUCCESS;
}

static CUresult reset(CUdevice device)
{
    announce(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, NULL);
    contexts[device].id = atomic_fetch_add(&context_count, 1) + 1;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxReset(CUdevice device)
{
    TRACED(cuDevicePrimaryCtxReset_v2, reset(device), device);
}

CUresult cuCtxSynchronize(void)
{
    TRACED(cuCtxSynchronize, wait_for_device(), 0);
}

CUresult cuProfilerStart(void)
{
    TRACED(cuProfilerStart, CUDA_SUCCESS, 0);
}

CUresult cuProfilerStop(void)
{
    TRACED(cuProfilerStop, CUDA_SUCCESS, 0);
}
