/* Handlers for launches, waits and the calls that steer a context. */
#include "activity.h"
#include "calls.h"
#include "counters.h"
#include "recorder/content.h"
#include "recorder/recorder.h"

LaunchShape launch_shape(const char *symbol, const void *dimensions)
{
    LaunchShape shape = {.kernel = recorder_string(symbol)};
    if (dimensions != NULL) {
        const unsigned *numbers = dimensions;
        memcpy(shape.grid, numbers, sizeof shape.grid);
        memcpy(shape.block, numbers + 3, sizeof shape.block);
        shape.shared_bytes = numbers[6];
    }
    return shape;
}

/* The oldest launch functions have no shape among their arguments; their activity tells. */
static LaunchShape shape_of(const DriverCall *call)
{
    const DriverFunction *function = call->function;
    return launch_shape(call->data->symbolName,
                        function->size != 0 ? (const char *)call->parameters + function->size - 1
                                            : argument_pointer(call, function->source));
}

void before_launch(DriverCall *call)
{
    if (counters_are_on) {
        const LaunchShape shape = shape_of(call);
        counters_before_launch(call->data, &shape);
    }
}

void on_launch(DriverCall *call)
{
    const bool counted = counters_are_on && counters_after_launch(call->succeeded);
    call->record.launch.shape = shape_of(call);
    call->record.flags |= CALL_ASYNC | (counted ? CALL_COUNTED : CALL_AWAITS_ACTIVITY);
    call_record(call);
}

void on_wait(DriverCall *call)
{
    const DriverFunction *function = call->function;
    CUcontext context = (CUcontext)(uintptr_t)argument_value(call, function->source);
    if (call->succeeded && context != NULL)
        (void)cupti.cuptiGetDeviceId(context, &call->record.device);
    if (call->succeeded && function->stream != 0)
        (void)cupti.cuptiGetStreamIdEx(call->data->context,
                                       (CUstream)(uintptr_t)argument_value(call, function->stream),
                                       call->per_thread_stream, &call->record.stream);
    call_record(call);

    if (call->succeeded && function->target != 0)
        content_forget(); /* Which downloads came before an event is not known. */
    else if (call->succeeded)
        content_arrived(function->stream != 0 ? (uintptr_t)call_stream(call) : CONTENT_EVERY_QUEUE,
                        call->record.device);
}

/* The program may now change what it has downloaded, so a later wait must not hash it. */
void on_query(DriverCall *call)
{
    if (call->succeeded)
        content_forget();
    on_failure_only(call);
}

void before_host_work(DriverCall *call)
{
    content_note_host_work((uintptr_t)call_stream(call));
}

void on_failure_only(DriverCall *call)
{
    if (!call->succeeded)
        call_record(call);
}

/* Flushing is forbidden in the callback that announces a context's end. */
void before_context_end(DriverCall *call)
{
    (void)call;
    activity_flush(false);
}

/* Work that has no call is placed by the device's clock. Flushing first keeps a small skew from
 * carrying it over the edge of the window. */
void on_profiler_start(DriverCall *call)
{
    (void)call;
    activity_flush(false);
    recorder_profiler_api(true);
}

void on_profiler_stop(DriverCall *call)
{
    (void)call;
    activity_flush(false);
    recorder_profiler_api(false);
}
