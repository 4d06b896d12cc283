/* Streams. Work is done as it is submitted, so only a host callback is ever outstanding. */
#ifndef AUDIT_DRY_STREAM_H
#define AUDIT_DRY_STREAM_H

#include "callbacks.h"
#include "graph.h"

/* Each device has these two default streams, which need no creating. */
#define STREAM_LEGACY ((Handle)1)
#define STREAM_PER_THREAD ((Handle)2)

enum {
    STREAM_BLOCKING = 0,
    STREAM_NON_BLOCKING = 1,
    GREATEST_PRIORITY = -5,
};

typedef struct StreamCapture StreamCapture;

struct Stream {
    uint32_t id;
    int device;
    unsigned flags;
    int priority;
    bool is_legacy;
    Ticket last_callback;
    StreamCapture *stream_capture; /* This is NULL unless the stream is being captured. */
    NodeList tail;                 /* The next captured node will depend on these. */
    Stream *next_in_stream_capture;
};

/* This is the last callback on any blocking stream, which the legacy stream has to wait for. */
extern Ticket last_blocking_callback;

/* stream_destroy is in stream_capture.h, since it may end a stream capture. */
Status stream_create(const Call *call, Handle *handle, unsigned flags, int priority);

/* Also resolves the default streams, as the call means them. Returns NULL for a bad handle. */
Stream *stream_find(const Call *call, Handle handle);

Status stream_get_priority_range(int *least, int *greatest);
Status stream_get_flags(const Call *call, Handle handle, unsigned *flags);
Status stream_get_priority(const Call *call, Handle handle, int *priority);
Status stream_get_id(const Call *call, Handle handle, unsigned long long *id);
Status stream_get_device(const Call *call, Handle handle, int *device);

/* Returns one of CALL_STREAM_FLAGS. */
uint16_t stream_flag(const Stream *stream);

/* Returns the callback that a wait for this stream has to wait for. */
Ticket stream_last_callback(const Stream *stream);

#endif
