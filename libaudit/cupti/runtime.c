#include "runtime.h"

#include "devices.h"
#include "names.h"
#include "recorder/calls.h"
#include "recorder/content.h"
#include "recorder/recorder.h"
#include "versions.h"

#include <string.h>

/* Says what a call that never reached the driver asked for. */
typedef void Describer(const CUpti_CallbackData *data, CallRecord *record);

typedef struct {
    const char *name; /* a final * matches any ending */
    CallKind kind;    /* 0: not followed */
    Describer *describe;
} Family;

static void set_shape(const CUpti_CallbackData *data, LaunchShape *shape, dim3 grid, dim3 block,
                      size_t shared_bytes)
{
    *shape = (LaunchShape){recorder_string(data->symbolName),
                           (uint32_t)shared_bytes,
                           {grid.x, grid.y, grid.z},
                           {block.x, block.y, block.z}};
}

static void describe_launch(const CUpti_CallbackData *data, CallRecord *record)
{
    const cudaLaunchKernel_v7000_params *launch = data->functionParams;
    set_shape(data, &record->launch.shape, launch->gridDim, launch->blockDim, launch->sharedMem);
}

static void describe_configured_launch(const CUpti_CallbackData *data, CallRecord *record)
{
    const cudaLaunchKernelExC_v11060_params *launch = data->functionParams;
    const cudaLaunchConfig_t *config = launch->config;
    if (config != NULL)
        set_shape(data, &record->launch.shape, config->gridDim, config->blockDim,
                  config->dynamicSmemBytes);
}

static void describe_copy(const CUpti_CallbackData *data, CallRecord *record)
{
    static const CallKind kinds[] = {KIND_H2H, KIND_H2D, KIND_D2H, KIND_D2D};
    const cudaMemcpy_v3020_params *copy = data->functionParams;
    if ((unsigned)copy->kind < sizeof kinds / sizeof *kinds)
        record->kind = (uint16_t)kinds[copy->kind];
    record->bytes = copy->count;
    record->copy =
        (CopyDetail){.destination = (uintptr_t)copy->dst, .source = (uintptr_t)copy->src};
}

/* The first match counts. */
static const Family families[] = {
    /* These return no status of their own, or an earlier call's. */
    {"cudaGetLastError", 0, NULL},
    {"cudaPeekAtLastError", 0, NULL},
    {"cudaGetError*", 0, NULL},
    {"cudaCreateChannelDesc", 0, NULL},
    {"cudaRegister*", 0, NULL},
    {"cudaUnregister*", 0, NULL},
    {"cudaInitModule", 0, NULL},
    /* These come with every launch, or are polled, and move nothing. */
    {"cudaPushCallConfiguration", 0, NULL},
    {"cudaPopCallConfiguration", 0, NULL},
    {"cudaGetKernel", 0, NULL},
    {"cudaGetDevice", 0, NULL},
    {"cudaStreamIsCapturing", 0, NULL},
    {"cudaStreamGetCaptureInfo", 0, NULL},
    {"cudaThreadExchangeStreamCaptureMode", 0, NULL},
    {"cudaGetDriverEntryPoint*", 0, NULL},

    {"cudaMemcpy", KIND_COPY, describe_copy},
    {"cudaMemcpyAsync", KIND_COPY, describe_copy},
    {"cudaMemcpy*", KIND_COPY, NULL},
    {"cudaMemset*", KIND_MEMSET, NULL},
    {"cudaMalloc*", KIND_ALLOC, NULL},
    {"cudaHostAlloc", KIND_ALLOC, NULL},
    {"cudaHostRegister", KIND_ALLOC, NULL},
    {"cudaFree*", KIND_FREE, NULL},
    {"cudaHostUnregister", KIND_FREE, NULL},
    {"cudaLaunchHostFunc", KIND_OTHER, NULL},
    {"cudaLaunchKernel", KIND_LAUNCH, describe_launch},
    {"cudaLaunchCooperativeKernel", KIND_LAUNCH, describe_launch},
    {"cudaLaunchKernelExC", KIND_LAUNCH, describe_configured_launch},
    {"cudaLaunch*", KIND_LAUNCH, NULL},
    {"cudaGraphLaunch", KIND_GRAPH_LAUNCH, NULL},
    {"cudaDeviceSynchronize", KIND_SYNC, NULL},
    {"cudaThreadSynchronize", KIND_SYNC, NULL},
    {"cudaStreamSynchronize", KIND_SYNC, NULL},
    {"cudaEventSynchronize", KIND_SYNC, NULL},
    {"cuda*", KIND_OTHER, NULL},
    {"*", 0, NULL},
};

static const Family slow_family = {.kind = KIND_SLOW};

