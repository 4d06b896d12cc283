#include "stream.h"

#include "dry/runtime/stand_ins.h"
#include "handles.h"
#include "profile.h"
#include "recorder/content.h"
#include "results.h"
#include "stream_capture.h"

enum {
    GREATEST_PRIORITY = -5,
    NS_PER_MS = 1000 * 1000,
};

typedef struct {
    unsigned flags;
    uint64_t time_ns; /* 0 until it is recorded */
    uint32_t stream;
    Ticket last_callback;
    uint64_t stream_capture; /* the id of the capture that it was last recorded in */
    NodeList tail;
} Event;

static Stream *legacy_streams[MAX_DEVICES];
static _Thread_local Stream *per_thread_streams[MAX_DEVICES];
static Ticket last_blocking_callback; /* the legacy stream waits for all blocking streams */

static Stream *new_stream(unsigned flags, int priority)
{
    static uint32_t last_id;
    Stream *stream = handle_new(HANDLE_STREAM, sizeof *stream);
    if (stream)
        *stream = (Stream){
            .id = ++last_id, .device = current_device, .flags = flags, .priority = priority};
    return stream;
}

Stream *stream_find(cudaStream_t handle)
{
    if (!handle)
        handle = this_call.entry->per_thread_stream ? cudaStreamPerThread : cudaStreamLegacy;
    if (handle != cudaStreamLegacy && handle != cudaStreamPerThread)
        return handle_find(HANDLE_STREAM, handle);
    bool is_legacy = handle == cudaStreamLegacy;
    Stream **slot = &(is_legacy ? legacy_streams : per_thread_streams)[current_device];
    if (!*slot && (*slot = new_stream(cudaStreamDefault, 0)))
        (*slot)->is_legacy = is_legacy;
    return *slot;
}

static Ticket later(Ticket left, Ticket right)
{
    return left > right ? left : right;
}

Ticket stream_last_callback(const Stream *stream)
{
    return later(stream->last_callback, stream->is_legacy ? last_blocking_callback : 0);
}

cudaError_t dry_cudaDeviceGetStreamPriorityRange(int *least, int *greatest)
{
    if (least)
        *least = 0;
    if (greatest)
        *greatest = GREATEST_PRIORITY;
    return cudaSuccess;
}

