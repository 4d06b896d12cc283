#include "stream_capture.h"

#include "dry/runtime/stand_ins.h"
#include "profile.h"

#include <stdlib.h>

struct StreamCapture {
    uint64_t id;
    Graph *graph;
    bool owns_graph;
    bool is_invalid;
    enum cudaStreamCaptureMode mode;
    pthread_t thread;
    Stream *origin;
    Stream *streams; /* the origin, and those that have joined */
    StreamCapture *next;
};

static StreamCapture *stream_captures;
static _Thread_local enum cudaStreamCaptureMode thread_mode = cudaStreamCaptureModeGlobal;

uint64_t stream_capture_id(const StreamCapture *it)
{
    return it->id;
}

StreamCapture *stream_capture_with_id(uint64_t id)
{
    StreamCapture *it = stream_captures;
    while (it && it->id != id)
        it = it->next;
    return it;
}

cudaError_t stream_capture_invalidate(StreamCapture *it)
{
    it->is_invalid = true;
    return cudaErrorStreamCaptureUnsupported;
}

cudaError_t stream_capture_check_unsafe_call(void)
{
    cudaError_t error = cudaSuccess;
    if (thread_mode == cudaStreamCaptureModeRelaxed)
        return error;
    for (StreamCapture *each = stream_captures; each; each = each->next) {
        bool forbids = pthread_equal(each->thread, pthread_self())
                           ? each->mode != cudaStreamCaptureModeRelaxed
                           : each->mode == cudaStreamCaptureModeGlobal && thread_mode == each->mode;
        if (forbids)
            error = stream_capture_invalidate(each);
    }
    return error;
}

cudaError_t stream_capture_check_device_wait(void)
{
    cudaError_t error = cudaSuccess;
    for (StreamCapture *each = stream_captures; each; each = each->next)
        if (each->origin->device == current_device)
            error = stream_capture_invalidate(each);
    return error;
}

cudaError_t stream_capture_check_legacy_use(const Stream *stream)
{
    cudaError_t error = cudaSuccess;
    for (StreamCapture *each = stream_captures; each && stream->is_legacy; each = each->next) {
        if (each->origin->device == stream->device && each->origin->flags == cudaStreamDefault) {
            each->is_invalid = true;
            error = cudaErrorStreamCaptureImplicit;
        }
    }
    return error;
}

cudaError_t stream_capture_add(Stream *stream, Operation operation)
{
    if (stream->stream_capture->is_invalid)
        return cudaErrorStreamCaptureInvalidated;
    cudaGraphNode_t node;
    cudaError_t error = graph_add(&node, (cudaGraph_t)stream->stream_capture->graph,
                                  stream->tail.nodes, stream->tail.count, operation);
    if (error != cudaSuccess)
        return error;
    node_list_clear(&stream->tail);
    return node_list_add(&stream->tail, &node, 1);
}

cudaError_t stream_capture_join(StreamCapture *it, Stream *stream, const NodeList *nodes)
{
    if (stream->is_legacy || (stream->stream_capture && stream->stream_capture != it)) {
        it->is_invalid = true;
        return stream->is_legacy ? cudaErrorStreamCaptureImplicit : cudaErrorStreamCaptureMerge;
    }
    if (!stream->stream_capture) {
        stream->stream_capture = it;
        stream->next_in_stream_capture = it->streams;
        it->streams = stream;
    }
    return node_list_add(&stream->tail, nodes->nodes, nodes->count);
}

static void detach(StreamCapture *it, Stream *stream)
{
    Stream **link = &it->streams;
    while (*link != stream)
        link = &(*link)->next_in_stream_capture;
    *link = stream->next_in_stream_capture;
    stream->stream_capture = NULL;
    node_list_clear(&stream->tail);
}

static void finish(StreamCapture *it, bool keep_graph)
{
    while (it->streams)
        detach(it, it->streams);
    StreamCapture **link = &stream_captures;
    while (*link != it)
        link = &(*link)->next;
    *link = it->next;
    if (!keep_graph && it->owns_graph)
        dry_cudaGraphDestroy((cudaGraph_t)it->graph);
    free(it);
}

void stream_capture_leave(Stream *stream)
{
    if (stream->stream_capture && stream->stream_capture->origin == stream)
        finish(stream->stream_capture, false);
    else if (stream->stream_capture)
        detach(stream->stream_capture, stream);
}

