#include "stream_capture.h"

#include <stdlib.h>

enum {
    MODE_GLOBAL = 0,
    MODE_RELAXED = 2,
    REPLACE_TAIL = 1,
    /* These are the statuses of a stream. */
    NOT_CAPTURING = 0,
    CAPTURING,
    INVALIDATED
};

struct StreamCapture {
    uint64_t id;
    Graph *graph;
    bool owns_graph;
    bool is_invalid;
    unsigned mode;
    pthread_t thread;
    Stream *origin;
    Stream *streams; /* These are the origin and the streams that have joined it. */
    StreamCapture *next;
};

static StreamCapture *stream_captures;
static _Thread_local unsigned thread_mode = MODE_GLOBAL;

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

Status stream_capture_invalidate(StreamCapture *it)
{
    it->is_invalid = true;
    return STATUS_STREAM_CAPTURE_UNSUPPORTED;
}

Status stream_capture_check_unsafe_call(void)
{
    Status error = STATUS_OK;
    if (thread_mode == MODE_RELAXED)
        return error;
    for (StreamCapture *each = stream_captures; each; each = each->next) {
        bool forbids = pthread_equal(each->thread, pthread_self())
                           ? each->mode != MODE_RELAXED
                           : each->mode == MODE_GLOBAL && thread_mode == each->mode;
        if (forbids)
            error = stream_capture_invalidate(each);
    }
    return error;
}

Status stream_capture_check_device_wait(const Call *call)
{
    Status error = STATUS_OK;
    for (StreamCapture *each = stream_captures; each; each = each->next)
        if (each->origin->device == call->device)
            error = stream_capture_invalidate(each);
    return error;
}

Status stream_capture_check_legacy_use(const Stream *stream)
{
    Status error = STATUS_OK;
    for (StreamCapture *each = stream_captures; each && stream->is_legacy; each = each->next) {
        if (each->origin->device == stream->device && each->origin->flags == STREAM_BLOCKING) {
            each->is_invalid = true;
            error = STATUS_STREAM_CAPTURE_IMPLICIT;
        }
    }
    return error;
}

Status stream_capture_add(Call *call, Stream *stream, Operation operation)
{
    if (stream->stream_capture->is_invalid)
        return STATUS_STREAM_CAPTURE_INVALIDATED;
    Node *node;
    Status error = graph_add(call, &node, stream->stream_capture->graph, stream->tail.nodes,
                             stream->tail.count, operation);
    if (error != STATUS_OK)
        return error;
    node_list_clear(&stream->tail);
    return node_list_add(&stream->tail, &node, 1);
}

