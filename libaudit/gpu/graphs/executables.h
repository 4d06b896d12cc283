/* What each instantiated graph holds. A replay that is not timed is counted from this, and the
 * records of one that is find their lines through it. Thread-safe. */
#ifndef AUDIT_GPU_EXECUTABLES_H
#define AUDIT_GPU_EXECUTABLES_H

#include "origins.h"

/* These bracket an instantiation. `handle` is NULL if it failed. The second returns whether the
 * graph has a conditional node. */
void executables_begin(DriverCall *call, CUgraph graph, bool has_cupti);
bool executables_finish(CUgraphExec handle);
void executables_remove(CUgraphExec handle);

/* Gives new definitions, in order, to the leaves under one node, or with NULL to all of them. */
void executables_replace(CUgraphExec handle, CUgraphNode top, const LeafList *leaves);
void executables_change_node(DriverCall *call, CUgraphExec handle, CUgraphNode node,
                             const Work *work);
void executables_enable_node(CUgraphExec handle, CUgraphNode node, bool is_enabled);

/* `copy` is a clone of the executable's graph. */
void executables_pass_on(CUgraphExec handle, CUgraph copy);

/* Returns how many records a timed launch will have, or UNKNOWN_NODE_COUNT. */
size_t executables_count_records(CUgraphExec handle);

/* Writes the launch's record. If it is untimed its nodes follow, with a blocking caveat where they
 * are not known for sure. Returns the number of nodes. */
size_t executables_record_launch(CUgraphExec handle, CallRecord *launch);

/* Gives the definition of one node, or 0 if it does no work. Returns false past the last. */
bool executables_work_at(CUgraphExec handle, size_t index, uint32_t *definition);

#endif
