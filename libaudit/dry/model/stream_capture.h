/* Stream capture: turns the work given to streams into a graph. */
#ifndef AUDIT_DRY_STREAM_CAPTURE_H
#define AUDIT_DRY_STREAM_CAPTURE_H

#include "stream.h"

cudaError_t stream_capture_add(Stream *stream, Operation operation);

/* The stream waits for an event that was recorded in this capture, after `nodes`. */
cudaError_t stream_capture_join(StreamCapture *it, Stream *stream, const NodeList *nodes);
void stream_capture_leave(Stream *stream);

/* Ids outlive their captures, and are never 0. */
uint64_t stream_capture_id(const StreamCapture *it);
StreamCapture *stream_capture_with_id(uint64_t id);

/* Spoils the capture, and returns the error for the call that did. */
cudaError_t stream_capture_invalidate(StreamCapture *it);

/* Each returns cudaSuccess, or spoils the captures that forbid this call. */
cudaError_t stream_capture_check_unsafe_call(void);
cudaError_t stream_capture_check_device_wait(void);
cudaError_t stream_capture_check_legacy_use(const Stream *stream);

#endif
