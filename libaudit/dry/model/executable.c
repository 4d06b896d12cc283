/* Executable graphs: instantiated, updated and replayed. */
#include "dry/runtime/stand_ins.h"
#include "graph.h"
#include "handles.h"
#include "stream.h"

typedef struct {
    Graph *graph;
} Executable;

static Graph *graph_of(cudaGraphExec_t handle)
{
    const Executable *executable = handle_find(HANDLE_EXECUTABLE, handle);
    return executable ? executable->graph : NULL;
}

Node *node_in_executable(cudaGraphExec_t executable, cudaGraphNode_t original)
{
    return node_in_clone(graph_of(executable), original);
}

cudaError_t dry_cudaGraphInstantiateWithFlags(cudaGraphExec_t *result, cudaGraph_t handle,
                                              unsigned long long flags)
{
    const Graph *graph = graph_find(handle);
    if (!result || !graph)
        return cudaErrorInvalidValue;
    if (flags & cudaGraphInstantiateFlagDeviceLaunch)
        return call_unsupported("a graph that kernels launch");
    Executable *executable = handle_new(HANDLE_EXECUTABLE, sizeof *executable);
    if (!executable)
        return cudaErrorMemoryAllocation;
    cudaError_t error = graph_clone(&executable->graph, graph);
    if (error == cudaSuccess)
        error = graph_sort(executable->graph);
    if (error == cudaSuccess)
        *result = (cudaGraphExec_t)executable;
    else
        dry_cudaGraphExecDestroy((cudaGraphExec_t)executable);
    return error;
}

cudaError_t dry_cudaGraphInstantiateWithParams(cudaGraphExec_t *result, cudaGraph_t handle,
                                               cudaGraphInstantiateParams *given)
{
    if (!given)
        return cudaErrorInvalidValue;
    cudaError_t error = dry_cudaGraphInstantiateWithFlags(result, handle, given->flags);
    given->errNode_out = NULL;
    given->result_out = error ? cudaGraphInstantiateError : cudaGraphInstantiateSuccess;
    return error;
}

cudaError_t dry_cudaGraphExecDestroy(cudaGraphExec_t handle)
{
    Executable *executable = handle_find(HANDLE_EXECUTABLE, handle);
    if (!executable)
        return cudaErrorInvalidValue;
    if (executable->graph)
        graph_destroy(executable->graph);
    handle_free(HANDLE_EXECUTABLE, executable);
    return cudaSuccess;
}

static enum cudaGraphExecUpdateResult compare_shapes(const NodeList *old, const NodeList *new)
{
    if (old->count != new->count)
        return cudaGraphExecUpdateErrorTopologyChanged;
    for (size_t i = 0; i < old->count; i++) {
        if (old->nodes[i]->after.count != new->nodes[i]->after.count)
            return cudaGraphExecUpdateErrorTopologyChanged;
        if (old->nodes[i]->operation.type != new->nodes[i]->operation.type)
            return cudaGraphExecUpdateErrorNodeTypeChanged;
    }
    return cudaGraphExecUpdateSuccess;
}

cudaError_t dry_cudaGraphExecUpdate(cudaGraphExec_t executable, cudaGraph_t handle,
                                    cudaGraphExecUpdateResultInfo *outcome)
{
    const Graph *old = graph_of(executable);
    const Graph *new = graph_find(handle);
    if (!old || !new || !outcome)
        return cudaErrorInvalidValue;
    *outcome = (cudaGraphExecUpdateResultInfo){.result = compare_shapes(&old->all, &new->all)};
    cudaError_t error = outcome->result == cudaGraphExecUpdateSuccess
                            ? cudaSuccess
                            : cudaErrorGraphExecUpdateFailure;
    for (size_t i = 0; i < old->all.count && error == cudaSuccess; i++) {
        Node *node = old->all.nodes[i];
        const Node *replacement = new->all.nodes[i];
        error = node_change(node, replacement->operation);
        node->api = replacement->api;
        node->stack = replacement->stack;
    }
    return error;
}

cudaError_t dry_cudaGraphNodeSetEnabled(cudaGraphExec_t executable, cudaGraphNode_t original,
                                        unsigned is_enabled)
{
    Node *node = node_in_executable(executable, original);
    if (!node)
        return cudaErrorInvalidValue;
    node->is_disabled = !is_enabled;
    return cudaSuccess;
}

cudaError_t dry_cudaGraphNodeGetEnabled(cudaGraphExec_t executable, cudaGraphNode_t original,
                                        unsigned *is_enabled)
{
    const Node *node = node_in_executable(executable, original);
    return node ? GIVE(is_enabled, !node->is_disabled) : cudaErrorInvalidValue;
}

cudaError_t graph_replay(Graph *graph, Stream *stream)
{
    /* A child graph is sorted when it is first replayed. */
    cudaError_t error = graph->order.count == graph->all.count ? cudaSuccess : graph_sort(graph);
    for (size_t i = 0; error == cudaSuccess && i < graph->order.count; i++) {
        const Node *node = graph->order.nodes[i];
        if (node->is_disabled)
            continue;
        CallRecord record = {.flags = CALL_FROM_GRAPH | CALL_ASYNC,
                             .correlation = this_call.record.correlation,
                             .api = node->api,
                             .stack = node->stack,
                             .start_ns = this_call.record.start_ns};
        error = operation_run(&node->operation, stream, &record);
        if (node->operation.type == cudaGraphNodeTypeHost ||
            node->operation.type == cudaGraphNodeTypeGraph) {
            callbacks_allow_time();
            if (!graph_find((cudaGraph_t)graph) || !handle_find(HANDLE_STREAM, stream))
                return call_unsupported("a graph or stream that is destroyed during the launch");
        }
    }
    return error;
}

cudaError_t dry_cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t handle)
{
    Graph *graph = graph_of(executable);
    const Stream *stream = stream_find(handle);
    if (!graph || !stream)
        return graph ? cudaErrorInvalidResourceHandle : cudaErrorInvalidValue;
    if (!stream->stream_capture) {
        CallRecord record = this_call.record;
        record.stream = stream->id;
        call_write(&record);
    }
    return operation_submit((Operation){.type = cudaGraphNodeTypeGraph, .child = graph}, handle);
}
