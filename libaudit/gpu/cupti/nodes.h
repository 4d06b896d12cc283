/* What each graph node does, by CUPTI's id for the node. Activity records
 * come late, so a node's past is kept too: its earlier versions, and for a while after it is
 * destroyed. Thread-safe. */
#ifndef AUDIT_CUPTI_NODES_H
#define AUDIT_CUPTI_NODES_H

#include "record.h"

#include <stdbool.h>

typedef struct {
    uint32_t id;   /* This names its CALL_DEFINES_NODE record, or is ACTIVITY_UNKNOWN_NODE. */
    CallKind kind; /* This is 0 if it is not known. */
    MemoryKind host_memory;
    uint64_t bytes;
} NodeDefinition;

static inline NodeDefinition nodes_summarize(const CallRecord *definition)
{
    return (NodeDefinition){definition->correlation, definition->kind,
                            definition->kind == KIND_LAUNCH ? MEMORY_UNKNOWN
                                                            : definition->copy.host_memory,
                            definition->bytes};
}

/* From the call with this correlation id on. */
void nodes_set(uint64_t node_id, NodeDefinition definition, uint32_t correlation);

/* As it was at the call with this correlation id; with 0, as it is now. */
NodeDefinition nodes_get(uint64_t node_id, uint32_t correlation);

void nodes_destroyed(uint64_t node_id);

#endif
