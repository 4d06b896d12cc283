/* Prefetches, whose arguments are the same in the runtime and the driver API. */
#ifndef AUDIT_DRY_PREFETCH_H
#define AUDIT_DRY_PREFETCH_H

#include "calls/request.h"
#include "entry.h"

Status prefetch_to_device(CUdeviceptr start, size_t bytes, int device, CUstream stream);
Status prefetch_to_location(CUdeviceptr start, size_t bytes, CUmemLocation to, unsigned flags,
                            CUstream stream);
Status prefetch_batch(const CUdeviceptr *starts, const size_t *sizes, size_t count,
                      const CUmemLocation *locations, const size_t *first_indexes,
                      size_t location_count, unsigned long long flags, CUstream stream);

#endif
