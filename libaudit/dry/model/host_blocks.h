/* Follows the small pinned and managed blocks through which a kernel can hand the host a result
 * with no copy. With saved results it makes the kernels' writes, and without them it gives a
 * caveat. */
#ifndef AUDIT_DRY_HOST_BLOCKS_H
#define AUDIT_DRY_HOST_BLOCKS_H

#include "record.h"

#include <stdbool.h>
#include <stddef.h>

/* A block is known by its start. */
void host_blocks_add(char *start, size_t bytes, MemoryKind kind, const CallRecord *call);
void host_blocks_remove(const char *start);

/* A copy reads or writes the block, which explains why it is there. */
void host_blocks_note_copy(const char *start);

/* The program has launched a kernel or a graph. Returns whether there was a saved answer. */
bool host_blocks_after_launch(const CallRecord *call);
void host_blocks_note_wait(void);

/* Gives the caveats of the blocks that are left when the process ends. */
void host_blocks_finish(void);

#endif
