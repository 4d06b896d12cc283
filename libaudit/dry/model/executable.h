/* Executable graphs. Each is a private clone of a graph, which is replayed in dependency order. */
#ifndef AUDIT_DRY_EXECUTABLE_H
#define AUDIT_DRY_EXECUTABLE_H

#include "graph.h"

Status executable_create(const Call *call, Handle *result, Handle handle, unsigned long long flags);
Status executable_destroy(Handle handle);
Status executable_launch(Call *call, Handle executable, Handle handle);

/* Returns NULL for a bad handle. */
Node *node_in_executable(Handle executable, Node *original);
Status executable_enable_node(Handle executable, Node *original, bool is_enabled);

/* Gives an executable the operations of a graph. `outcome` says how their shapes differ. */
Status executable_update(Handle executable, Handle graph, unsigned *outcome);

#endif
