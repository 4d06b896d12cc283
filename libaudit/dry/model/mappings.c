#include "mappings.h"

#include "profile.h"
#include "recorder/content.h"

typedef struct {
    MemoryKind kind;
    int device;
    size_t bytes;
    size_t users; /* It lasts while the program holds its handle or has it mapped. */
} Physical;

typedef struct {
    Allocation part;
    Physical *physical;
} Mapping;

static KeyMap mappings = {.value_bytes = sizeof(Mapping)};

/* The whole reservation is one allocation, since a copy may span several mappings. It takes no room
 * and has no record: its mappings do. */
Status reserve_addresses(Call *call, void **start, size_t bytes)
{
    if (!start || bytes == 0)
        return STATUS_INVALID_VALUE;
    /* Of the kinds, only managed memory may exceed the device's. */
    Allocation *reserved =
        memory_allocate(call, MEMORY_MANAGED, OWNER_RESERVATION, call->device, bytes);
    if (!reserved)
        return STATUS_OUT_OF_MEMORY;
    reserved->is_dormant = reserved->is_blank = true;
    reserved->kind = MEMORY_MAPPED;
    return GIVE(start, reserved->start);
}

static Allocation *reservation_of(const void *start, size_t bytes)
{
    Allocation *it = memory_overlapping(start, 1);
    return bytes > 0 && memory_holds(it, start, bytes) && it->owner == OWNER_RESERVATION ? it
                                                                                         : NULL;
}

static Mapping *mapping_in(const void *start, size_t bytes)
{
    return key_map_find(&mappings, key_run((uintptr_t)start, bytes));
}

static void drop_user(Physical *it)
{
    if (--it->users > 0)
        return;
    memory_add_use(it->kind, it->device, -(int64_t)it->bytes);
    handle_free(HANDLE_PHYSICAL, it);
}

static void remove_mapping(const Mapping *mapping)
{
    drop_user(mapping->physical);
    key_map_remove(&mappings, mapping->part.addresses);
}

Status free_addresses(void *start)
{
    Allocation *reserved = reservation_of(start, 1);
    if (!reserved || reserved->start != start)
        return STATUS_INVALID_VALUE;
    for (const Mapping *left; (left = mapping_in(start, reserved->bytes));)
        remove_mapping(left);
    memory_release(reserved);
    return STATUS_OK;
}

Status physical_create(Call *call, Handle *handle, MemoryKind kind, int device, size_t bytes)
{
    if (!handle || bytes == 0 || bytes % GRANULE_BYTES != 0)
        return STATUS_INVALID_VALUE;
    if (!device_exists(device))
        return STATUS_INVALID_DEVICE;
    const bool fits = kind == MEMORY_PINNED || bytes <= memory_free_bytes(device);
    Physical *it = fits ? handle_new(HANDLE_PHYSICAL, sizeof *it) : NULL;
    if (!it) {
        call->record.kind = KIND_ALLOC;
        call->record.bytes = bytes;
        call->record.memory.memory = kind;
        return STATUS_OUT_OF_MEMORY;
    }
    *it = (Physical){kind, device, bytes, 1};
    memory_add_use(kind, device, (int64_t)bytes);
    return GIVE(handle, it);
}

Status physical_retain(Handle *handle, const void *address)
{
    const Mapping *mapping = mapping_in(address, 1);
    if (!mapping || !handle)
        return STATUS_INVALID_VALUE;
    mapping->physical->users++;
    return GIVE(handle, mapping->physical);
}

Status physical_release(Handle handle)
{
    Physical *it = handle_find(HANDLE_PHYSICAL, handle);
    if (!it)
        return STATUS_INVALID_VALUE;
    drop_user(it);
    return STATUS_OK;
}

Status physical_map(Call *call, char *start, size_t bytes, size_t offset, Handle handle)
{
    Physical *physical = handle_find(HANDLE_PHYSICAL, handle);
    Allocation *reserved = reservation_of(start, bytes);
    if (offset != 0 || !physical || !reserved || bytes > physical->bytes ||
        mapping_in(start, bytes))
        return STATUS_INVALID_VALUE;
    /* Copies see the reservation, which lies where its first mapping does. */
    if (!mapping_in(reserved->start, reserved->bytes)) {
        reserved->kind = physical->kind;
        reserved->device = physical->device;
        reserved->is_blank &= physical->kind != MEMORY_PINNED;
    }
    if (reserved->kind != physical->kind)
        return call_unsupported(call, "host and device memory in one reserved range");
    Mapping *mapping = key_map_obtain(&mappings, key_run((uintptr_t)start, bytes));
    if (!mapping)
        return STATUS_OUT_OF_MEMORY;
    *mapping = (Mapping){
        {mapping->part.addresses, start, bytes, physical->kind, .device = physical->device},
        physical};
    physical->users++;
    memory_record(call, &call->record, KIND_ALLOC, &mapping->part);
    return STATUS_OK;
}

Status physical_unmap(Call *call, char *start, size_t bytes)
{
    const Allocation *reserved = reservation_of(start, bytes);
    if (!reserved)
        return STATUS_INVALID_VALUE;
    if (reserved->kind == MEMORY_PINNED)
        content_forget();
    for (const Mapping *mapping; (mapping = mapping_in(start, bytes));) {
        memory_record(call, &call->record, KIND_FREE, &mapping->part);
        remove_mapping(mapping);
    }
    return STATUS_OK;
}
