/* Finds the dry run's own driver functions, as cuGetProcAddress does the real driver's. */
#ifndef AUDIT_DRY_DRIVER_LOOKUP_H
#define AUDIT_DRY_DRIVER_LOOKUP_H

#include "dry/model/call.h"

/* `name` has no suffix, and `version` is CUDA's, such as 12040. `outcome` may be NULL. */
Status driver_lookup(const char *name, void **function, int version, uint64_t flags,
                     unsigned *outcome);

#endif
