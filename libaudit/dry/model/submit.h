/* Gives work to a stream. The work runs at once, or becomes a node if the stream is being captured.
 */
#ifndef AUDIT_DRY_SUBMIT_H
#define AUDIT_DRY_SUBMIT_H

#include "operation.h"

/* Returns the operation's own error if its description failed. */
Status operation_submit(Call *call, Operation operation, Handle handle);

/* Describes one operation of a batch. */
typedef Operation BatchItem(const void *batch, size_t index);

/* A batch is checked whole before any of it runs, and cannot use the legacy stream. `failed_index`
 * may be NULL. */
Status submit_batch(Call *call, BatchItem *item, const void *batch, size_t count,
                    size_t *failed_index, Handle handle);

Status submit_host_call(Call *call, HostCall host, Handle handle);
Status submit_event_record(Call *call, Handle event, Handle handle, unsigned flags);
Status submit_event_wait(Call *call, Handle handle, Handle event_handle, unsigned flags);

#endif
