/* The calls that read and change a graph's shape. */
#include "dry/runtime/stand_ins.h"
#include "graph.h"

/* A list that goes to the program: it gets the count alone if it gives no array. */
typedef struct {
    cudaGraphNode_t *nodes;
    EdgeData *edges;
    size_t *count;
    size_t found;
} Answer;

static void add_to_answer(Answer *answer, cudaGraphNode_t node)
{
    if (answer->nodes && answer->found < *answer->count) {
        answer->nodes[answer->found] = node;
        if (answer->edges)
            answer->edges[answer->found] = (EdgeData){0};
    }
    answer->found++;
}

static cudaError_t finish_answer(const Answer *answer)
{
    for (size_t i = answer->found; answer->nodes && i < *answer->count; i++)
        answer->nodes[i] = NULL;
    if (!answer->nodes || answer->found < *answer->count)
        *answer->count = answer->found;
    return cudaSuccess;
}

typedef bool NodeFilter(const Node *node, cudaGraphNode_t subject);

static bool is_any(const Node *node, cudaGraphNode_t subject)
{
    (void)node, (void)subject;
    return true;
}

static bool is_root(const Node *node, cudaGraphNode_t subject)
{
    (void)subject;
    return node->after.count == 0;
}

static bool depends_on(const Node *node, cudaGraphNode_t subject)
{
    return node_list_has(&node->after, subject);
}

static cudaError_t answer_with(Answer answer, const NodeList *list, NodeFilter *filter,
                               cudaGraphNode_t subject)
{
    if (!list || !answer.count)
        return cudaErrorInvalidValue;
    for (size_t i = 0; i < list->count; i++)
        if (filter(list->nodes[i], subject))
            add_to_answer(&answer, list->nodes[i]);
    return finish_answer(&answer);
}

static const NodeList *nodes_of(cudaGraph_t handle)
{
    const Graph *graph = graph_find(handle);
    return graph ? &graph->all : NULL;
}

cudaError_t dry_cudaGraphGetNodes(cudaGraph_t handle, cudaGraphNode_t *nodes, size_t *count)
{
    return answer_with((Answer){nodes, NULL, count, 0}, nodes_of(handle), is_any, NULL);
}

cudaError_t dry_cudaGraphGetRootNodes(cudaGraph_t handle, cudaGraphNode_t *nodes, size_t *count)
{
    return answer_with((Answer){nodes, NULL, count, 0}, nodes_of(handle), is_root, NULL);
}

cudaError_t get_dependencies(cudaGraphNode_t handle, cudaGraphNode_t *nodes, EdgeData *edges,
                             size_t *count)
{
    return answer_with((Answer){nodes, edges, count, 0}, node_find(handle) ? &handle->after : NULL,
                       is_any, NULL);
}

cudaError_t get_dependencies_12(cudaGraphNode_t handle, cudaGraphNode_t *nodes, size_t *count)
{
    return get_dependencies(handle, nodes, NULL, count);
}

cudaError_t get_dependents(cudaGraphNode_t handle, cudaGraphNode_t *nodes, EdgeData *edges,
                           size_t *count)
{
    return answer_with((Answer){nodes, edges, count, 0},
                       node_find(handle) ? &handle->graph->all : NULL, depends_on, handle);
}

cudaError_t get_dependents_12(cudaGraphNode_t handle, cudaGraphNode_t *nodes, size_t *count)
{
    return get_dependents(handle, nodes, NULL, count);
}

cudaError_t get_edges(cudaGraph_t handle, cudaGraphNode_t *from, cudaGraphNode_t *to,
                      EdgeData *edges, size_t *count)
{
    const NodeList *all = nodes_of(handle);
    if (!all || !count || !from != !to)
        return cudaErrorInvalidValue;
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

cudaError_t get_edges_12(cudaGraph_t handle, cudaGraphNode_t *from, cudaGraphNode_t *to,
                         size_t *count)
{
    return get_edges(handle, from, to, NULL, count);
}

static cudaError_t change_edges(cudaGraph_t handle, const cudaGraphNode_t *from,
                                const cudaGraphNode_t *to, size_t count, bool is_adding)
{
    const Graph *graph = graph_find(handle);
    cudaError_t error = !graph || (count && (!from || !to)) ? cudaErrorInvalidValue : cudaSuccess;
    for (size_t i = 0; i < count && error == cudaSuccess; i++) {
        if (!node_find(from[i]) || !node_find(to[i]) || from[i]->graph != graph ||
            to[i]->graph != graph || depends_on(to[i], from[i]) == is_adding)
            error = cudaErrorInvalidValue;
        else if (is_adding)
            error = node_list_append(&to[i]->after, from[i]);
        else
            node_list_remove(&to[i]->after, from[i]);
    }
    return error;
}

cudaError_t add_dependencies_12(cudaGraph_t graph, const cudaGraphNode_t *from,
                                const cudaGraphNode_t *to, size_t count)
{
    return change_edges(graph, from, to, count, true);
}

cudaError_t add_dependencies(cudaGraph_t graph, const cudaGraphNode_t *from,
                             const cudaGraphNode_t *to, const EdgeData *edges, size_t count)
{
    (void)edges;
    return change_edges(graph, from, to, count, true);
}

cudaError_t remove_dependencies_12(cudaGraph_t graph, const cudaGraphNode_t *from,
                                   const cudaGraphNode_t *to, size_t count)
{
    return change_edges(graph, from, to, count, false);
}

cudaError_t remove_dependencies(cudaGraph_t graph, const cudaGraphNode_t *from,
                                const cudaGraphNode_t *to, const EdgeData *edges, size_t count)
{
    (void)edges;
    return change_edges(graph, from, to, count, false);
}

cudaError_t dry_cudaGraphNodeGetType(cudaGraphNode_t handle, enum cudaGraphNodeType *type)
{
    return node_find(handle) ? GIVE(type, handle->operation.type) : cudaErrorInvalidValue;
}

cudaError_t dry_cudaGraphNodeFindInClone(cudaGraphNode_t *result, cudaGraphNode_t original,
                                         cudaGraph_t clone)
{
    Node *node = node_in_clone(graph_find(clone), original);
    return node ? GIVE(result, node) : cudaErrorInvalidValue;
}