cudaError_t begin_stream_capture_to_graph(cudaStream_t handle, cudaGraph_t graph,
                                          const cudaGraphNode_t *after, const EdgeData *edges,
                                          size_t count, enum cudaStreamCaptureMode mode)
{
    (void)edges;
    static uint64_t last_id;
    Stream *stream = stream_find(handle);
    if (!stream)
        return cudaErrorInvalidResourceHandle;
    if (stream->is_legacy)
        return cudaErrorStreamCaptureUnsupported;
    if (stream->stream_capture)
        return cudaErrorIllegalState;
    if (!graph_find(graph) || (count && !after))
        return cudaErrorInvalidValue;
    StreamCapture *it = malloc(sizeof *it);
    if (!it)
        return cudaErrorMemoryAllocation;
    *it = (StreamCapture){.id = ++last_id,
                          .graph = graph_find(graph),
                          .mode = mode,
                          .thread = pthread_self(),
                          .origin = stream,
                          .next = stream_captures};
    stream_captures = it;
    return stream_capture_join(it, stream, &(NodeList){(cudaGraphNode_t *)after, count, count});
}

cudaError_t dry_cudaStreamBeginCapture(cudaStream_t handle, enum cudaStreamCaptureMode mode)
{
    cudaGraph_t graph;
    cudaError_t error = dry_cudaGraphCreate(&graph, 0);
    if (error != cudaSuccess)
        return error;
    error = begin_stream_capture_to_graph(handle, graph, NULL, NULL, 0, mode);
    if (error == cudaSuccess)
        stream_captures->owns_graph = true;
    else
        dry_cudaGraphDestroy(graph);
    return error;
}

cudaError_t dry_cudaStreamEndCapture(cudaStream_t handle, cudaGraph_t *graph)
{
    const Stream *stream = stream_find(handle);
    if (!stream)
        return cudaErrorInvalidResourceHandle;
    StreamCapture *it = stream->stream_capture;
    if (!it)
        return cudaErrorIllegalState;
    if (it->origin != stream)
        return cudaErrorStreamCaptureUnmatched;
    bool is_valid = !it->is_invalid;
    if (graph)
        *graph = is_valid ? (cudaGraph_t)it->graph : NULL;
    finish(it, is_valid && graph);
    return is_valid ? cudaSuccess : cudaErrorStreamCaptureInvalidated;
}

cudaError_t dry_cudaStreamIsCapturing(cudaStream_t handle, enum cudaStreamCaptureStatus *status)
{
    const Stream *stream = stream_find(handle);
    if (!stream)
        return cudaErrorInvalidResourceHandle;
    return GIVE(status, !stream->stream_capture              ? cudaStreamCaptureStatusNone
                        : stream->stream_capture->is_invalid ? cudaStreamCaptureStatusInvalidated
                                                             : cudaStreamCaptureStatusActive);
}

cudaError_t dry_cudaThreadExchangeStreamCaptureMode(enum cudaStreamCaptureMode *mode)
{
    if (!mode)
        return cudaErrorInvalidValue;
    enum cudaStreamCaptureMode before = thread_mode;
    thread_mode = *mode;
    return GIVE(mode, before);
}

cudaError_t get_stream_capture_info(cudaStream_t handle, enum cudaStreamCaptureStatus *status,
                                    unsigned long long *id, cudaGraph_t *graph,
                                    const cudaGraphNode_t **after, const EdgeData **edges,
                                    size_t *count)
{
    cudaError_t error = dry_cudaStreamIsCapturing(handle, status);
    if (error != cudaSuccess || *status != cudaStreamCaptureStatusActive)
        return error;
    const Stream *stream = stream_find(handle);
    if (id)
        *id = stream->stream_capture->id;
    if (graph)
        *graph = (cudaGraph_t)stream->stream_capture->graph;
    if (after)
        *after = stream->tail.nodes;
    if (edges)
        *edges = NULL;
    if (count)
        *count = stream->tail.count;
    return cudaSuccess;
}

cudaError_t get_stream_capture_info_12(cudaStream_t handle, enum cudaStreamCaptureStatus *status,
                                       unsigned long long *id, cudaGraph_t *graph,
                                       const cudaGraphNode_t **after, size_t *count)
{
    return get_stream_capture_info(handle, status, id, graph, after, NULL, count);
}

cudaError_t update_stream_capture_dependencies_12(cudaStream_t handle, const cudaGraphNode_t *after,
                                                  size_t count, unsigned flags)
{
    Stream *stream = stream_find(handle);
    if (!stream || !stream->stream_capture)
        return stream ? cudaErrorIllegalState : cudaErrorInvalidResourceHandle;
    /* A new list, because `after` may be the one that get_capture_info gave out. */
    NodeList tail = {0};
    cudaError_t error = node_list_add(&tail, after, count);
    if (error == cudaSuccess && !(flags & cudaStreamSetCaptureDependencies))
        error = node_list_add(&tail, stream->tail.nodes, stream->tail.count);
    node_list_clear(&stream->tail);
    stream->tail = tail;
    return error;
}

cudaError_t update_stream_capture_dependencies(cudaStream_t handle, const cudaGraphNode_t *after,
                                               const EdgeData *edges, size_t count, unsigned flags)
{
    (void)edges;
    return update_stream_capture_dependencies_12(handle, after, count, flags);
}