cudaError_t dry_cudaStreamCreateWithPriority(cudaStream_t *handle, unsigned flags, int priority)
{
    if (!handle || flags > cudaStreamNonBlocking)
        return cudaErrorInvalidValue;
    priority = priority > 0 ? 0 : priority < GREATEST_PRIORITY ? GREATEST_PRIORITY : priority;
    *handle = (cudaStream_t)new_stream(flags, priority);
    return *handle ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t dry_cudaStreamCreateWithFlags(cudaStream_t *handle, unsigned flags)
{
    return dry_cudaStreamCreateWithPriority(handle, flags, 0);
}

cudaError_t dry_cudaStreamCreate(cudaStream_t *handle)
{
    return dry_cudaStreamCreateWithFlags(handle, cudaStreamDefault);
}

cudaError_t dry_cudaStreamDestroy(cudaStream_t handle)
{
    Stream *stream = handle_find(HANDLE_STREAM, handle);
    if (!stream)
        return cudaErrorInvalidResourceHandle;
    stream_capture_leave(stream);
    handle_free(HANDLE_STREAM, stream);
    return cudaSuccess;
}

cudaError_t dry_cudaStreamGetFlags(cudaStream_t handle, unsigned *flags)
{
    const Stream *stream = stream_find(handle);
    return stream ? GIVE(flags, stream->flags) : cudaErrorInvalidResourceHandle;
}

cudaError_t dry_cudaStreamGetPriority(cudaStream_t handle, int *priority)
{
    const Stream *stream = stream_find(handle);
    return stream ? GIVE(priority, stream->priority) : cudaErrorInvalidResourceHandle;
}

cudaError_t dry_cudaStreamGetId(cudaStream_t handle, unsigned long long *id)
{
    const Stream *stream = stream_find(handle);
    return stream ? GIVE(id, stream->id) : cudaErrorInvalidResourceHandle;
}

cudaError_t get_stream_device(cudaStream_t handle, int *device)
{
    const Stream *stream = stream_find(handle);
    return stream ? GIVE(device, stream->device) : cudaErrorInvalidResourceHandle;
}

static cudaError_t submit_host_call(HostCall call, cudaStream_t handle)
{
    if (!call.function && !call.stream_function)
        return cudaErrorInvalidValue;
    const Stream *stream = stream_find(handle);
    if (stream && stream->stream_capture && call.stream_function)
        return stream_capture_invalidate(stream->stream_capture);
    if (stream && !stream->stream_capture && stream->flags == cudaStreamDefault)
        last_blocking_callback = callbacks_last() + 1;
    cudaError_t error =
        operation_submit((Operation){.type = cudaGraphNodeTypeHost, .host = call}, handle);
    if (last_blocking_callback > callbacks_last())
        last_blocking_callback = callbacks_last();
    return error;
}

cudaError_t dry_cudaLaunchHostFunc(cudaStream_t handle, cudaHostFn_t function, void *argument)
{
    return submit_host_call((HostCall){.function = function, .argument = argument}, handle);
}

cudaError_t dry_cudaStreamAddCallback(cudaStream_t handle, cudaStreamCallback_t function,
                                      void *argument, unsigned flags)
{
    HostCall call = {.stream_function = function, .stream = handle, .argument = argument};
    return flags ? cudaErrorInvalidValue : submit_host_call(call, handle);
}

static cudaError_t wait_for(Ticket ticket, uint32_t stream)
{
    callbacks_wait(ticket);
    this_call.record.stream = stream;
    call_write(&this_call.record);
    content_arrived(CONTENT_EVERY_QUEUE);
    results_note_wait(this_call.record.stack);
    return cudaSuccess;
}

static cudaError_t query(Ticket ticket)
{
    if (!callbacks_are_done(ticket))
        return cudaErrorNotReady;
    content_arrived(CONTENT_EVERY_QUEUE);
    results_note_wait(this_call.record.stack);
    return cudaSuccess;
}

cudaError_t dry_cudaDeviceSynchronize(void)
{
    cudaError_t error = stream_capture_check_device_wait();
    return error != cudaSuccess ? error : wait_for(callbacks_last(), 0);
}

static cudaError_t check_waitable(const Stream *stream)
{
    if (!stream)
        return cudaErrorInvalidResourceHandle;
    return stream->stream_capture ? stream_capture_invalidate(stream->stream_capture)
                                  : stream_capture_check_legacy_use(stream);
}

cudaError_t dry_cudaStreamSynchronize(cudaStream_t handle)
{
    const Stream *stream = stream_find(handle);
    cudaError_t error = check_waitable(stream);
    return error != cudaSuccess ? error : wait_for(stream_last_callback(stream), stream->id);
}

cudaError_t dry_cudaStreamQuery(cudaStream_t handle)
{
    const Stream *stream = stream_find(handle);
    cudaError_t error = check_waitable(stream);
    if (error != cudaSuccess)
        return error;
    return query(stream_last_callback(stream));
}

cudaError_t dry_cudaEventCreateWithFlags(cudaEvent_t *handle, unsigned flags)
{
    if (!handle || flags > (cudaEventBlockingSync | cudaEventDisableTiming | cudaEventInterprocess))
        return cudaErrorInvalidValue;
    Event *event = handle_new(HANDLE_EVENT, sizeof *event);
    if (!event)
        return cudaErrorMemoryAllocation;
    event->flags = flags;
    return GIVE(handle, (cudaEvent_t)event);
}

cudaError_t dry_cudaEventCreate(cudaEvent_t *handle)
{
    return dry_cudaEventCreateWithFlags(handle, cudaEventDefault);
}

cudaError_t dry_cudaEventDestroy(cudaEvent_t handle)
{
    Event *event = handle_find(HANDLE_EVENT, handle);
    if (!event)
        return cudaErrorInvalidResourceHandle;
    node_list_clear(&event->tail);
    handle_free(HANDLE_EVENT, event);
    return cudaSuccess;
}

cudaError_t event_record(cudaEvent_t handle, const Stream *stream)
{
    Event *event = handle_find(HANDLE_EVENT, handle);
    if (!event)
        return cudaErrorInvalidResourceHandle;
    node_list_clear(&event->tail);
    event->stream_capture = stream->stream_capture ? stream_capture_id(stream->stream_capture) : 0;
    event->time_ns = recorder_now_ns();
    event->stream = stream->id;
    event->last_callback = stream_last_callback(stream);
    return node_list_add(&event->tail, stream->tail.nodes, stream->tail.count);
}

cudaError_t dry_cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t handle, unsigned flags)
{
    const Stream *stream = stream_find(handle);
    if (!stream || !handle_find(HANDLE_EVENT, event))
        return cudaErrorInvalidResourceHandle;
    if (stream->stream_capture && !(flags & cudaEventRecordExternal))
        return event_record(event, stream);
    return operation_submit((Operation){.type = cudaGraphNodeTypeEventRecord, .event = event},
                            handle);
}

