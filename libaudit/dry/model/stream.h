/* Streams and events. Work is done as it is submitted, so only a callback is ever outstanding. */
#ifndef AUDIT_DRY_STREAM_H
#define AUDIT_DRY_STREAM_H

#include "callbacks.h"
#include "graph.h"

typedef struct StreamCapture StreamCapture;

struct Stream {
    uint32_t id;
    int device;
    unsigned flags;
    int priority;
    bool is_legacy;
    Ticket last_callback;
    StreamCapture *stream_capture; /* NULL unless it is being captured */
    NodeList tail;                 /* what the next captured node will depend on */
    Stream *next_in_stream_capture;
};

/* Also resolves the default streams, as this call means them. NULL for a bad handle. */
Stream *stream_find(cudaStream_t handle);

/* What a wait for this stream has to wait for. */
Ticket stream_last_callback(const Stream *stream);

cudaError_t event_record(cudaEvent_t handle, const Stream *stream);

#endif
