#include "memory.h"

#include "callbacks.h"
#include "profile.h"
#include "recorder/content.h"
#include "results.h"

#include <search.h>
#include <stdlib.h>
#include <sys/mman.h>

#define CONTEXT_BYTES (UINT64_C(512) << 20) /* what the driver keeps for itself */

static void *by_address;
static Allocation *newest;
static uint64_t used_bytes[MAX_DEVICES];
static size_t host_shared_count;

/* Ranges that overlap are equal. */
static int compare_ranges(const void *left_allocation, const void *right_allocation)
{
    const Allocation *left = left_allocation;
    const Allocation *right = right_allocation;
    uintptr_t left_start = (uintptr_t)left->start;
    uintptr_t right_start = (uintptr_t)right->start;
    if (left_start < right_start)
        return right_start - left_start >= left->bytes ? -1 : 0;
    return left_start - right_start >= right->bytes ? 1 : 0;
}

Allocation *memory_overlapping(const void *start, size_t bytes)
{
    Allocation key = {.start = (char *)start, .bytes = bytes};
    Allocation **found = tfind(&key, &by_address, compare_ranges);
    return found ? *found : NULL;
}

Allocation *memory_starting_at(const void *start)
{
    Allocation *found = memory_overlapping(start, 1);
    return found && found->start == start ? found : NULL;
}

bool memory_holds(const Allocation *allocation, const void *start, size_t bytes)
{
    return allocation &&
           bytes <= allocation->bytes - (size_t)((const char *)start - allocation->start);
}

bool memory_is_on_device(const Allocation *allocation)
{
    return allocation && allocation->kind != MEMORY_PINNED;
}

/* Managed memory may exceed the device's. */
static bool fills_device(MemoryKind kind)
{
    return kind != MEMORY_PINNED && kind != MEMORY_MANAGED;
}

uint64_t memory_free_bytes(int device)
{
    uint64_t usable_bytes = device_memory_bytes() - CONTEXT_BYTES;
    return used_bytes[device] < usable_bytes ? usable_bytes - used_bytes[device] : 0;
}

void memory_set_dormant(Allocation *allocation, bool is_dormant)
{
    if (allocation->is_dormant != is_dormant && fills_device(allocation->kind))
        used_bytes[allocation->device] += is_dormant ? -allocation->bytes : allocation->bytes;
    allocation->is_dormant = is_dormant;
}

void memory_share_with_host(Allocation *allocation)
{
    host_shared_count += !allocation->is_host_shared;
    allocation->is_host_shared = true;
}

bool memory_any_is_host_shared(void)
{
    return host_shared_count > 0;
}

static Allocation *add(Allocation description)
{
    /* A registered range that the program unmapped without unregistering can come back to us. */
    for (Allocation *stale; (stale = memory_overlapping(description.start, description.bytes));)
        memory_release(stale);
    Allocation *allocation = malloc(sizeof *allocation);
    if (!allocation)
        return NULL;
    *allocation = description;
    if (!tsearch(allocation, &by_address, compare_ranges)) {
        free(allocation);
        return NULL;
    }
    allocation->next = newest;
    if (newest)
        newest->previous = allocation;
    newest = allocation;
    return allocation;
}

Allocation *memory_register(void *start, size_t bytes)
{
    return add((Allocation){.start = start,
                            .bytes = bytes,
                            .kind = MEMORY_PINNED,
                            .owner = OWNER_HOST,
                            .device = current_device});
}

static bool is_variable(Owner owner)
{
    return owner == OWNER_VARIABLE || owner == OWNER_CONSTANT;
}

Allocation *memory_allocate(MemoryKind kind, Owner owner, int device, size_t bytes)
{
    if (fills_device(kind) && bytes > memory_free_bytes(device))
        return NULL;
    void *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) {
        if (fills_device(kind))
            recorder_caveat(CAVEAT_UNSUPPORTED_CALL, this_call.record.stack,
                            "this host refused address space for memory that the device would "
                            "have had; raise `ulimit -v` or allow overcommit");
        return NULL;
    }
    Allocation *allocation = add((Allocation){.start = start,
                                              .bytes = bytes,
                                              .kind = kind,
                                              .owner = owner,
                                              .device = device,
                                              .is_blank = fills_device(kind)});
    if (!allocation) {
        munmap(start, bytes);
        return NULL;
    }
    if (fills_device(kind))
        used_bytes[device] += bytes;
    /* A variable's initial value is in the device code, which we do not read. */
    results_note_write(allocation, start, bytes, !is_variable(owner));
    return allocation;
}

void memory_release(Allocation *allocation)
{
    tdelete(allocation, &by_address, compare_ranges);
    *(allocation->previous ? &allocation->previous->next : &newest) = allocation->next;
    if (allocation->next)
        allocation->next->previous = allocation->previous;
    memory_set_dormant(allocation, true);
    host_shared_count -= allocation->is_host_shared;
    if (allocation->owner != OWNER_HOST)
        munmap(allocation->start, allocation->bytes);
    free(allocation);
}

void memory_reset_device(int device)
{
    for (Allocation *each = newest, *next; each; each = next) {
        next = each->next;
        if (each->device != device)
            continue;
        if (is_variable(each->owner))
            results_note_write(each, each->start, each->bytes, false);
        else
            memory_release(each);
    }
}

void memory_record(CallRecord *record, CallKind kind, const Allocation *allocation)
{
    record->kind = (uint16_t)kind;
    record->device = (uint32_t)allocation->device;
    record->bytes = allocation->bytes;
    record->memory = (MemoryDetail){(uintptr_t)allocation->start, allocation->kind};
    call_write(record);
}

cudaError_t memory_allocate_for_call(void **pointer, MemoryKind kind, size_t bytes)
{
    this_call.record.bytes = bytes;
    this_call.record.memory.memory = kind;
    if (!pointer || bytes == 0)
        return GIVE(pointer, NULL);
    Allocation *allocation = memory_allocate(kind, OWNER_PROGRAM, current_device, bytes);
    if (!allocation)
        return cudaErrorMemoryAllocation;
    memory_record(&this_call.record, KIND_ALLOC, allocation);
    return GIVE(pointer, allocation->start);
}

cudaError_t memory_free_for_call(Allocation *allocation)
{
    if (allocation) {
        const void *start = allocation->start;
        callbacks_wait(callbacks_last());
        allocation = memory_starting_at(start);
    }
    if (!allocation || allocation->is_dormant)
        return cudaErrorInvalidValue;
    if (allocation->kind == MEMORY_PINNED)
        content_forget();
    memory_record(&this_call.record, KIND_FREE, allocation);
    if (allocation->owner == OWNER_GRAPH)
        memory_set_dormant(allocation, true);
    else
        memory_release(allocation);
    return cudaSuccess;
}
