/* Reads and changes a graph's shape. */
#ifndef AUDIT_DRY_GRAPH_EDGES_H
#define AUDIT_DRY_GRAPH_EDGES_H

#include "graph.h"

/* Each fills as much of the array as `count` allows, and then sets `count` to what it stored. With
 * no array it gives the whole count alone. `edges` may be NULL. */
Status graph_get_nodes(Handle handle, Node **nodes, size_t *count);
Status graph_get_roots(Handle handle, Node **nodes, size_t *count);
Status graph_get_edges(Handle handle, Node **from, Node **to, EdgeData *edges, size_t *count);
Status node_get_dependencies(Node *handle, Node **nodes, EdgeData *edges, size_t *count);
Status node_get_dependents(Node *handle, Node **nodes, EdgeData *edges, size_t *count);

Status graph_add_edges(Handle graph, Node *const *from, Node *const *to, const EdgeData *edges,
                       size_t count);
Status graph_remove_edges(Handle graph, Node *const *from, Node *const *to, const EdgeData *edges,
                          size_t count);

#endif