Status stream_capture_join(StreamCapture *it, Stream *stream, const NodeList *nodes)
{
    if (stream->is_legacy || (stream->stream_capture && stream->stream_capture != it)) {
        it->is_invalid = true;
        return stream->is_legacy ? STATUS_STREAM_CAPTURE_IMPLICIT : STATUS_STREAM_CAPTURE_MERGE;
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
        graph_destroy_handle(it->graph);
    free(it);
}

static void stream_capture_leave(Stream *stream)
{
    if (stream->stream_capture && stream->stream_capture->origin == stream)
        finish(stream->stream_capture, false);
    else if (stream->stream_capture)
        detach(stream->stream_capture, stream);
}

Status stream_capture_begin_in_graph(const Call *call, Handle handle, Handle graph,
                                     Node *const *after, const EdgeData *edges, size_t count,
                                     unsigned mode)
{
    (void)edges;
    static uint64_t last_id;
    Stream *stream = stream_find(call, handle);
    if (!stream)
        return STATUS_INVALID_HANDLE;
    if (stream->is_legacy)
        return STATUS_STREAM_CAPTURE_UNSUPPORTED;
    if (stream->stream_capture)
        return STATUS_ILLEGAL_STATE;
    if (!graph_find(graph) || (count && !after))
        return STATUS_INVALID_VALUE;
    StreamCapture *it = malloc(sizeof *it);
    if (!it)
        return STATUS_OUT_OF_MEMORY;
    *it = (StreamCapture){.id = ++last_id,
                          .graph = graph_find(graph),
                          .mode = mode,
                          .thread = pthread_self(),
                          .origin = stream,
                          .next = stream_captures};
    stream_captures = it;
    return stream_capture_join(it, stream, &(NodeList){(Node **)after, count, count});
}

Status stream_capture_begin(const Call *call, Handle handle, unsigned mode)
{
    Handle graph;
    Status error = graph_create(&graph, 0);
    if (error != STATUS_OK)
        return error;
    error = stream_capture_begin_in_graph(call, handle, graph, NULL, NULL, 0, mode);
    if (error == STATUS_OK)
        stream_captures->owns_graph = true;
    else
        graph_destroy_handle(graph);
    return error;
}

/* Every node must lead to the origin's tail, so one that no other follows must be in it. */
static bool has_unjoined_work(const StreamCapture *it)
{
    for (const Stream *stream = it->streams; stream; stream = stream->next_in_stream_capture) {
        for (size_t i = 0; stream != it->origin && i < stream->tail.count; i++) {
            Node *last = stream->tail.nodes[i];
            bool is_joined = node_list_has(&it->origin->tail, last);
            for (size_t j = last->index + 1; !is_joined && j < it->graph->all.count; j++)
                is_joined = node_list_has(&it->graph->all.nodes[j]->after, last);
            if (!is_joined)
                return true;
        }
    }
    return false;
}

Status stream_capture_end(const Call *call, Handle handle, Handle *graph)
{
    const Stream *stream = stream_find(call, handle);
    if (!stream)
        return STATUS_INVALID_HANDLE;
    StreamCapture *it = stream->stream_capture;
    if (!it)
        return STATUS_ILLEGAL_STATE;
    if (it->origin != stream)
        return STATUS_STREAM_CAPTURE_UNMATCHED;
    if (it->mode != MODE_RELAXED && !pthread_equal(it->thread, pthread_self()))
        return STATUS_STREAM_CAPTURE_WRONG_THREAD;
    Status error = it->is_invalid          ? STATUS_STREAM_CAPTURE_INVALIDATED
                   : has_unjoined_work(it) ? STATUS_STREAM_CAPTURE_UNJOINED
                                           : STATUS_OK;
    (void)GIVE(graph, error == STATUS_OK ? it->graph : NULL);
    finish(it, error == STATUS_OK && graph);
    return error;
}

Status stream_capture_get_status(const Call *call, Handle handle, unsigned *status)
{
    const Stream *stream = stream_find(call, handle);
    if (!stream)
        return STATUS_INVALID_HANDLE;
    return GIVE(status, !stream->stream_capture              ? NOT_CAPTURING
                        : stream->stream_capture->is_invalid ? INVALIDATED
                                                             : CAPTURING);
}

Status stream_capture_exchange_mode(unsigned *mode)
{
    if (!mode)
        return STATUS_INVALID_VALUE;
    unsigned before = thread_mode;
    thread_mode = *mode;
    return GIVE(mode, before);
}

Status stream_capture_get_info(const Call *call, Handle handle, unsigned *status,
                               unsigned long long *id, Handle *graph, Node *const **after,
                               const EdgeData **edges, size_t *count)
{
    Status error = stream_capture_get_status(call, handle, status);
    if (error != STATUS_OK || *status != CAPTURING)
        return error;
    const Stream *stream = stream_find(call, handle);
    (void)GIVE(id, stream->stream_capture->id);
    (void)GIVE(graph, stream->stream_capture->graph);
    (void)GIVE(after, stream->tail.nodes);
    (void)GIVE(edges, NULL);
    (void)GIVE(count, stream->tail.count);
    return STATUS_OK;
}

Status stream_capture_set_tail(const Call *call, Handle handle, Node *const *after,
                               const EdgeData *edges, size_t count, unsigned flags)
{
    (void)edges;
    Stream *stream = stream_find(call, handle);
    if (!stream || !stream->stream_capture)
        return stream ? STATUS_ILLEGAL_STATE : STATUS_INVALID_HANDLE;
    /* This is a new list, because `after` may be the one that stream_capture_get_info gave out. */
    NodeList tail = {0};
    Status error = node_list_add(&tail, after, count);
    if (error == STATUS_OK && !(flags & REPLACE_TAIL))
        error = node_list_add(&tail, stream->tail.nodes, stream->tail.count);
    node_list_clear(&stream->tail);
    stream->tail = tail;
    return error;
}

Status stream_destroy(Handle handle)
{
    Stream *stream = handle_find(HANDLE_STREAM, handle);
    if (!stream)
        return STATUS_INVALID_HANDLE;
    stream_capture_leave(stream);
    handle_free(HANDLE_STREAM, stream);
    return STATUS_OK;
}
