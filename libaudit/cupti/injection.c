/* Where the driver enters the shim: attaches to CUPTI and routes its callbacks. */
#include "activity.h"
#include "calls.h"
#include "counters.h"
#include "graphs.h"
#include "managed.h"
#include "own_cost.h"
#include "pointers.h"
#include "recorder/content.h"
#include "recorder/recorder.h"
#include "runtime.h"
#include "saving/saving.h"
#include "versions.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

AUDIT_EXPORT int InitializeInjection(void);

enum {
    /* These are newer than the oldest headers that we build with. */
    DOMAIN_STATE = 6,
    STATE_FATAL_ERROR = 1,
    STATE_ERROR = 2,
};

typedef struct {
    CUptiResult result;
    const char *message;
} StateNotice;

/* False in a forked child too, which must touch neither CUPTI nor our locks. */
static atomic_bool attached;
static atomic_bool ending;

static void on_context_end(CUcontext context)
{
    uint32_t context_id = 0;
    content_forget();
    if (cupti.cuptiGetContextId(context, &context_id) == CUPTI_SUCCESS)
        pointers_drop_context(context_id);
    if (saving_is_on)
        saving_forget_context(context_id);
    if (atomic_load(&ending)) /* What is left when the runtime closes down has leaked. */
        return;
    const RuntimeCaller caller = runtime_caller();
    CallRecord record = {.kind = KIND_RESET,
                         .flags = recorder_window_is_open() ? 0 : CALL_OUTSIDE_WINDOW,
                         .api = caller.name != 0 ? caller.name : recorder_string("cuCtxDestroy"),
                         .stack = recorder_stack(0),
                         .start_ns = recorder_now_ns(),
                         .memory.context = context_id};
    record.end_ns = record.start_ns;
    (void)cupti.cuptiGetDeviceId(context, &record.device);
    recorder_call(&record);
}

static void on_resource(CUpti_CallbackId id, const CUpti_ResourceData *resource)
{
    if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING)
        on_context_end(resource->context);
    else if (id != CUPTI_CBID_RESOURCE_CU_INIT_FINISHED)
        graphs_on_resource(id, resource);
    else if (activity_is_on)
        managed_enable();
}

static void on_state(CUpti_CallbackId id, const StateNotice *notice)
{
    recorder_caveat(CAVEAT_RECORDS_LOST, 0,
                    "%s %s (%s: %s); run again with no other profiler, or set " ENV_CUPTI
                    " to another copy",
                    cupti.description,
                    id == STATE_FATAL_ERROR ? "failed and stopped recording" : "reported an error",
                    library_result_name(notice->result),
                    notice->message != NULL ? notice->message : "no message");
}

static void on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                        const void *data)
{
    (void)unused;
    if (!atomic_load_explicit(&attached, memory_order_acquire))
        return;
    const int saved_errno = errno;
    const uint64_t sample_ns = own_cost_begin();
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API)
        calls_on_callback(id, data);
    else if (domain == CUPTI_CB_DOMAIN_RUNTIME_API)
        runtime_on_callback(id, data);
    else if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        on_resource(id, data);
    else if ((int)domain == DOMAIN_STATE)
        on_state(id, data);
    if (sample_ns != 0)
        own_cost_end(sample_ns);
    errno = saved_errno;
}

static CUptiResult enable_resources(CUpti_SubscriberHandle subscriber)
{
    static const CUpti_CallbackId ids[] = {CUPTI_CBID_RESOURCE_CU_INIT_FINISHED,
                                           CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING};
    static const CUpti_CallbackId states[] = {STATE_FATAL_ERROR,
                                              STATE_ERROR}; /* CUDA 12.2 has them. */
    (void)library_enable(subscriber, (CUpti_CallbackDomain)DOMAIN_STATE, states,
                         sizeof states / sizeof *states);
    return library_enable(subscriber, CUPTI_CB_DOMAIN_RESOURCE, ids, sizeof ids / sizeof *ids);
}

static const char *remedy_for(CUptiResult result)
{
    static const struct {
        CUptiResult result;
        const char *remedy;
    } remedies[] = {
        {CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED,
         "another profiler or debugger is attached to this process, and CUPTI serves only one; run "
         "without it"},
        {CUPTI_ERROR_NOT_INITIALIZED,
         "the driver is older than this CUPTI, or is the toolkit's stub; take any stubs folder off "
         "LD_LIBRARY_PATH, or set " ENV_CUPTI " to a copy that suits the driver"},
        {CUPTI_ERROR_INSUFFICIENT_PRIVILEGES, "run as root, or give the container CAP_SYS_ADMIN"},
        {CUPTI_ERROR_CONFIDENTIAL_COMPUTING_NOT_SUPPORTED,
         "put the GPU's confidential computing in devtools mode, or use --dry-run"},
    };
    for (size_t i = 0; i < sizeof remedies / sizeof *remedies; i++)
        if (remedies[i].result == result)
            return remedies[i].remedy;
    return "set " ENV_CUPTI " to a copy that suits this driver and GPU";
}

static bool attach(void)
{
    CUpti_SubscriberHandle subscriber = NULL;
    counters_configure();
    activity_configure();
    saving_configure();
    CUptiResult result = cupti.cuptiSubscribe(&subscriber, on_callback, NULL);
    if (result == CUPTI_SUCCESS)
        result = calls_enable(subscriber);
    if (result == CUPTI_SUCCESS)
        result = runtime_enable(subscriber);
    if (result == CUPTI_SUCCESS)
        result = enable_resources(subscriber);
    if (result == CUPTI_SUCCESS)
        result = graphs_enable(subscriber);
    if (result == CUPTI_SUCCESS)
        result = activity_enable();
    (void)cupti.cuptiGetLastError(); /* Asking for ids that do not exist leaves an error. */
    if (result != CUPTI_SUCCESS)
        library_fail("%s refused to record (error %d, %s): %s", cupti.description, (int)result,
                     library_result_name(result), remedy_for(result));
    return result == CUPTI_SUCCESS;
}

static void flush(bool final)
{
    if (!atomic_load(&attached))
        return;
    atomic_store(&ending, final);
    activity_flush(final);
    if (final)
        versions_check_libraries();
}

static void detach_in_child(void)
{
    atomic_store(&attached, false);
}

/* The driver calls this inside cuInit. It gives up on CUDA if we report a failure, so we never do.
 */
int InitializeInjection(void)
{
    static const RecorderSource source = {.mode = MODE_GPU, .flush = flush};
    static atomic_flag entered = ATOMIC_FLAG_INIT;
    const int saved_errno = errno;
    if (!atomic_flag_test_and_set(&entered) && getenv(ENV_SPOOL) != NULL) {
        /* The recorder starts last, so that its exit handler runs before CUPTI's own. */
        const bool ready = library_load() && attach();
        (void)pthread_atfork(NULL, NULL, detach_in_child);
        atomic_store(&attached, recorder_start(&source) && ready);
        library_report();
    }
    errno = saved_errno;
    return 1;
}
