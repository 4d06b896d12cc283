/* The calls that allocate and free memory. Each checks its arguments and writes its record. */
#ifndef AUDIT_DRY_ALLOCATIONS_H
#define AUDIT_DRY_ALLOCATIONS_H

#include "memory.h"

/* These allocate on the call's device and store the pointer. */
Status allocate_device_memory(Call *call, void **pointer, size_t bytes);
Status allocate_pitched(Call *call, void **pointer, size_t *pitch, size_t width, size_t height);
Status allocate_managed(Call *call, void **pointer, size_t bytes, unsigned flags);
Status allocate_pinned(Call *call, void **pointer, size_t bytes, unsigned flags);

/* These wait for the device before they free. A NULL allocation is an error. */
Status free_allocation(Call *call, Allocation *allocation);
Status free_device_memory(Call *call, void *pointer);
Status free_pinned_memory(Call *call, void *pointer);

Status register_host_memory(Call *call, void *pointer, size_t bytes, unsigned flags);
Status unregister_host_memory(Call *call, void *pointer);
Status map_host_memory(void **device_pointer, void *pointer, unsigned flags);
Status get_memory_use(const Call *call, size_t *free_bytes, size_t *total_bytes);
Status get_host_memory_flags(unsigned *flags, void *pointer);

/* These take effect in a stream's order. During a stream capture they become nodes. */
Status allocate_from_pool(Call *call, void **pointer, size_t bytes, Handle pool_handle,
                          Handle handle);
Status allocate_in_stream(Call *call, void **pointer, size_t bytes, Handle handle);
Status free_in_stream(Call *call, void *pointer, Handle handle);

#endif
