/* Stream capture and graphs, for one thread at a time. */
#include "driver.h"

enum {
    MAX_NODES = 64,
    NODE_TYPE_CONDITIONAL = 13,
};

struct CUgraph_st {
    size_t count;
    Work nodes[MAX_NODES];
};

struct CUgraphExec_st {
    struct CUgraph_st graph;
};

static uint64_t last_node_id = UINT64_C(1) << 32;
static _Thread_local CUstream capturing_stream;
static _Thread_local CUgraph captured_graph;
static _Thread_local CUgraphNode newest_captured;

static CUgraphNode handle_of(const Work *node)
{
    return (CUgraphNode)node;
}

static void announce_node(CUpti_CallbackId id, const Work *node, const Work *original)
{
    announce(id, &(CUpti_GraphData){.node = handle_of(node),
                                    .originalNode = original == NULL ? NULL : handle_of(original)});
}

static const Work *add_node(CUgraph graph, const Work *work)
{
    if (graph->count == MAX_NODES)
        abort();
    Work *node = &graph->nodes[graph->count++];
    *node = *work;
    node->node = ++last_node_id;
    announce_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, node, NULL);
    return node;
}

static bool is_capturing(CUstream stream)
{
    return captured_graph != NULL && stream == capturing_stream;
}

bool capture(const Work *work, CUstream stream)
{
    if (!is_capturing(stream))
        return false;
    newest_captured = handle_of(add_node(captured_graph, work));
    return true;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status)
{
    *status =
        is_capturing(stream) ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
}

#undef cuStreamGetCaptureInfo_v2
CUresult cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                                   CUgraph *graph, const CUgraphNode **after, size_t *after_count);
CUresult cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                                   CUgraph *graph, const CUgraphNode **after, size_t *after_count)
{
    if (id != NULL)
        *id = 1;
    if (graph != NULL)
        *graph = captured_graph;
    *after = &newest_captured;
    *after_count = 1;
    return cuStreamIsCapturing(stream, status);
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count)
{
    *count = graph->count;
    for (size_t i = 0; nodes != NULL && i < graph->count; i++)
        nodes[i] = handle_of(&graph->nodes[i]);
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType *type)
{
    const CUpti_ActivityKind kind = ((const Work *)node)->kind;
    *type = kind == CUPTI_ACTIVITY_KIND_MEMCPY   ? CU_GRAPH_NODE_TYPE_MEMCPY
            : kind == CUPTI_ACTIVITY_KIND_MEMSET ? CU_GRAPH_NODE_TYPE_MEMSET
            : kind != 0                          ? CU_GRAPH_NODE_TYPE_KERNEL
                                                 : (CUgraphNodeType)NODE_TYPE_CONDITIONAL;
    return CUDA_SUCCESS;
}

/* Every node is seen being made, so nobody needs to ask about one. */
#define UNSUPPORTED(name, Answer)                  \
    CUresult name(CUgraphNode node, Answer answer) \
    {                                              \
        (void)node, (void)answer;                  \
        return CUDA_ERROR_NOT_SUPPORTED;           \
    }

UNSUPPORTED(cuGraphChildGraphNodeGetGraph, CUgraph *)
UNSUPPORTED(cuGraphKernelNodeGetParams, CUDA_KERNEL_NODE_PARAMS *)
UNSUPPORTED(cuGraphMemcpyNodeGetParams, CUDA_MEMCPY3D *)
UNSUPPORTED(cuGraphMemsetNodeGetParams, CUDA_MEMSET_NODE_PARAMS *)

static CUresult begin_capture(CUstream stream)
{
    capturing_stream = stream;
    captured_graph = calloc(1, sizeof *captured_graph);
    return CUDA_SUCCESS;
}

static CUresult end_capture(CUgraph *graph)
{
    *graph = captured_graph;
    captured_graph = NULL;
    return CUDA_SUCCESS;
}

static CUresult instantiate(CUgraphExec *executable, CUgraph graph)
{
    *executable = calloc(1, sizeof **executable);
    for (size_t i = 0; i < graph->count; i++)
        announce_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED,
                      add_node(&(*executable)->graph, &graph->nodes[i]), &graph->nodes[i]);
    return CUDA_SUCCESS;
}

static CUresult replay(CUgraphExec executable, CUstream stream)
{
    for (size_t i = 0; i < executable->graph.count; i++)
        if (executable->graph.nodes[i].kind != 0)
            (void)submit(&executable->graph.nodes[i], stream);
    return CUDA_SUCCESS;
}

static CUresult destroy(CUgraph graph)
{
    for (size_t i = 0; i < graph->count; i++)
        announce_node(CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING, &graph->nodes[i], NULL);
    free(graph);
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode)
{
    TRACED(cuStreamBeginCapture_v2, begin_capture(stream), stream, mode);
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph)
{
    TRACED(cuStreamEndCapture, end_capture(graph), stream, graph);
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph,
                                     unsigned long long flags)
{
    TRACED(cuGraphInstantiateWithFlags, instantiate(executable, graph), executable, graph, flags);
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream)
{
    TRACED(cuGraphLaunch, replay(executable, stream), executable, stream);
}

CUresult cuGraphDestroy(CUgraph graph)
{
    TRACED(cuGraphDestroy, destroy(graph), graph);
}

CUresult cuGraphExecDestroy(CUgraphExec executable)
{
    TRACED(cuGraphExecDestroy, destroy(&executable->graph), executable);
}

#if CUDA_VERSION >= 13000
/* Whatever its type, the node is a conditional one with no body. */
static CUresult add_idle_node(CUgraphNode *node, CUgraph graph)
{
    const Work work = {0};
    *node = handle_of(add_node(graph, &work));
    return CUDA_SUCCESS;
}

CUresult cuGraphAddNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                        const CUgraphEdgeData *edges, size_t count, CUgraphNodeParams *description)
{
    TRACED(cuGraphAddNode_v2, add_idle_node(node, graph), node, graph, dependencies, edges, count,
           description);
}
#endif
