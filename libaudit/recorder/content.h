/* Decides which copies to hash, and hashes them. Time spent here is recorded as overhead, so call
 * these outside a call's own start and end times. */
#ifndef AUDIT_CONTENT_H
#define AUDIT_CONTENT_H

#include "record.h"

/* Call for every successful upload and download, after its end time is taken and before
 * recorder_call, with the host side known to be ordinary or pinned memory. It may set the call's
 * hash and add to its content flags. `queue` is any value that identifies the stream. A download
 * that has not arrived yet is remembered for content_arrived. */
void content_check(CallRecord *call, uint64_t queue);

#define CONTENT_EVERY_QUEUE UINT64_MAX

/* A wait has succeeded: this thread's downloads on `queue` are now valid. Call after the wait's
 * recorder_call. */
void content_arrived(uint64_t queue, uint32_t device);

/* Pinned memory is about to be freed or unregistered: no remembered download may be read. */
void content_forget(void);

/* A host function is being queued, which may change host memory at any time until it is waited
 * for. */
void content_note_host_work(uint64_t queue);

#endif