cudaError_t dry_cudaEventRecord(cudaEvent_t event, cudaStream_t handle)
{
    return dry_cudaEventRecordWithFlags(event, handle, cudaEventRecordDefault);
}

cudaError_t dry_cudaStreamWaitEvent(cudaStream_t handle, cudaEvent_t event_handle, unsigned flags)
{
    Stream *stream = stream_find(handle);
    const Event *event = handle_find(HANDLE_EVENT, event_handle);
    if (!stream || !event)
        return cudaErrorInvalidResourceHandle;
    if (stream->stream_capture && (flags & cudaEventWaitExternal))
        return stream_capture_add(
            stream, (Operation){.type = cudaGraphNodeTypeWaitEvent, .event = event_handle});
    StreamCapture *stream_capture = stream_capture_with_id(event->stream_capture);
    if (stream_capture)
        return stream_capture_join(stream_capture, stream, &event->tail);
    stream->last_callback = later(stream->last_callback, event->last_callback);
    return cudaSuccess;
}

static cudaError_t check_event(const Event *event)
{
    if (!event)
        return cudaErrorInvalidResourceHandle;
    return stream_capture_with_id(event->stream_capture) ? cudaErrorCapturedEvent : cudaSuccess;
}

cudaError_t dry_cudaEventSynchronize(cudaEvent_t handle)
{
    const Event *event = handle_find(HANDLE_EVENT, handle);
    cudaError_t error = check_event(event);
    return error != cudaSuccess ? error : wait_for(event->last_callback, event->stream);
}

cudaError_t dry_cudaEventQuery(cudaEvent_t handle)
{
    const Event *event = handle_find(HANDLE_EVENT, handle);
    cudaError_t error = check_event(event);
    if (error != cudaSuccess)
        return error;
    return query(event->last_callback);
}

static bool has_time(const Event *event)
{
    return event && event->time_ns && !(event->flags & cudaEventDisableTiming);
}

/* The host's time between the two. It is never 0, because programs divide by it. */
cudaError_t dry_cudaEventElapsedTime(float *ms, cudaEvent_t start_handle, cudaEvent_t end_handle)
{
    const Event *start = handle_find(HANDLE_EVENT, start_handle);
    const Event *end = handle_find(HANDLE_EVENT, end_handle);
    if (!has_time(start) || !has_time(end))
        return cudaErrorInvalidResourceHandle;
    int64_t elapsed_ns = (int64_t)(end->time_ns - start->time_ns);
    return GIVE(ms, (float)(elapsed_ns ? elapsed_ns : 1) / (float)NS_PER_MS);
}
