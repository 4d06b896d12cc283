#include "graph.h"

#include "pools.h"
#include "recorder/annotations.h"

#include <stdlib.h>
#include <string.h>

Status node_list_append(NodeList *list, Node *node)
{
    if (list->count == list->capacity) {
        size_t capacity = 2 * list->capacity + 1;
        void *grown = realloc((void *)list->nodes, capacity * sizeof(void *));
        if (!grown)
            return STATUS_OUT_OF_MEMORY;
        list->nodes = grown;
        list->capacity = capacity;
    }
    list->nodes[list->count++] = node;
    return STATUS_OK;
}

static size_t position(const NodeList *list, Node *node)
{
    size_t index = 0;
    while (index < list->count && list->nodes[index] != node)
        index++;
    return index;
}

bool node_list_has(const NodeList *list, Node *node)
{
    return position(list, node) < list->count;
}

Status node_list_add(NodeList *list, Node *const *nodes, size_t count)
{
    Status error = count && !nodes ? STATUS_INVALID_VALUE : STATUS_OK;
    for (size_t i = 0; i < count && error == STATUS_OK; i++)
        if (!node_list_has(list, nodes[i]))
            error = node_list_append(list, nodes[i]);
    return error;
}

bool node_list_remove(NodeList *list, Node *node)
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

Graph *graph_find(Handle handle)
{
    return handle_find(HANDLE_GRAPH, handle);
}

Node *node_find(Node *handle)
{
    return handle_find(HANDLE_NODE, handle);
}

Node *node_in_clone(const Graph *clone, Node *original)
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
    if (node->operation.type == OPERATION_GRAPH && node->operation.child)
        graph_destroy(node->operation.child);
}

static Status set_operation(Node *node, Operation operation)
{
    if (operation.type == OPERATION_GRAPH) {
        Status error = graph_clone(&operation.child, operation.child);
        if (error != STATUS_OK)
            return error;
    }
    drop_child(node);
    node->operation = operation;
    return STATUS_OK;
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
    if (set_operation(node, operation) != STATUS_OK ||
        node_list_append(&graph->all, node) != STATUS_OK) {
        free_node(node);
        return NULL;
    }
    return node;
}

Operation node_describe_host(void (*function)(void *), void *argument)
{
    if (!function)
        return invalid_operation(STATUS_INVALID_VALUE);
    return (Operation){.type = OPERATION_HOST_CALL,
                       .host = {.function = function, .argument = argument}};
}

Operation node_describe_event(OperationType type, Handle event)
{
    if (!handle_find(HANDLE_EVENT, event))
        return invalid_operation(STATUS_INVALID_VALUE);
    return (Operation){.type = type, .event = event};
}

Operation node_describe_child(Handle graph)
{
    if (!graph_find(graph))
        return invalid_operation(STATUS_INVALID_VALUE);
    return (Operation){.type = OPERATION_GRAPH, .child = graph};
}

Status graph_add(Call *call, Node **result, Handle handle, Node *const *after, size_t count,
                 Operation operation)
{
    Graph *graph = graph_find(handle);
    if (!result || !graph || (count && !after))
        return STATUS_INVALID_VALUE;
    for (size_t i = 0; i < count; i++)
        if (!node_find(after[i]) || after[i]->graph != graph)
            return STATUS_INVALID_VALUE;
    if (operation.error != STATUS_OK)
        return operation.error;
    if (operation.type == OPERATION_LAUNCH)
        annotations_take_work(&operation.launch.detail);
    Node *node = new_node(graph, operation);
    if (!node)
        return STATUS_OUT_OF_MEMORY;
    node->api = call->record.api;
    node->stack = call->record.stack;
    /* Programs pass one variable as both the result and the dependency. */
    Status error = node_list_add(&node->after, after, count);
    *result = node;
    if (error == STATUS_OK)
        pool_record_new_node(call, &operation);
    return error;
}

Status node_change(Node *node, Operation operation)
{
    if (operation.error != STATUS_OK)
        return operation.error;
    if (!node || node->operation.type != operation.type)
        return STATUS_INVALID_VALUE;
    /* A kernel that is only given new arguments still does the work that was declared for it. */
    Launch *launch = &operation.launch;
    if (operation.type == OPERATION_LAUNCH && !launch->detail.declared &&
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

static Status copy_nodes(Graph *clone, const Graph *graph)
{
    for (size_t i = 0; i < graph->all.count; i++) {
        const Node *original = graph->all.nodes[i];
        Node *node = new_node(clone, original->operation);
        if (!node)
            return STATUS_OUT_OF_MEMORY;
        node->original_id = original->id;
        node->api = original->api;
        node->stack = original->stack;
    }
    for (size_t i = 0; i < graph->all.count; i++) {
        const NodeList *after = &graph->all.nodes[i]->after;
        for (size_t j = 0; j < after->count; j++)
            if (node_list_append(&clone->all.nodes[i]->after,
                                 clone->all.nodes[after->nodes[j]->index]) != STATUS_OK)
                return STATUS_OUT_OF_MEMORY;
    }
    return STATUS_OK;
}

Status graph_clone(Graph **result, const Graph *graph)
{
    if (!result || !handle_find(HANDLE_GRAPH, graph))
        return STATUS_INVALID_VALUE;
    Graph *clone = handle_new(HANDLE_GRAPH, sizeof *clone);
    if (!clone)
        return STATUS_OUT_OF_MEMORY;
    Status error = copy_nodes(clone, graph);
    if (error == STATUS_OK)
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
Status graph_sort(Graph *graph)
{
    bool *is_placed = calloc(graph->all.count + 1, sizeof *is_placed);
    Status error = is_placed ? STATUS_OK : STATUS_OUT_OF_MEMORY;
    node_list_clear(&graph->order);
    while (error == STATUS_OK && graph->order.count < graph->all.count) {
        size_t placed_before = graph->order.count;
        for (size_t i = 0; i < graph->all.count && error == STATUS_OK; i++) {
            Node *node = graph->all.nodes[i];
            if (is_placed[i] || !is_ready(node, is_placed))
                continue;
            is_placed[i] = true;
            error = node_list_append(&graph->order, node);
        }
        if (error == STATUS_OK && graph->order.count == placed_before)
            error = STATUS_INVALID_VALUE;
    }
    free(is_placed);
    return error;
}

Status graph_create(Handle *handle, unsigned flags)
{
    if (!handle || flags)
        return STATUS_INVALID_VALUE;
    *handle = handle_new(HANDLE_GRAPH, sizeof(Graph));
    return *handle ? STATUS_OK : STATUS_OUT_OF_MEMORY;
}

Status graph_destroy_handle(Handle handle)
{
    Graph *graph = graph_find(handle);
    if (!graph)
        return STATUS_INVALID_VALUE;
    graph_destroy(graph);
    return STATUS_OK;
}

Status node_destroy(Node *handle)
{
    Node *node = node_find(handle);
    if (!node)
        return STATUS_INVALID_VALUE;
    NodeList *all = &node->graph->all;
    node_list_remove(all, node);
    for (size_t i = 0; i < all->count; i++) {
        all->nodes[i]->index = i;
        node_list_remove(&all->nodes[i]->after, node);
    }
    free_node(node);
    return STATUS_OK;
}
