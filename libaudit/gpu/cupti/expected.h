/* Which of CUPTI's records are to be kept, by the correlation id of their call. Thread-safe. */
#ifndef AUDIT_CUPTI_EXPECTED_H
#define AUDIT_CUPTI_EXPECTED_H

#include "record.h"

#include <stdbool.h>
#include <stddef.h>

enum {
    UNKNOWN_NODE_COUNT = (1 << 24) - 1
};

/* Call this before the call can have any records. `nodes` is 0 for all but a graph's launch. */
void expected_note_call(uint32_t correlation, bool is_wanted, size_t nodes);

/* Ids start again with each attachment. */
void expected_note_attached(void);
void expected_note_paused(void);

/* Call this once for each record. */
bool expected_takes(const ActivityRecord *record, bool is_node);

#endif
