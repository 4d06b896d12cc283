/* Executable graphs. Each is a private clone of a graph, which is replayed in dependency order. */
#ifndef AUDIT_DRY_EXECUTABLE_H
#define AUDIT_DRY_EXECUTABLE_H

#include "graph.h"

Status executable_create(const Call *call, Handle *result, Handle handle, unsigned long long flags);
Status executable_destroy(Handle handle);
Status executable_launch(Call *call, Handle executable, Handle handle);

/* These return NULL for a bad handle. */
Graph *executable_graph(Handle handle);
Node *node_in_executable(Handle executable, Node *original);

/* Gives an executable's graph the operations of `new`. `outcome` says how their shapes differ. */
Status executable_update(Graph *old, const Graph *new, unsigned *outcome);

#endif
