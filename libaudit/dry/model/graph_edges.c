#include "graph_edges.h"

/* A list that goes to the program: it gets the count alone if it gives no array. */
typedef struct {
    Node **nodes;
    EdgeData *edges;
    size_t *count;
    size_t found;
} Answer;

static void add_to_answer(Answer *answer, Node *node)
{
    if (answer->nodes && answer->found < *answer->count) {
        answer->nodes[answer->found] = node;
        if (answer->edges)
            answer->edges[answer->found] = (EdgeData){0};
    }
    answer->found++;
}

static Status finish_answer(const Answer *answer)
{
    for (size_t i = answer->found; answer->nodes && i < *answer->count; i++)
        answer->nodes[i] = NULL;
    if (!answer->nodes || answer->found < *answer->count)
        *answer->count = answer->found;
    return STATUS_OK;
}

typedef bool NodeFilter(const Node *node, Node *subject);

static bool is_root(const Node *node, Node *subject)
{
    (void)subject;
    return node->after.count == 0;
}

static bool depends_on(const Node *node, Node *subject)
{
    return node_list_has(&node->after, subject);
}

static Status answer_with(Answer answer, const NodeList *list, NodeFilter *filter, Node *subject)
{
    if (!list || !answer.count)
        return STATUS_INVALID_VALUE;
    for (size_t i = 0; i < list->count; i++)
        if (!filter || filter(list->nodes[i], subject))
            add_to_answer(&answer, list->nodes[i]);
    return finish_answer(&answer);
}

static const NodeList *nodes_of(Handle handle)
{
    const Graph *graph = graph_find(handle);
    return graph ? &graph->all : NULL;
}

Status graph_get_nodes(Handle handle, Node **nodes, size_t *count)
{
    return answer_with((Answer){nodes, NULL, count, 0}, nodes_of(handle), NULL, NULL);
}

Status graph_get_roots(Handle handle, Node **nodes, size_t *count)
{
    return answer_with((Answer){nodes, NULL, count, 0}, nodes_of(handle), is_root, NULL);
}

Status node_get_dependencies(Node *handle, Node **nodes, EdgeData *edges, size_t *count)
{
    return answer_with((Answer){nodes, edges, count, 0}, node_find(handle) ? &handle->after : NULL,
                       NULL, NULL);
}

Status node_get_dependents(Node *handle, Node **nodes, EdgeData *edges, size_t *count)
{
    return answer_with((Answer){nodes, edges, count, 0},
                       node_find(handle) ? &handle->graph->all : NULL, depends_on, handle);
}

Status graph_get_edges(Handle handle, Node **from, Node **to, EdgeData *edges, size_t *count)
{
    const NodeList *all = nodes_of(handle);
    if (!all || !count || !from != !to)
        return STATUS_INVALID_VALUE;
    size_t room = *count;
    Answer starts = {from, edges, count, 0};
    Answer ends = {to, NULL, &room, 0};
    for (size_t i = 0; i < all->count; i++) {
        for (size_t j = 0; j < all->nodes[i]->after.count; j++) {
            add_to_answer(&starts, all->nodes[i]->after.nodes[j]);
            add_to_answer(&ends, all->nodes[i]);
        }
    }
    finish_answer(&ends);
    return finish_answer(&starts);
}

static Status change_edges(Handle handle, Node *const *from, Node *const *to, size_t count,
                           bool is_adding)
{
    const Graph *graph = graph_find(handle);
    Status error = !graph || (count && (!from || !to)) ? STATUS_INVALID_VALUE : STATUS_OK;
    for (size_t i = 0; i < count && error == STATUS_OK; i++) {
        if (!node_find(from[i]) || !node_find(to[i]) || from[i]->graph != graph ||
            to[i]->graph != graph || depends_on(to[i], from[i]) == is_adding)
            error = STATUS_INVALID_VALUE;
        else if (is_adding)
            error = node_list_append(&to[i]->after, from[i]);
        else
            node_list_remove(&to[i]->after, from[i]);
    }
    return error;
}

Status graph_add_edges(Handle graph, Node *const *from, Node *const *to, const EdgeData *edges,
                       size_t count)
{
    (void)edges;
    return change_edges(graph, from, to, count, true);
}

Status graph_remove_edges(Handle graph, Node *const *from, Node *const *to, const EdgeData *edges,
                          size_t count)
{
    (void)edges;
    return change_edges(graph, from, to, count, false);
}
