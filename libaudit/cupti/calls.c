#include "calls.h"

#include "activity.h"
#include "counters.h"
#include "devices.h"
#include "graphs.h"
#include "names.h"
#include "recorder/calls.h"
#include "recorder/recorder.h"
#include "runtime.h"
#include "saving/saving.h"

typedef struct {
    const DriverFunction *function;
    bool per_thread_stream;
    bool is_slow;
} Interception;

static Interception interceptions[MAX_CALLBACK_ID];

CUptiResult calls_enable(CUpti_SubscriberHandle subscriber)
{
    for (CUpti_CallbackId id = 1; id < MAX_CALLBACK_ID; id++) {
        char name[128];
        if (!names_of_callback(CUPTI_CB_DOMAIN_DRIVER_API, id, name, sizeof name))
            continue;
        Interception *entry = &interceptions[id];
        entry->per_thread_stream = names_cut_stream_suffix(name);
        entry->function = driver_function_named(name);
        entry->is_slow = calls_is_slow(name);
        if (entry->function == NULL && !entry->is_slow)
            continue;
        CUptiResult result =
            cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
        if (result != CUPTI_SUCCESS)
            return result;
    }
    return CUPTI_SUCCESS;
}

CUstream call_stream(const DriverCall *call)
{
    const DriverFunction *function = call->function;
    const CUlaunchConfig *config =
        function->kind == KIND_LAUNCH ? argument_pointer(call, function->source) : NULL;
    CUstream stream = config != NULL ? config->hStream
                                     : (CUstream)(uintptr_t)argument_value(call, function->stream);
    if (stream != NULL)
        return stream;
    return call->per_thread_stream ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

void call_take_stack(DriverCall *call)
{
    if (call->record.stack == 0)
        call->record.stack = recorder_stack(0);
}

static bool is_device_work(CallKind kind)
{
    return kind <= KIND_LAUNCH || kind == KIND_H2H || kind == KIND_GRAPH_LAUNCH;
}

static void record_failure(DriverCall *call)
{
    const CUresult result = *(const CUresult *)call->data->functionReturnValue;
    if (!names_is_failure((int)result) || runtime_defer_failure(&call->record) ||
        !recorder_window_is_open())
        return;
    call_take_stack(call);
    call->record.error = names_driver_error((int)result);
    recorder_call(&call->record);
}

/* Leaves the record ready for the batch's next part. */
static CallRecord take_part(DriverCall *call)
{
    call_take_stack(call);
    CallRecord part = call->record;
    if (call->parts_left > 1 && part.end_ns > part.start_ns) {
        part.end_ns = part.start_ns + (part.end_ns - part.start_ns) / call->parts_left--;
        call->record.start_ns = part.end_ns;
    }
    return part;
}

static void record_work(DriverCall *call)
{
    const CallKind kind = call->record.kind;
    const bool has_bytes = kind != KIND_LAUNCH && kind != KIND_GRAPH_LAUNCH;
    if (has_bytes && call->record.bytes == 0)
        return;
    if (graphs_call_made_node()) {
        CallRecord part = take_part(call);
        graphs_define_new_node(&part);
        if (saving_is_on)
            saving_note_definition(call, &part);
        return;
    }
    const bool wanted = calls_fit_window(&call->record);
    if (activity_is_on)
        activity_set_wanted(call->record.correlation,
                            wanted && !(call->record.flags & CALL_COUNTED));
    else if (kind != KIND_GRAPH_LAUNCH)
        call->record.flags &= (uint16_t)~CALL_AWAITS_ACTIVITY;
    if (!wanted)
        return;
    CallRecord part = take_part(call);
    CUstream stream = call_stream(call);
    part.flags |= stream_flag(stream);
    calls_write(&part, call->host_readable, (uintptr_t)stream);
}

void call_record(DriverCall *call)
{
    const CallKind kind = call->record.kind;
    if (!call->succeeded) {
        call->record.flags &= (uint16_t) ~(CALL_AWAITS_ACTIVITY | CALL_COUNTED);
        record_failure(call);
        return;
    }
    if (is_device_work(kind)) {
        record_work(call);
    } else if (calls_fit_window(&call->record)) {
        CallRecord part = take_part(call);
        recorder_call(&part);
    }
    if (saving_is_on)
        saving_note_record(call, call_stream(call));
}

static void enter(const Interception *entry, const CUpti_CallbackData *data)
{
    const DriverFunction *function = entry->function;
    (void)devices_of_context(data->context, data->contextUid);
    graphs_begin_call(data->correlationId);
    if (counters_are_on && function->kind != KIND_SYNC)
        counters_begin_call();
    if (function->before != NULL || saving_is_on) {
        DriverCall call = {.function = function,
                           .data = data,
                           .parameters = data->functionParams,
                           .per_thread_stream = entry->per_thread_stream};
        if (function->before != NULL)
            function->before(&call);
        if (saving_is_on)
            saving_begin_call(&call, call_stream(&call));
    }
    *data->correlationData = recorder_now_ns();
}

static void leave(const Interception *entry, const CUpti_CallbackData *data)
{
    const uint64_t end_ns = recorder_now_ns();
    const DriverFunction *function = entry->function;
    const RuntimeCaller caller = runtime_caller();
    DriverCall call = {
        .function = function,
        .data = data,
        .parameters = data->functionParams,
        .succeeded = *(const CUresult *)data->functionReturnValue == CUDA_SUCCESS,
        .per_thread_stream = entry->per_thread_stream,
        .record = {.kind = (uint16_t)function->kind,
                   .flags = function->async ? CALL_ASYNC : 0,
                   .correlation = data->correlationId,
                   .api = caller.name != 0
                              ? caller.name
                              : names_function(CUPTI_CB_DOMAIN_DRIVER_API,
                                               (CUpti_CallbackId)(entry - interceptions)),
                   .stack = caller.stack,
                   .device = devices_of_context(data->context, data->contextUid),
                   .start_ns = *data->correlationData,
                   .end_ns = end_ns},
    };
    function->after(&call);
    if (saving_is_on)
        saving_end_call(&call, call_stream(&call));
    if (counters_are_on)
        counters_end_call();
}

/* Beneath a runtime call, the time is that call's. */
static void time_slow_call(CUpti_CallbackId id, const CUpti_CallbackData *data)
{
    const uint64_t now_ns = recorder_now_ns();
    if (data->callbackSite == CUPTI_API_ENTER) {
        *data->correlationData = now_ns;
    } else if (*(const CUresult *)data->functionReturnValue == CUDA_SUCCESS &&
               runtime_caller().name == 0 && recorder_window_is_open()) {
        CallRecord record = {.kind = KIND_SLOW,
                             .correlation = data->correlationId,
                             .api = names_function(CUPTI_CB_DOMAIN_DRIVER_API, id),
                             .stack = recorder_stack(0),
                             .device = devices_of_context(data->context, data->contextUid),
                             .start_ns = *data->correlationData,
                             .end_ns = now_ns};
        recorder_call(&record);
    }
}

void calls_on_callback(CUpti_CallbackId id, const CUpti_CallbackData *data)
{
    if (id >= MAX_CALLBACK_ID || (saving_is_on && saving_made_this_call()))
        return;
    if (interceptions[id].is_slow)
        time_slow_call(id, data);
    if (interceptions[id].function == NULL)
        return;
    if (data->callbackSite == CUPTI_API_ENTER)
        enter(&interceptions[id], data);
    else
        leave(&interceptions[id], data);
}
