#include "subscriber.h"

#include "activity.h"
#include "calls/table.h"
#include "clones.h"
#include "expected.h"
#include "managed.h"
#include "recorder/recorder.h"

#include <errno.h>

enum {
    MAX_CALLBACK_ID = 2048,
    /* These came with CUDA 12.2, after the oldest headers that we build with. */
    DOMAIN_STATE = 6,
    STATE_FATAL_ERROR = 1,
    STATE_ERROR = 2,
};

typedef struct {
    CUptiResult result;
    const char *message;
} StateNotice;

static CUpti_SubscriberHandle subscriber;

static _Thread_local struct {
    bool is_under_way, is_wanted;
    uint32_t correlation;
    size_t nodes;
} work;

void subscriber_begin_work(bool records_are_wanted)
{
    work.is_under_way = true;
    work.is_wanted = records_are_wanted;
    work.correlation = 0;
    work.nodes = 0;
}

void subscriber_expect_nodes(size_t count)
{
    work.nodes = count;
}

uint32_t subscriber_end_work(void)
{
    work.is_under_way = false;
    return work.correlation;
}

/* The records of work that passed no wrapper are kept, so that the import finds them with no call.
 */
static void on_work(CUpti_CallbackId id, const CUpti_CallbackData *data)
{
    if (data->callbackSite != CUPTI_API_ENTER)
        return;
    const bool is_graph = id == CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch ||
                          id == CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz;
    if (work.is_under_way)
        expected_note_call(data->correlationId, work.is_wanted, work.nodes);
    else
        expected_note_call(data->correlationId, recorder_window_is_open(),
                           is_graph ? UNKNOWN_NODE_COUNT : 0);
    if (work.correlation == 0)
        work.correlation = data->correlationId;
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
    const int saved_errno = errno;
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API)
        on_work(id, data);
    else if ((int)domain == DOMAIN_STATE)
        on_state(id, data);
    else if (domain == CUPTI_CB_DOMAIN_RESOURCE && id == CUPTI_CBID_RESOURCE_CU_INIT_FINISHED)
        managed_enable();
    else if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        clones_on_resource(id, data);
    errno = saved_errno;
}

static CUptiResult switch_callbacks(bool on)
{
    CUptiResult result = CUPTI_SUCCESS;
    for (CUpti_CallbackId id = 1; id < MAX_CALLBACK_ID && result == CUPTI_SUCCESS; id++) {
        const char *name = NULL;
        if (cupti.cuptiGetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) == CUPTI_SUCCESS &&
            name != NULL && table_names_work(name))
            result = cupti.cuptiEnableCallback(on, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
    }
    (void)cupti.cuptiGetLastError(); /* Asking for ids that do not exist leaves an error. */
    return result;
}

/* The callbacks are on for as long as the records are, so no record goes unannounced. */
CUptiResult subscriber_switch_records(bool on)
{
    const CUptiResult result = on ? switch_callbacks(true) : activity_switch(false);
    if (result != CUPTI_SUCCESS)
        return result;
    return on ? activity_switch(true) : switch_callbacks(false);
}

/* Subscribing comes first, because it fails if another profiler has CUPTI, and the rest does not.
 */
CUptiResult subscriber_attach(void)
{
    static const CUpti_CallbackId states[] = {STATE_FATAL_ERROR, STATE_ERROR};
    CUptiResult result = cupti.cuptiSubscribe(&subscriber, on_callback, NULL);
    if (result != CUPTI_SUCCESS)
        return result;
    (void)library_enable(subscriber, (CUpti_CallbackDomain)DOMAIN_STATE, states,
                         sizeof states / sizeof *states);
    result = cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                                       CUPTI_CBID_RESOURCE_CU_INIT_FINISHED);
    if (result == CUPTI_SUCCESS)
        result = clones_enable(subscriber);
    if (result == CUPTI_SUCCESS)
        result = activity_register();
    if (result == CUPTI_SUCCESS)
        result = subscriber_switch_records(true);
    if (result != CUPTI_SUCCESS) {
        (void)activity_switch(false);
        (void)cupti.cuptiUnsubscribe(subscriber);
    }
    return result;
}

void subscriber_detach(void)
{
    activity_flush(true);
    (void)cupti.cuptiFinalize();
}

const char *subscriber_remedy(CUptiResult result)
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
         "put the GPU's confidential computing in devtools mode"},
    };
    for (size_t i = 0; i < sizeof remedies / sizeof *remedies; i++)
        if (remedies[i].result == result)
            return remedies[i].remedy;
    return "set " ENV_CUPTI " to a copy that suits this driver and GPU";
}
