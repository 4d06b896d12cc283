/* How much of a disk the spool and the capture may take. The last of it is the program's. */
#ifndef AUDIT_DISK_RESERVE_H
#define AUDIT_DISK_RESERVE_H

#include "base/error.h"
#include "base/measure.h"

/* These return the free bytes of the path's disk at which the spool or the capture must stop
 * growing, or NOT_MEASURED. Ask at the start of a run. */
Measure disk_spool_reserve_bytes(const char *spool);
Measure disk_capture_reserve_bytes(const char *capture);

Measure disk_free_bytes(const char *path);

/* If it was `ulimit -f` that kept `path` from being written, makes `error` say so. */
void disk_explain_file_limit(GError **error, const char *path);

#endif
