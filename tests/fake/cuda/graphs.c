/* Stream capture and graphs, for one thread at a time. */
#include "driver.h"

enum {
    MAX_NODES = 64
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

static CUgraphNode handle_of(const Work *node)
{
    return (CUgraphNode)(uintptr_t)node->node;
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

bool capture(const Work *work, CUstream stream)
{
    return captured_graph != NULL && stream == capturing_stream && add_node(captured_graph, work);
}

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
/* Whatever its type, the node does what an empty kernel does. */
static CUresult add_idle_node(CUgraphNode *node, CUgraph graph)
{
    const Work work = {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .kernel = "idle"};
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
