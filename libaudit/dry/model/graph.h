/* Graphs of operations. An executable graph is a private clone, replayed in dependency order. */
#ifndef AUDIT_DRY_GRAPH_H
#define AUDIT_DRY_GRAPH_H

#include "operation.h"

typedef struct {
    cudaGraphNode_t *nodes;
    size_t count;
    size_t capacity;
} NodeList;

/* Adds those that it lacks. */
cudaError_t node_list_add(NodeList *list, const cudaGraphNode_t *nodes, size_t count);
cudaError_t node_list_append(NodeList *list, cudaGraphNode_t node);
bool node_list_has(const NodeList *list, cudaGraphNode_t node);
bool node_list_remove(NodeList *list, cudaGraphNode_t node);
void node_list_clear(NodeList *list);

/* The toolkit leaves this structure undefined, so that cudaGraphNode_t can point at ours. */
typedef struct CUgraphNode_st {
    Graph *graph;
    uint64_t id;
    uint64_t original_id; /* of the node that it is a clone of */
    size_t index;         /* in its graph */
    NodeList after;       /* the nodes that it depends on */
    Operation operation;
    uint32_t api; /* of the call that added or captured it */
    uint32_t stack;
    bool is_disabled;
} Node;

struct Graph {
    NodeList all;   /* as they were added */
    NodeList order; /* in a clone that can be replayed: each after those that it depends on */
};

/* NULL for a bad handle. */
Graph *graph_find(cudaGraph_t handle);
Node *node_find(cudaGraphNode_t handle);
Node *node_in_clone(const Graph *clone, cudaGraphNode_t original);
Node *node_in_executable(cudaGraphExec_t executable, cudaGraphNode_t original);

cudaError_t graph_add(cudaGraphNode_t *result, cudaGraph_t handle, const cudaGraphNode_t *after,
                      size_t count, Operation operation);

/* Gives a node another operation of the same type. A NULL node is an error. */
cudaError_t node_change(Node *node, Operation operation);

cudaError_t graph_clone(Graph **result, const Graph *graph);
void graph_destroy(Graph *graph);

/* Makes a clone ready for replay. Fails if it has a cycle. */
cudaError_t graph_sort(Graph *graph);
cudaError_t graph_replay(Graph *graph, Stream *stream);

#endif
