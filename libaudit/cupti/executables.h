/* What each instantiated graph holds. A counts-only run counts a replay from this, and a full run
 * learns whether a replay owes it records. Thread-safe. */
#ifndef AUDIT_CUPTI_EXECUTABLES_H
#define AUDIT_CUPTI_EXECUTABLES_H

#include "library.h"
#include "record.h"

/* These are CUPTI's ids. The program names a node by its original. */
typedef struct {
    uint64_t original_id;
    uint64_t id;
    bool is_disabled;
} ExecutableNode;

/* Takes `nodes`, which come from malloc. */
void executables_add(CUgraphExec handle, ExecutableNode *nodes, size_t count);
void executables_remove(CUgraphExec handle);

/* Returns the id of the executable's own copy of a node, or 0. */
uint64_t executables_node(CUgraphExec handle, uint64_t original_id);
void executables_enable_node(CUgraphExec handle, uint64_t original_id, bool enabled);

/* Call after the definition of any of its nodes has changed. */
void executables_note_change(CUgraphExec handle);

/* Whether every launch must give an activity record. */
bool executables_always_work(CUgraphExec handle);

/* Gives the definition of one node that does work. Returns false past the last. */
bool executables_work_at(CUgraphExec handle, size_t index, uint32_t *definition);

/* Writes an activity record with no times for each node that this launch runs, and a blocking
 * caveat if that is not known for sure. */
void executables_count_replay(CUgraphExec handle, const CallRecord *launch);

#endif
