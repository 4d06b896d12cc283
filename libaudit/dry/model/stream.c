#include "stream.h"

#include "profile.h"

static Stream *legacy_streams[MAX_DEVICES];
static _Thread_local Stream *per_thread_streams[MAX_DEVICES];
Ticket last_blocking_callback;

Stream *stream_find(const Call *call, Handle handle)
{
    if (!handle)
        handle = call->per_thread_stream ? STREAM_PER_THREAD : STREAM_LEGACY;
    if (handle != STREAM_LEGACY && handle != STREAM_PER_THREAD)
        return handle_find(HANDLE_STREAM, handle);
    bool is_legacy = handle == STREAM_LEGACY;
    Stream **slot = &(is_legacy ? legacy_streams : per_thread_streams)[call->device];
    if (!*slot && stream_create(call, (Handle *)slot, STREAM_BLOCKING, 0) == STATUS_OK)
        (*slot)->is_legacy = is_legacy;
    return *slot;
}

uint16_t stream_flag(const Stream *stream)
{
    if (stream->is_legacy)
        return CALL_ON_LEGACY_STREAM;
    return stream->flags == STREAM_BLOCKING ? CALL_ON_BLOCKING_STREAM : CALL_ON_NON_BLOCKING_STREAM;
}

Ticket stream_last_callback(const Stream *stream)
{
    Ticket others = stream->is_legacy ? last_blocking_callback : 0;
    return others > stream->last_callback ? others : stream->last_callback;
}

Status stream_create(const Call *call, Handle *handle, unsigned flags, int priority)
{
    static uint32_t last_id;
    if (!handle || flags > STREAM_NON_BLOCKING)
        return STATUS_INVALID_VALUE;
    priority = priority > 0 ? 0 : priority < GREATEST_PRIORITY ? GREATEST_PRIORITY : priority;
    Stream *stream = *handle = handle_new(HANDLE_STREAM, sizeof *stream);
    if (stream)
        *stream =
            (Stream){.id = ++last_id, .device = call->device, .flags = flags, .priority = priority};
    return stream ? STATUS_OK : STATUS_OUT_OF_MEMORY;
}

Status stream_get_priority_range(int *least, int *greatest)
{
    (void)GIVE(least, 0);
    (void)GIVE(greatest, GREATEST_PRIORITY);
    return STATUS_OK;
}

#define STREAM_FIELD(field, parameter)                                      \
    Status stream_get_##field(const Call *call, Handle handle, parameter)   \
    {                                                                       \
        const Stream *stream = stream_find(call, handle);                   \
        return stream ? GIVE(field, stream->field) : STATUS_INVALID_HANDLE; \
    }

STREAM_FIELD(flags, unsigned *flags)
STREAM_FIELD(priority, int *priority)
STREAM_FIELD(id, unsigned long long *id)
STREAM_FIELD(device, int *device)
