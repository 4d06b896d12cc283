/* Graphs of operations. */
#ifndef AUDIT_DRY_GRAPH_H
#define AUDIT_DRY_GRAPH_H

#include "operation.h"

/* CUDA's node handles point at a structure with this tag, which its headers leave undefined. So a
 * program's array of handles is an array of our nodes. */
typedef struct CUgraphNode_st Node;

/* This has the size of CUDA's edge data. Edges only order the nodes here, so it is ignored. */
typedef struct {
    uint8_t bytes[8];
} EdgeData;

typedef struct {
    Node **nodes;
    size_t count;
    size_t capacity;
} NodeList;

/* node_list_add skips the nodes that the list has already, and node_list_append does not. */
Status node_list_add(NodeList *list, Node *const *nodes, size_t count);
Status node_list_append(NodeList *list, Node *node);
bool node_list_has(const NodeList *list, Node *node);
bool node_list_remove(NodeList *list, Node *node);
void node_list_clear(NodeList *list);

struct CUgraphNode_st {
    Graph *graph;
    uint64_t id;
    uint64_t original_id; /* It is a clone of the node with this id. */
    size_t index;         /* This is its place in its graph's list. */
    NodeList after;       /* It depends on these nodes. */
    Operation operation;
    uint32_t api; /* These two are from the call that added or captured it. */
    uint32_t stack;
    bool is_disabled;
};

struct Graph {
    NodeList all;   /* These are in the order in which they were added. */
    NodeList order; /* graph_sort puts each node here after those that it depends on. */
};

/* These return NULL for a bad handle. */
Graph *graph_find(Handle handle);
Node *node_find(Node *handle);
Node *node_in_clone(const Graph *clone, Node *original);

Status graph_create(Handle *handle, unsigned flags);
Status graph_destroy_handle(Handle handle);
Status node_destroy(Node *handle);

/* These describe the nodes that no call on a stream makes. */
Operation node_describe_host(void (*function)(void *), void *argument);
Operation node_describe_event(OperationType type, Handle event);
Operation node_describe_child(Handle graph);

Status graph_add(Call *call, Node **result, Handle handle, Node *const *after, size_t count,
                 Operation operation);

/* Gives a node another operation of the same type. A NULL node is an error. */
Status node_change(Node *node, Operation operation);

Status graph_clone(Graph **result, const Graph *graph);
void graph_destroy(Graph *graph);

/* Makes a clone ready for replay. Fails if it has a cycle. */
Status graph_sort(Graph *graph);

#endif
