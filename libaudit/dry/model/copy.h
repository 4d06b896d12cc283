/* Checks, performs and records copies and memsets. */
#ifndef AUDIT_DRY_COPY_H
#define AUDIT_DRY_COPY_H

#include "operation.h"

/* A description that fails its checks has its `error` set. */
Operation copy_describe(Call *call, Copy copy);
Operation copy_describe_1d(Call *call, void *to, const void *from, size_t bytes,
                           Direction direction);
Operation fill_describe(Fill fill);

/* These move the bytes, then complete and write `record`. */
Status copy_run(Call *call, const Copy *copy, CallRecord *record);
Status fill_run(Call *call, const Fill *fill, CallRecord *record);

#endif
