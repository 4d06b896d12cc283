/* Knows what kind of memory an address is in. The driver could say, but that takes longer than a
 * record, so this follows the program's allocations instead. Thread-safe. */
#ifndef AUDIT_GPU_POINTERS_H
#define AUDIT_GPU_POINTERS_H

#include "calls/builder.h"
#include "recorder/key_map.h"

typedef struct {
    KeyRange keys;
    MemoryKind memory; /* MEMORY_UNKNOWN means that there is no allocation. */
    uint32_t device;
    uint32_t context; /* It ends with the context of this id, or with none if this is 0. */
    bool readable;    /* The host can read it safely, quickly and without moving it. */
    bool of_graph;    /* Each replay allocates it again, so it can be freed again. */
} Allocation;

void pointers_add(const Allocation *allocation);

/* Removes and returns the allocation that starts at this address. */
Allocation pointers_take(uint64_t address);

void pointers_drop_context(uint32_t context);

/* `declared` is what the function's signature says: MEMORY_DEVICE, MEMORY_ARRAY, or anything else
 * for an address that may be the host's. Under unified addressing the driver ignores it too. */
Residence pointers_locate(uint64_t address, MemoryKind declared);

/* The first says whether the program has ever had pinned memory. The second takes any number. */
bool pointers_have_pinned(void);
bool pointers_is_pinned(uint64_t word);

/* One number for each handle: a pool's or physical allocation's MemoryKind, or an array's bytes in
 * an element. 0 is "not known", and forgets the handle. */
void pointers_set_handle(uint64_t handle, uint32_t value);
uint32_t pointers_handle(uint64_t handle);

#endif
