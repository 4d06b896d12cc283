/* Stream capture turns the work given to streams into a graph. */
#ifndef AUDIT_DRY_STREAM_CAPTURE_H
#define AUDIT_DRY_STREAM_CAPTURE_H

#include "stream.h"

Status stream_capture_begin(const Call *call, Handle handle, unsigned mode);
Status stream_capture_begin_in_graph(const Call *call, Handle handle, Handle graph,
                                     Node *const *after, const EdgeData *edges, size_t count,
                                     unsigned mode);
Status stream_capture_end(const Call *call, Handle handle, Handle *graph);
Status stream_capture_exchange_mode(unsigned *mode);
Status stream_capture_get_status(const Call *call, Handle handle, unsigned *status);

/* Any output after `status` may be NULL. The list in `after` belongs to the stream. */
Status stream_capture_get_info(const Call *call, Handle handle, unsigned *status,
                               unsigned long long *id, Handle *graph, Node *const **after,
                               const EdgeData **edges, size_t *count);

/* Adds to or replaces the nodes that the stream's next node will depend on. */
Status stream_capture_set_tail(const Call *call, Handle handle, Node *const *after,
                               const EdgeData *edges, size_t count, unsigned flags);
Status stream_capture_add(Call *call, Stream *stream, Operation operation);

/* The stream waits for an event that was recorded in this stream capture, after `nodes`. */
Status stream_capture_join(StreamCapture *it, Stream *stream, const NodeList *nodes);

/* The stream leaves its stream capture first, and ends it if it began it. */
Status stream_destroy(Handle handle);

/* An id is never 0 and is never used again, so it is safe to keep after the end. */
uint64_t stream_capture_id(const StreamCapture *it);
StreamCapture *stream_capture_with_id(uint64_t id);

/* Spoils the stream capture, and returns the error for the call that did. */
Status stream_capture_invalidate(StreamCapture *it);

/* Each returns STATUS_OK, or spoils the stream captures that forbid this call. */
Status stream_capture_check_unsafe_call(void);
Status stream_capture_check_device_wait(const Call *call);
Status stream_capture_check_legacy_use(const Stream *stream);

#endif
