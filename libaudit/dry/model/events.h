/* Events. Work is done as it is submitted, so an event holds the time at which it was recorded. */
#ifndef AUDIT_DRY_EVENTS_H
#define AUDIT_DRY_EVENTS_H

#include "stream.h"

typedef struct {
    unsigned flags;
    uint64_t time_ns; /* This is 0 until the event is recorded. */
    uint32_t stream;
    Ticket last_callback;
    uint64_t work_before;    /* This was call_work_count when it was recorded. */
    uint64_t stream_capture; /* It was last recorded in the stream capture with this id. */
    NodeList tail;
} Event;

Status event_create(Handle *handle, unsigned flags);
Status event_destroy(Handle handle);

/* Marks the event now. A program's own call goes through submit_event_record. */
Status event_record(Handle handle, const Stream *stream);

/* Gives the host's time between the two. It is never 0, because programs divide by it. */
Status event_elapsed_ms(float *ms, Handle start_handle, Handle end_handle);

#endif
