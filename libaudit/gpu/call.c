#include "call.h"

#include "errors.h"
#include "recorder/calls.h"
#include "recorder/paths.h"
#include "recorder/recorder.h"
#include "runtimes.h"

#include <stdatomic.h>
#include <string.h>

static _Thread_local unsigned failure_count;

uint64_t call_made(const DriverCall *call)
{
    uint64_t made = 0;
    if (call_succeeded(call) && call->request->result != NULL)
        memcpy(&made, call->request->result, sizeof made);
    return made;
}

void call_take_stack(DriverCall *call)
{
    if (call->record.stack != 0)
        return;
    DriverFunction *function = call->function;
    call->record.api = atomic_load_explicit(&function->api, memory_order_acquire);
    if (RARELY(call->record.api == 0))
        function->api = call->record.api = recorder_string(function->name);
    call->record.stack = recorder_stack(runtimes_hold(call->caller) ? STACK_UNDER_RUNTIME : 0);
}

/* Libraries try functions out, and a runtime looks for a kernel that suits the device. The program
 * is not told of those failures. */
static bool may_be_a_probe(const DriverCall *call, bool under_runtime)
{
    const Action action = call->function->action;
    return call->function->is_loading || action == ACTION_GET_KERNEL ||
           (action == ACTION_UNLISTED && !under_runtime);
}

static void record_failure(DriverCall *call)
{
    const bool under_runtime = runtimes_hold(call->caller);
    if (!error_is_failure((int)call->result) || !call->is_in_window ||
        may_be_a_probe(call, under_runtime))
        return;
    call_take_stack(call);
    if (call->record.kind == KIND_SLOW)
        call->record.kind = KIND_OTHER;
    call->record.error = under_runtime ? error_runtime_name((int)call->result)
                                       : error_driver_name((int)call->result);
    call_count_failure();
    recorder_call(&call->record);
}

__attribute__((noinline)) void call_record(DriverCall *call)
{
    call->is_recorded = true;
    if (!call_succeeded(call)) {
        record_failure(call);
    } else if (calls_fit_window(&call->record)) {
        call_take_stack(call);
        recorder_call(&call->record);
    }
}

void call_count_failure(void)
{
    failure_count++;
}

unsigned call_failure_count(void)
{
    return failure_count;
}
