#include "graph.h"

#include "dry/runtime/stand_ins.h"
#include "handles.h"
#include "recorder/annotations.h"

#include <stdlib.h>
#include <string.h>

cudaError_t node_list_append(NodeList *list, cudaGraphNode_t node)
{
    if (list->count == list->capacity) {
        size_t capacity = 2 * list->capacity + 1;
        void *grown = realloc((void *)list->nodes, capacity * sizeof(void *));
        if (!grown)
            return cudaErrorMemoryAllocation;
        list->nodes = grown;
        list->capacity = capacity;
    }
    list->nodes[list->count++] = node;
    return cudaSuccess;
}

static size_t position(const NodeList *list, cudaGraphNode_t node)
{
    size_t index = 0;
    while (index < list->count && list->nodes[index] != node)
        index++;
    return index;
}

bool node_list_has(const NodeList *list, cudaGraphNode_t node)
{
    return position(list, node) < list->count;
}

cudaError_t node_list_add(NodeList *list, const cudaGraphNode_t *nodes, size_t count)
{
    cudaError_t error = count && !nodes ? cudaErrorInvalidValue : cudaSuccess;
    for (size_t i = 0; i < count && error == cudaSuccess; i++)
        if (!node_list_has(list, nodes[i]))
            error = node_list_append(list, nodes[i]);
    return error;
}

bool node_list_remove(NodeList *list, cudaGraphNode_t node)
{
    size_t index = position(list, node);
    if (index == list->count)
        return false;
    list->count--;
    memmove(list->nodes + index, list->nodes + index + 1, (list->count - index) * sizeof(void *));
    return true;
}

void node_list_clear(NodeList *list)
{
    free((void *)list->nodes);
    *list = (NodeList){0};
}

Graph *graph_find(cudaGraph_t handle)
{
    return handle_find(HANDLE_GRAPH, handle);
}

Node *node_find(cudaGraphNode_t handle)
{
    return handle_find(HANDLE_NODE, handle);
}

Node *node_in_clone(const Graph *clone, cudaGraphNode_t original)
{
    if (!clone || !node_find(original))
        return NULL;
    /* It is at the same index, unless nodes have been removed since. */
    for (size_t i = 0; i < clone->all.count; i++) {
        Node *node = clone->all.nodes[(original->index + i) % clone->all.count];
        if (node->original_id == original->id)
            return node;
    }
    return NULL;
}

static void drop_child(Node *node)
{
    if (node->operation.type == cudaGraphNodeTypeGraph && node->operation.child)
        graph_destroy(node->operation.child);
}

static cudaError_t set_operation(Node *node, Operation operation)
{
    if (operation.type == cudaGraphNodeTypeGraph) {
        cudaError_t error = graph_clone(&operation.child, operation.child);
        if (error != cudaSuccess)
            return error;
    }
    drop_child(node);
    node->operation = operation;
    return cudaSuccess;
}

static void free_node(Node *node)
{
    drop_child(node);
    node_list_clear(&node->after);
    handle_free(HANDLE_NODE, node);
}

static Node *new_node(Graph *graph, Operation operation)
{
    static uint64_t last_id;
    Node *node = handle_new(HANDLE_NODE, sizeof *node);
    if (!node)
        return NULL;
    *node = (Node){.graph = graph, .id = ++last_id, .index = graph->all.count};
    if (set_operation(node, operation) != cudaSuccess ||
        node_list_append(&graph->all, node) != cudaSuccess) {
        free_node(node);
        return NULL;
    }
    return node;
}

cudaError_t graph_add(cudaGraphNode_t *result, cudaGraph_t handle, const cudaGraphNode_t *after,
                      size_t count, Operation operation)
{
    Graph *graph = graph_find(handle);
    if (!result || !graph || (count && !after))
        return cudaErrorInvalidValue;
    for (size_t i = 0; i < count; i++)
        if (!node_find(after[i]) || after[i]->graph != graph)
            return cudaErrorInvalidValue;
    if (operation.error != cudaSuccess)
        return operation.error;
    if (operation.type == cudaGraphNodeTypeKernel)
        annotations_take_work(&operation.launch.detail);
    Node *node = new_node(graph, operation);
    if (!node)
        return cudaErrorMemoryAllocation;
    node->api = this_call.record.api;
    node->stack = this_call.record.stack;
    /* Programs pass one variable as both the result and the dependency. */
    cudaError_t error = node_list_add(&node->after, after, count);
    *result = node;
    return error;
}

