#include "operation.h"

#include "callbacks.h"
#include "graph.h"
#include "recorder/content.h"
#include "stream.h"
#include "stream_capture.h"

cudaError_t operation_run(const Operation *operation, Stream *stream, CallRecord *record)
{
    record->stream = stream->id;
    record->device = (uint32_t)stream->device;
    switch (operation->type) {
    case cudaGraphNodeTypeMemcpy:
        return copy_run(&operation->copy, record);
    case cudaGraphNodeTypeMemset:
        return fill_run(&operation->fill, record);
    case cudaGraphNodeTypeKernel:
        return launch_run(&operation->launch, record);
    case cudaGraphNodeTypeMemAlloc:
    case cudaGraphNodeTypeMemFree:
        return pool_run(operation, record);
    case cudaGraphNodeTypeHost:
        content_note_host_work(stream->id);
        return callbacks_add(&operation->host, &stream->last_callback);
    case cudaGraphNodeTypeGraph:
        return graph_replay(operation->child, stream);
    case cudaGraphNodeTypeEventRecord:
        return event_record(operation->event, stream);
    default:
        return cudaSuccess;
    }
}

cudaError_t operation_submit(Operation operation, cudaStream_t handle)
{
    bool is_blocking = this_call.entry->row->flags & ROW_BLOCKING;
    Stream *stream = stream_find(is_blocking ? NULL : handle);
    if (!stream)
        return cudaErrorInvalidResourceHandle;
    if (operation.error != cudaSuccess)
        return operation.error;
    if (stream->stream_capture)
        return is_blocking ? stream_capture_invalidate(stream->stream_capture)
                           : stream_capture_add(stream, operation);
    cudaError_t error = stream_capture_check_legacy_use(stream);
    if (error != cudaSuccess)
        return error;
    if (is_blocking)
        callbacks_wait(stream_last_callback(stream));

    CallRecord record = this_call.record;
    error = operation_run(&operation, stream, &record);
    callbacks_allow_time();
    return error;
}
