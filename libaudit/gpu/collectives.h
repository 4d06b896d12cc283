/* Records NCCL's collectives, and gives each of its kernels the line that it works for. The records
 * of a group's collectives come before that of their kernel. Thread-safe. */
#ifndef AUDIT_GPU_COLLECTIVES_H
#define AUDIT_GPU_COLLECTIVES_H

#include "calls/nccl.h"
#include "recorder/modules.h"

#include <cuda.h>

typedef struct {
    Collective asked;
    CallRecord record;
    CUgraph graph; /* Its stream is capturing into this, or it is NULL. */
    bool is_finished;
} CollectiveCall;

/* These bracket NCCL's function. If the first returns false, the call is only to be passed on. */
bool collectives_begin(CollectiveCall *call, uint32_t api, Membership member);
void collectives_end(CollectiveCall *call, int error);

/* Call this before the record of one of NCCL's kernels is written, or defines a node. */
void collectives_note_kernel(CallRecord *launch);

/* A copy of NCCL has a way to move data that passes no wrapper. */
void collectives_note_unwatched(void);

/* Says whether the driver was called from here by NCCL, as a shared library. */
bool collectives_made_call(uintptr_t caller);
void collectives_note_library(AddressRange code);

/* The collectives that one capture has put in a graph. Equal lists are shared, and never freed. */
typedef struct CapturedCollectives CapturedCollectives;

/* Returns NULL if there are none. With no graph, it drops what failed captures have left. */
const CapturedCollectives *collectives_take_captured(CUgraph graph);
void collectives_replay(const CapturedCollectives *captured, const CallRecord *graph_launch);

#endif
