#include "executable.h"

#include "stream.h"
#include "submit.h"

#define LAUNCH_FROM_DEVICE 4

/* These are the outcomes of an update. */
enum {
    SAME_SHAPE = 0,
    TOPOLOGY_CHANGED = 2,
    NODE_TYPE_CHANGED = 3,
};

typedef struct {
    Graph *graph;
} Executable;

static Graph *executable_graph(Handle handle)
{
    const Executable *executable = handle_find(HANDLE_EXECUTABLE, handle);
    return executable ? executable->graph : NULL;
}

Node *node_in_executable(Handle executable, Node *original)
{
    return node_in_clone(executable_graph(executable), original);
}

Status executable_enable_node(Handle executable, Node *original, bool is_enabled)
{
    Node *node = node_in_executable(executable, original);
    if (!node)
        return STATUS_INVALID_VALUE;
    node->is_disabled = !is_enabled;
    return STATUS_OK;
}

Status executable_create(const Call *call, Handle *result, Handle handle, unsigned long long flags)
{
    const Graph *graph = graph_find(handle);
    if (!result || !graph)
        return STATUS_INVALID_VALUE;
    if (flags & LAUNCH_FROM_DEVICE)
        return call_unsupported(call, "a graph that kernels launch");
    Executable *executable = handle_new(HANDLE_EXECUTABLE, sizeof *executable);
    if (!executable)
        return STATUS_OUT_OF_MEMORY;
    Status error = graph_clone(&executable->graph, graph);
    if (error == STATUS_OK)
        error = graph_sort(executable->graph);
    if (error == STATUS_OK)
        *result = executable;
    else
        executable_destroy(executable);
    return error;
}

Status executable_destroy(Handle handle)
{
    Executable *executable = handle_find(HANDLE_EXECUTABLE, handle);
    if (!executable)
        return STATUS_INVALID_VALUE;
    if (executable->graph)
        graph_destroy(executable->graph);
    handle_free(HANDLE_EXECUTABLE, executable);
    return STATUS_OK;
}

static unsigned compare_shapes(const NodeList *old, const NodeList *new)
{
    if (old->count != new->count)
        return TOPOLOGY_CHANGED;
    for (size_t i = 0; i < old->count; i++) {
        if (old->nodes[i]->after.count != new->nodes[i]->after.count)
            return TOPOLOGY_CHANGED;
        if (old->nodes[i]->operation.type != new->nodes[i]->operation.type)
            return NODE_TYPE_CHANGED;
    }
    return SAME_SHAPE;
}

Status executable_update(Handle executable, Handle graph, unsigned *outcome)
{
    const Graph *old = executable_graph(executable);
    const Graph *new = graph_find(graph);
    if (!old || !new || !outcome)
        return STATUS_INVALID_VALUE;
    *outcome = compare_shapes(&old->all, &new->all);
    Status error = *outcome == SAME_SHAPE ? STATUS_OK : STATUS_GRAPH_UPDATE_FAILED;
    for (size_t i = 0; i < old->all.count && error == STATUS_OK; i++) {
        Node *node = old->all.nodes[i];
        const Node *replacement = new->all.nodes[i];
        error = node_change(node, replacement->operation);
        node->api = replacement->api;
        node->stack = replacement->stack;
    }
    return error;
}

Status executable_launch(Call *call, Handle executable, Handle handle)
{
    Graph *graph = executable_graph(executable);
    const Stream *stream = stream_find(call, handle);
    if (!graph || !stream)
        return graph ? STATUS_INVALID_HANDLE : STATUS_INVALID_VALUE;
    if (!stream->stream_capture) {
        CallRecord record = call->record;
        record.stream = stream->id;
        record.flags |= stream_flag(stream);
        call_write(call, &record);
    }
    return operation_submit(call, (Operation){.type = OPERATION_GRAPH, .child = graph}, handle);
}
