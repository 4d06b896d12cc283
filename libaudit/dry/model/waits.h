/* The calls by which the host waits for the device, or asks whether it has finished. */
#ifndef AUDIT_DRY_WAITS_H
#define AUDIT_DRY_WAITS_H

#include "operation.h"

/* Only a host callback can be outstanding. These release the lock while they wait for one. */
Status wait_for_device(Call *call);
Status wait_for_stream(Call *call, Handle handle);
Status wait_for_event(Call *call, Handle handle);

/* These return STATUS_NOT_READY where a wait would block. They write no record. */
Status query_stream(const Call *call, Handle handle);
Status query_event(const Call *call, Handle handle);

#endif
