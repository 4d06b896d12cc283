/* The subscriber, and the names and ids that it asks for. */
#include "tool.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_IDS = 1024,
    DOMAINS = 8,
};

#define X(name, id) [id] = #name,
static const char *const names[DOMAINS][MAX_IDS] = {
    [CUPTI_CB_DOMAIN_DRIVER_API] =
        {
#include "driver_callbacks.inc"
            [FAKE_CBID_FUTURE_COPY] = "cuMemcpyOfTheFuture",
        },
};
#undef X

static CUpti_CallbackFunc subscriber;
static void (*attach)(const FakeTool *);
static atomic_bool enabled[DOMAINS][MAX_IDS];

void deliver_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    if (enabled[domain][id])
        subscriber(NULL, domain, id, data);
}

void note_event(const char *name)
{
    if (fake_setting("FAKE_CUPTI_LOG", 0))
        (void)printf("%s\n", name);
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *data)
{
    static const FakeTool tool = {deliver_callback, store_activity};
    (void)data;
    const CUptiResult failure = (CUptiResult)fake_setting("FAKE_CUPTI_SUBSCRIBE_ERROR", 0);
    if (failure != CUPTI_SUCCESS)
        return failure;
    if (subscriber != NULL)
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (driver != NULL)
        *(void **)&attach = dlsym(driver, "fake_cuda_attach");
    if (attach == NULL)
        return CUPTI_ERROR_NOT_INITIALIZED;
    note_event("subscribe");
    attach(&tool);
    subscriber = callback;
    *handle = (CUpti_SubscriberHandle)&subscriber;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle)
{
    (void)handle;
    memset(enabled, 0, sizeof enabled);
    subscriber = NULL;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiFinalize(void)
{
    note_event("finalize");
    forget_activity();
    attach(NULL);
    return cuptiUnsubscribe(NULL);
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle handle,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    if (handle == NULL || id >= MAX_IDS)
        return CUPTI_ERROR_INVALID_PARAMETER;
    enabled[domain][id] = enable != 0;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name)
{
    *name = id < MAX_IDS ? names[domain][id] : NULL;
    return *name != NULL ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiGetVersion(uint32_t *version)
{
    *version = (uint32_t)fake_setting("FAKE_CUPTI_VERSION", 130001);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetLastError(void)
{
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **name)
{
#define NAME(error) [error] = #error
    static const char *const errors[CUPTI_ERROR_UNKNOWN + 1] = {
        NAME(CUPTI_ERROR_NOT_INITIALIZED),
        NAME(CUPTI_ERROR_HARDWARE_BUSY),
        NAME(CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED),
        NAME(CUPTI_ERROR_INSUFFICIENT_PRIVILEGES),
        NAME(CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED),
        NAME(CUPTI_ERROR_UNKNOWN),
    };
    *name = errors[result];
    return *name != NULL ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t *id)
{
    *id = fake_node_id(node);
    return CUPTI_SUCCESS;
}