cudaError_t node_change(Node *node, Operation operation)
{
    if (operation.error != cudaSuccess)
        return operation.error;
    if (!node || node->operation.type != operation.type)
        return cudaErrorInvalidValue;
    /* A kernel that is only given new arguments still does the work that was declared for it. */
    Launch *launch = &operation.launch;
    if (operation.type == cudaGraphNodeTypeKernel && !launch->detail.declared &&
        memcmp(&launch->detail.shape, &node->operation.launch.detail.shape, sizeof(LaunchShape)) ==
            0)
        launch->detail = node->operation.launch.detail;
    return set_operation(node, operation);
}

void graph_destroy(Graph *graph)
{
    for (size_t i = 0; i < graph->all.count; i++)
        free_node(graph->all.nodes[i]);
    node_list_clear(&graph->all);
    node_list_clear(&graph->order);
    handle_free(HANDLE_GRAPH, graph);
}

static cudaError_t copy_nodes(Graph *clone, const Graph *graph)
{
    for (size_t i = 0; i < graph->all.count; i++) {
        const Node *original = graph->all.nodes[i];
        Node *node = new_node(clone, original->operation);
        if (!node)
            return cudaErrorMemoryAllocation;
        node->original_id = original->id;
        node->api = original->api;
        node->stack = original->stack;
    }
    for (size_t i = 0; i < graph->all.count; i++) {
        const NodeList *after = &graph->all.nodes[i]->after;
        for (size_t j = 0; j < after->count; j++)
            if (node_list_append(&clone->all.nodes[i]->after,
                                 clone->all.nodes[after->nodes[j]->index]) != cudaSuccess)
                return cudaErrorMemoryAllocation;
    }
    return cudaSuccess;
}

cudaError_t graph_clone(Graph **result, const Graph *graph)
{
    Graph *clone = handle_new(HANDLE_GRAPH, sizeof *clone);
    if (!clone)
        return cudaErrorMemoryAllocation;
    cudaError_t error = copy_nodes(clone, graph);
    if (error == cudaSuccess)
        *result = clone;
    else
        graph_destroy(clone);
    return error;
}

static bool is_ready(const Node *node, const bool *is_placed)
{
    for (size_t i = 0; i < node->after.count; i++)
        if (!is_placed[node->after.nodes[i]->index])
            return false;
    return true;
}

/* One pass is enough unless edges were added that point backwards. */
cudaError_t graph_sort(Graph *graph)
{
    bool *is_placed = calloc(graph->all.count + 1, sizeof *is_placed);
    cudaError_t error = is_placed ? cudaSuccess : cudaErrorMemoryAllocation;
    node_list_clear(&graph->order);
    while (error == cudaSuccess && graph->order.count < graph->all.count) {
        size_t placed_before = graph->order.count;
        for (size_t i = 0; i < graph->all.count && error == cudaSuccess; i++) {
            Node *node = graph->all.nodes[i];
            if (is_placed[i] || !is_ready(node, is_placed))
                continue;
            is_placed[i] = true;
            error = node_list_append(&graph->order, node);
        }
        if (error == cudaSuccess && graph->order.count == placed_before)
            error = cudaErrorInvalidValue;
    }
    free(is_placed);
    return error;
}

cudaError_t dry_cudaGraphCreate(cudaGraph_t *handle, unsigned flags)
{
    if (!handle || flags)
        return cudaErrorInvalidValue;
    *handle = handle_new(HANDLE_GRAPH, sizeof(Graph));
    return *handle ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t dry_cudaGraphClone(cudaGraph_t *result, cudaGraph_t handle)
{
    const Graph *graph = graph_find(handle);
    Graph *clone = NULL;
    cudaError_t error = graph && result ? graph_clone(&clone, graph) : cudaErrorInvalidValue;
    if (error == cudaSuccess)
        *result = (cudaGraph_t)clone;
    return error;
}

cudaError_t dry_cudaGraphDestroy(cudaGraph_t handle)
{
    Graph *graph = graph_find(handle);
    if (!graph)
        return cudaErrorInvalidValue;
    graph_destroy(graph);
    return cudaSuccess;
}

cudaError_t dry_cudaGraphDestroyNode(cudaGraphNode_t handle)
{
    Node *node = node_find(handle);
    if (!node)
        return cudaErrorInvalidValue;
    NodeList *all = &node->graph->all;
    node_list_remove(all, node);
    for (size_t i = 0; i < all->count; i++) {
        all->nodes[i]->index = i;
        node_list_remove(&all->nodes[i]->after, node);
    }
    free_node(node);
    return cudaSuccess;
}
