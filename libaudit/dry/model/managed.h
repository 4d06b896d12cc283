/* What a program can ask of managed memory. */
#ifndef AUDIT_DRY_MANAGED_H
#define AUDIT_DRY_MANAGED_H

#include "operation.h"

/* Advice changes no count, so this only checks that the memory is managed. */
Status managed_advise(const void *start, size_t bytes);

Operation prefetch_describe(Prefetch prefetch);
Status prefetch_run(Call *call, const Prefetch *prefetch, CallRecord *record);

#endif