static const Family *followed[MAX_CALLBACK_ID];

static _Thread_local struct {
    unsigned depth;
    CUpti_CallbackId id;
    uint32_t stack;
    uint64_t start_ns; /* Only a wait or a slow call sets this. */
    bool reached_driver;
    bool failed;
    CallRecord failure;
} current;

static const Family *family_named(const char *name)
{
    for (const Family *family = families;; family++) {
        const size_t length = strcspn(family->name, "*");
        if (strncmp(name, family->name, length) == 0 &&
            (family->name[length] == '*' || name[length] == '\0'))
            return family;
    }
}

CUptiResult runtime_enable(CUpti_SubscriberHandle subscriber)
{
    for (CUpti_CallbackId id = 1; id < MAX_CALLBACK_ID; id++) {
        char name[128];
        if (!names_of_callback(CUPTI_CB_DOMAIN_RUNTIME_API, id, name, sizeof name))
            continue;
        const char *written = names_as_written(name);
        const Family *family = calls_is_slow(written) ? &slow_family : family_named(written);
        if (family->kind == 0)
            continue;
        followed[id] = family;
        CUptiResult result =
            cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API, id);
        if (result != CUPTI_SUCCESS)
            return result;
    }
    return CUPTI_SUCCESS;
}

RuntimeCaller runtime_caller(void)
{
    if (current.depth == 0)
        return (RuntimeCaller){0, 0};
    current.reached_driver = true;
    return (RuntimeCaller){names_function(CUPTI_CB_DOMAIN_RUNTIME_API, current.id), current.stack};
}

bool runtime_defer_failure(const CallRecord *failure)
{
    if (current.depth == 0)
        return false;
    current.failure = *failure;
    current.failed = true;
    return true;
}

static bool is_timed_here(CallKind kind)
{
    return kind == KIND_SYNC || kind == KIND_SLOW;
}

static void record_call(const CUpti_CallbackData *data, cudaError_t error)
{
    const Family *family = followed[current.id];
    CallRecord record = current.failure;
    if (!current.failed || error == cudaSuccess) {
        record = (CallRecord){.kind = (uint16_t)family->kind,
                              .correlation = data->correlationId,
                              .api = names_function(CUPTI_CB_DOMAIN_RUNTIME_API, current.id),
                              .device = devices_of_context(data->context, data->contextUid),
                              .end_ns = recorder_now_ns()};
        record.start_ns = is_timed_here(family->kind) ? current.start_ns : record.end_ns;
        if (family->describe != NULL && data->functionParams != NULL)
            family->describe(data, &record);
    }
    if (error != cudaSuccess && record.kind == KIND_SLOW)
        record.kind = KIND_OTHER;
    record.error = error == cudaSuccess ? 0 : names_runtime_error((int)error);
    record.stack = current.stack != 0 ? current.stack : recorder_stack(STACK_VIA_RUNTIME);
    recorder_call(&record);
}

static void enter(CUpti_CallbackId id)
{
    const CallKind kind = followed[id]->kind;
    current.id = id;
    current.reached_driver = current.failed = false;
    current.stack =
        kind != KIND_OTHER && recorder_window_is_open() ? recorder_stack(STACK_VIA_RUNTIME) : 0;
    if (kind < KIND_OTHER && cupti.version < FIRST_CUPTI_OF_CUDA_13)
        versions_check_caller(current.stack != 0 ? current.stack
                                                 : recorder_stack(STACK_VIA_RUNTIME));
    if (is_timed_here(kind))
        current.start_ns = recorder_now_ns();
}

static void leave(const CUpti_CallbackData *data)
{
    const cudaError_t error = *(const cudaError_t *)data->functionReturnValue;

    /* A runtime that is newer than CUPTI may wait through a function that has no callback. */
    const bool unseen_wait =
        error == cudaSuccess && !current.reached_driver && followed[current.id]->kind == KIND_SYNC;
    if (unseen_wait) {
        content_forget();
        versions_report_newer_runtime();
    }
    const bool slow = error == cudaSuccess && followed[current.id]->kind == KIND_SLOW;
    if ((unseen_wait || slow || names_is_failure((int)error)) && recorder_window_is_open())
        record_call(data, error);
}

void runtime_on_callback(CUpti_CallbackId id, const CUpti_CallbackData *data)
{
    if (id >= MAX_CALLBACK_ID || followed[id] == NULL)
        return;
    if (data->callbackSite == CUPTI_API_ENTER) {
        if (current.depth++ == 0)
            enter(id);
    } else if (current.depth > 0 && --current.depth == 0 && data->functionReturnValue != NULL) {
        leave(data);
    }
}
