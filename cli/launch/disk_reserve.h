/* How much of a disk the spool and the capture may take. The last of it is the program's. */
#ifndef AUDIT_DISK_RESERVE_H
#define AUDIT_DISK_RESERVE_H

#include "base/error.h"
#include "base/measure.h"

/* The free bytes of a path's disk at which each must stop growing; NOT_MEASURED if not known. Ask
 * at the start of a run. */
Measure room_spool_floor_bytes(const char *spool);
Measure room_capture_floor_bytes(const char *capture);

Measure room_free_bytes(const char *path);

/* If it was `ulimit -f` that kept `path` from being written, makes `error` say so. */
void room_blame_file_limit(GError **error, const char *path);

#endif
