/* Saves what kernels write into small pinned or managed blocks, which the host reads with no copy.
 *
 * While there is such a block, launches run one at a time, and the blocks are compared before and
 * after each. Only the changes are saved, because the rest of a block may hold addresses that
 * mean nothing in another run. Thread-safe. */
#ifndef AUDIT_CUPTI_SAVED_BLOCKS_H
#define AUDIT_CUPTI_SAVED_BLOCKS_H

#include "call.h"

void blocks_watch(const CallRecord *allocation, uint32_t context_id);

/* Call these before the memory goes. */
void blocks_forget(uint64_t address);
void blocks_forget_context(uint32_t context_id);

/* This thread downloads into, or uploads from, whichever block holds the address. */
void blocks_claim(uint64_t address);
void blocks_note_upload(uint64_t address);

/* These must come in pairs. `launch` is NULL if nothing ran. */
void blocks_before_launch(const DriverCall *call);
void blocks_after_launch(const CallRecord *launch, CUstream stream);

#endif
