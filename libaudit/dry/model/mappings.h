/* Virtual memory management: reserved addresses, physical memory, and mappings between them. */
#ifndef AUDIT_DRY_MAPPINGS_H
#define AUDIT_DRY_MAPPINGS_H

#include "memory.h"

#define GRANULE_BYTES (2U << 20)

Status reserve_addresses(Call *call, void **start, size_t bytes);
Status free_addresses(void *start);

/* `kind` is MEMORY_MAPPED for a device's memory, or MEMORY_PINNED for the host's. */
Status physical_create(Call *call, Handle *handle, MemoryKind kind, int device, size_t bytes);
Status physical_retain(Handle *handle, const void *address);
Status physical_release(Handle handle);

Status physical_map(Call *call, char *start, size_t bytes, size_t offset, Handle handle);
Status physical_unmap(Call *call, char *start, size_t bytes);

#endif
