#include "allocations.h"

#include "cupti/managed.h"
#include "handlers.h"
#include "recorder/content.h"
#include "saving/saving.h"
#include "streams.h"

enum {
    MEMORY_BITS = 8 /* A handle's value is its MemoryKind, and above that its device plus 1. */
};

static void record_memory(DriverCall *call, uint64_t address, uint64_t bytes, MemoryKind memory)
{
    call->record.bytes = bytes;
    call->record.memory.address = address;
    call->record.memory.memory = memory;
    if (address != 0 || !call_succeeded(call))
        call_record(call);
}

static void add(DriverCall *call, MemoryRequest block, bool outlives_context, bool of_graph)
{
    const bool is_managed = block.memory == MEMORY_MANAGED;
    call->record.memory.context = outlives_context ? 0 : call->context.id;
    if (call_succeeded(call) && block.address != 0 && block.bytes != 0)
        pointers_add(&(Allocation){
            key_run(block.address, block.bytes), block.memory,
            is_managed ? UNKNOWN_DEVICE : call->record.device, call->record.memory.context,
            block.memory == MEMORY_PINNED && !block.is_unreadable, of_graph});
    record_memory(call, block.address, block.bytes, block.memory);
    if (call_succeeded(call) && is_managed)
        managed_note_use();
}

/* Pools and physical allocations are on the thread's device unless their handle says otherwise. */
static void note_location(DriverCall *call)
{
    const MemoryRequest *place = &call->request->work.memory;
    if (call_succeeded(call))
        pointers_set_handle(call_made(call), place->memory != MEMORY_DEVICE
                                                 ? place->memory
                                                 : (uint32_t)(place->location.id + 1)
                                                       << MEMORY_BITS);
}

static void follow_handle(DriverCall *call, MemoryRequest *block)
{
    const uint32_t value = pointers_handle(call->request->handle);
    const MemoryKind memory = (MemoryKind)(value & ((1U << MEMORY_BITS) - 1));
    if (value >> MEMORY_BITS != 0)
        call->record.device = (value >> MEMORY_BITS) - 1;
    if (memory != MEMORY_UNKNOWN)
        block->memory = memory;
    block->is_unreadable = true;
}

void on_allocate(DriverCall *call)
{
    MemoryRequest block = call->request->work.memory;
    const bool outlives_context = block.memory == MEMORY_POOLED || block.memory == MEMORY_MAPPED;
    const bool is_queued = call_succeeded(call) && call->function->form == FORM_ASYNC;
    if (call->request->result != NULL)
        block.address = call_made(call);
    if (block.pitch != NULL)
        block.bytes = (call_succeeded(call) ? *block.pitch : block.bytes) * block.rows;
    if (is_queued)
        call->record.device = streams_describe(call->stream, call->context).device;
    if (call->request->handle != 0)
        follow_handle(call, &block);
    add(call, block, outlives_context, is_queued && streams_is_capturing(call->stream));
    if (saving_is_on && call_succeeded(call))
        saving_note_allocation(call);
}

void on_get_pool(DriverCall *call)
{
    note_location(call);
}

/* Physical memory has no address yet, so it is recorded as an allocation when it is mapped. */
void on_create_physical(DriverCall *call)
{
    note_location(call);
    if (!call_succeeded(call)) {
        call->record.kind = KIND_ALLOC;
        record_memory(call, 0, call->request->work.memory.bytes, MEMORY_MAPPED);
    }
}

void on_release(DriverCall *call)
{
    if (call_succeeded(call))
        pointers_set_handle(call->request->handle, 0);
}

static uint64_t bytes_of(const Allocation *allocation)
{
    const KeyRange keys = allocation->keys;
    return allocation->memory == MEMORY_UNKNOWN ? 0 : keys.last - keys.first + 1;
}

/* One call may unmap several mappings that lie end to end. */
void on_unmap(DriverCall *call)
{
    const MemoryRequest *run = &call->request->work.memory;
    if (!call_succeeded(call))
        call_record(call);
    for (uint64_t done = 0; call_succeeded(call) && done < run->bytes;) {
        const Allocation mapping = pointers_take(run->address + done);
        if (mapping.memory == MEMORY_UNKNOWN)
            break;
        record_memory(call, mapping.keys.first, bytes_of(&mapping), mapping.memory);
        call->record.start_ns = call->record.end_ns;
        done += bytes_of(&mapping);
    }
}

static Allocation take_unless_of_graph(uint64_t address)
{
    const Allocation allocation = pointers_take(address);
    if (allocation.of_graph)
        pointers_add(&allocation);
    return allocation;
}

/* Taken out before the driver frees it: afterwards, another thread may be given its address. */
void before_free(DriverCall *call)
{
    call->being_freed = take_unless_of_graph(call->request->work.memory.address);
    if (call->being_freed.memory == MEMORY_PINNED)
        content_forget();
}

void on_free(DriverCall *call)
{
    const Allocation *freed = &call->being_freed;
    if (!call_succeeded(call) && freed->memory != MEMORY_UNKNOWN)
        pointers_add(freed);
    record_memory(call, call->request->work.memory.address, bytes_of(freed), freed->memory);
}

void allocations_record_node(DriverCall *call, const Work *node)
{
    if (node->type == WORK_ALLOCATE) {
        call->record.kind = KIND_ALLOC;
        if (node->memory.location.type == CU_MEM_LOCATION_TYPE_DEVICE)
            call->record.device = (uint32_t)node->memory.location.id;
        add(call, node->memory, true, true);
    } else {
        const Allocation freed = take_unless_of_graph(node->memory.address);
        call->record.kind = KIND_FREE;
        record_memory(call, node->memory.address, bytes_of(&freed), freed.memory);
    }
}

void on_allocate_array(DriverCall *call)
{
    const Work *work = &call->request->work;
    if (call_succeeded(call))
        pointers_set_handle(call_made(call), element_bytes_of(&work->array.shape));
    record_memory(call, call_made(call), work->type == WORK_ARRAY ? array_bytes(&work->array) : 0,
                  MEMORY_ARRAY);
}

void on_free_array(DriverCall *call)
{
    on_release(call);
    record_memory(call, call->request->handle, 0, MEMORY_ARRAY);
}
