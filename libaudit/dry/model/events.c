#include "events.h"

#include "stream_capture.h"

enum {
    NO_TIMING = 2,
    ALL_EVENT_FLAGS = 7,
    NS_PER_MS = 1000 * 1000,
};

Status event_create(Handle *handle, unsigned flags)
{
    if (!handle || flags > ALL_EVENT_FLAGS)
        return STATUS_INVALID_VALUE;
    Event *event = handle_new(HANDLE_EVENT, sizeof *event);
    if (!event)
        return STATUS_OUT_OF_MEMORY;
    event->flags = flags;
    return GIVE(handle, event);
}

Status event_destroy(Handle handle)
{
    Event *event = handle_find(HANDLE_EVENT, handle);
    if (!event)
        return STATUS_INVALID_HANDLE;
    node_list_clear(&event->tail);
    handle_free(HANDLE_EVENT, event);
    return STATUS_OK;
}

Status event_record(Handle handle, const Stream *stream)
{
    Event *event = handle_find(HANDLE_EVENT, handle);
    if (!event)
        return STATUS_INVALID_HANDLE;
    node_list_clear(&event->tail);
    event->stream_capture = stream->stream_capture ? stream_capture_id(stream->stream_capture) : 0;
    event->time_ns = recorder_now_ns();
    event->stream = stream->id;
    event->work_before = call_work_count();
    event->last_callback = stream_last_callback(stream);
    return node_list_add(&event->tail, stream->tail.nodes, stream->tail.count);
}

static bool has_time(const Event *event)
{
    return event && event->time_ns && !(event->flags & NO_TIMING);
}

Status event_elapsed_ms(float *ms, Handle start_handle, Handle end_handle)
{
    const Event *start = handle_find(HANDLE_EVENT, start_handle);
    const Event *end = handle_find(HANDLE_EVENT, end_handle);
    if (!has_time(start) || !has_time(end))
        return STATUS_INVALID_HANDLE;
    int64_t elapsed_ns = (int64_t)(end->time_ns - start->time_ns);
    return GIVE(ms, (float)(elapsed_ns ? elapsed_ns : 1) / (float)NS_PER_MS);
}
