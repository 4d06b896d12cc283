/* Handlers for allocations and frees. */
#include "activity.h"
#include "calls.h"
#include "graphs.h"
#include "managed.h"
#include "pointers.h"
#include "recorder/content.h"

/* Taken out before the driver frees it: afterwards, another thread may be given its address. */
static _Thread_local Allocation being_freed;

static void record_memory(DriverCall *call, uint64_t address, uint64_t bytes, MemoryKind memory)
{
    call->record.bytes = bytes;
    call->record.memory.address = address;
    call->record.memory.memory = memory;
    if (address != 0 || !call->succeeded)
        call_record(call);
}

static void add(DriverCall *call, uint64_t address, uint64_t bytes, MemoryKind memory,
                bool readable)
{
    const MemoryKind declared = call->function->target_memory;
    const bool of_graph = graphs_call_made_node();
    const bool outlives_context =
        of_graph || declared == MEMORY_POOLED || declared == MEMORY_MAPPED;
    call->record.memory.context = outlives_context ? 0 : call->data->contextUid;
    if (call->succeeded && address != 0 && bytes != 0)
        pointers_add(&(Allocation){key_run(address, bytes), memory,
                                   memory == MEMORY_MANAGED ? UNKNOWN_DEVICE : call->record.device,
                                   call->record.memory.context, readable, of_graph});
    record_memory(call, address, bytes, memory);
    if (call->succeeded && memory == MEMORY_MANAGED)
        managed_note_use(!activity_is_on);
}

/* What the function stored through its first argument. */
static uint64_t result_of(const DriverCall *call)
{
    uint64_t address = 0;
    if (call->succeeded)
        memcpy(&address, *(const void *const *)call->parameters, sizeof address);
    return address;
}

void on_allocate(DriverCall *call)
{
    const MemoryKind memory = call->function->target_memory;
    add(call, result_of(call), argument_value(call, call->function->size), memory,
        memory == MEMORY_PINNED);
}

void on_allocate_pitched(DriverCall *call)
{
    const cuMemAllocPitch_v2_params *request = call->parameters;
    const size_t pitch = call->succeeded ? *request->pPitch : request->WidthInBytes;
    add(call, result_of(call), pitch * request->Height, MEMORY_DEVICE, false);
}

void on_allocate_host(DriverCall *call)
{
    const cuMemHostAlloc_params *request = call->parameters;
    add(call, result_of(call), request->bytesize, MEMORY_PINNED,
        (request->Flags & CU_MEMHOSTALLOC_WRITECOMBINED) == 0);
}

void on_register(DriverCall *call)
{
    const cuMemHostRegister_v2_params *request = call->parameters;
    add(call, (uintptr_t)request->p, request->bytesize, MEMORY_PINNED,
        (request->Flags & CU_MEMHOSTREGISTER_IOMEMORY) == 0);
}

/* Pools and physical allocations are on a device unless their handle says otherwise. */
enum {
    MEMORY_BITS = 8 /* A handle's value is its MemoryKind, and above that its device plus 1. */
};

static void note_location(uint64_t handle, CUmemAllocationType type, CUmemLocation location)
{
    const bool managed = type > CU_MEM_ALLOCATION_TYPE_PINNED;
    if (managed || location.type != CU_MEM_LOCATION_TYPE_DEVICE)
        pointers_set_handle(handle, managed ? MEMORY_MANAGED : MEMORY_PINNED);
    else
        pointers_set_handle(handle, (uint32_t)(location.id + 1) << MEMORY_BITS);
}

/* Also moves the record to the handle's device. */
static MemoryKind memory_behind(DriverCall *call, uint64_t handle)
{
    const uint64_t value = pointers_handle(handle);
    if (value >> MEMORY_BITS != 0)
        call->record.device = (uint32_t)(value >> MEMORY_BITS) - 1;
    const MemoryKind memory = (MemoryKind)(value & ((1U << MEMORY_BITS) - 1));
    return memory != MEMORY_UNKNOWN ? memory : call->function->target_memory;
}

void on_create_pool(DriverCall *call)
{
    const CUmemPoolProps *pool = ((const cuMemPoolCreate_params *)call->parameters)->poolProps;
    if (call->succeeded)
        note_location(result_of(call), pool->allocType, pool->location);
    on_failure_only(call);
}

#if CUDA_VERSION >= 13000
void on_get_pool(DriverCall *call)
{
    const cuMemGetDefaultMemPool_params *request = call->parameters;
    if (call->succeeded)
        note_location(result_of(call), request->type, *request->location);
    on_failure_only(call);
}
#endif

void on_allocate_from_pool(DriverCall *call)
{
    const cuMemAllocFromPoolAsync_params *request = call->parameters;
    add(call, result_of(call), request->bytesize, memory_behind(call, (uintptr_t)request->pool),
        false);
}

/* Physical memory has no address yet, so it is recorded when it is mapped. */
void on_create_physical(DriverCall *call)
{
    const cuMemCreate_params *request = call->parameters;
    if (call->succeeded)
        note_location(result_of(call), request->prop->type, request->prop->location);
    else
        record_memory(call, 0, request->size, MEMORY_MAPPED);
}

void on_release_handle(DriverCall *call)
{
    if (call->succeeded)
        pointers_set_handle(argument_value(call, call->function->target), 0);
    on_failure_only(call);
}

void on_map(DriverCall *call)
{
    const cuMemMap_params *request = call->parameters;
    add(call, request->ptr, request->size, memory_behind(call, request->handle), false);
}

static uint64_t bytes_of(const Allocation *allocation)
{
    const KeyRange keys = allocation->keys;
    return allocation->memory == MEMORY_UNKNOWN ? 0 : keys.last - keys.first + 1;
}

/* One call may unmap several mappings that lie end to end. */
void on_unmap(DriverCall *call)
{
    const cuMemUnmap_params *request = call->parameters;
    on_failure_only(call);
    for (uint64_t done = 0; call->succeeded && done < request->size;) {
        const Allocation mapping = pointers_take(request->ptr + done);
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

void before_free(DriverCall *call)
{
    being_freed = take_unless_of_graph(argument_value(call, call->function->target));
    if (being_freed.memory == MEMORY_PINNED)
        content_forget();
}

void on_free(DriverCall *call)
{
    if (!call->succeeded && being_freed.memory != MEMORY_UNKNOWN)
        pointers_add(&being_freed);
    record_memory(call, argument_value(call, call->function->target), bytes_of(&being_freed),
                  being_freed.memory);
}

/* The device does not report a replay's allocations and frees, so each counts as its node is made.
 */
void record_allocation_node(DriverCall *call, const CUmemPoolProps *pool, uint64_t address,
                            uint64_t bytes)
{
    call->record.kind = KIND_ALLOC;
    if (pool->location.type == CU_MEM_LOCATION_TYPE_DEVICE)
        call->record.device = (uint32_t)pool->location.id;
    add(call, address, bytes, MEMORY_POOLED, false);
}

void record_free_node(DriverCall *call, uint64_t address)
{
    const Allocation freed = take_unless_of_graph(address);
    call->record.kind = KIND_FREE;
    record_memory(call, address, bytes_of(&freed), freed.memory);
}

/* Compressed and video formats are counted at one byte for each channel. */
static uint32_t element_bytes(const CUDA_ARRAY3D_DESCRIPTOR *array)
{
    static const struct {
        CUarray_format first, last;
        uint32_t bytes;
    } wide_formats[] = {
        {CU_AD_FORMAT_UNSIGNED_INT16, CU_AD_FORMAT_UNSIGNED_INT16, 2},
        {CU_AD_FORMAT_SIGNED_INT16, CU_AD_FORMAT_SIGNED_INT16, 2},
        {CU_AD_FORMAT_HALF, CU_AD_FORMAT_HALF, 2},
        {CU_AD_FORMAT_UNORM_INT16X1, CU_AD_FORMAT_UNORM_INT16X4, 2},
        {CU_AD_FORMAT_SNORM_INT16X1, CU_AD_FORMAT_SNORM_INT16X4, 2},
        {CU_AD_FORMAT_UNSIGNED_INT32, CU_AD_FORMAT_UNSIGNED_INT32, 4},
        {CU_AD_FORMAT_SIGNED_INT32, CU_AD_FORMAT_SIGNED_INT32, 4},
        {CU_AD_FORMAT_FLOAT, CU_AD_FORMAT_FLOAT, 4},
    };
    for (size_t i = 0; i < sizeof wide_formats / sizeof *wide_formats; i++)
        if (array->Format >= wide_formats[i].first && array->Format <= wide_formats[i].last)
            return wide_formats[i].bytes * array->NumChannels;
    return array->NumChannels;
}

static uint64_t at_level(size_t extent, unsigned level)
{
    return extent >> level > 1 ? extent >> level : 1;
}

static void add_array(DriverCall *call, const CUDA_ARRAY3D_DESCRIPTOR *array, unsigned levels)
{
    uint64_t bytes = 0;
    for (unsigned level = 0; array != NULL && level < levels && level < 32; level++) {
        const bool layers = (array->Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP)) != 0;
        const uint64_t texels = at_level(array->Width, level) * at_level(array->Height, level);
        const uint64_t depth = at_level(array->Depth, layers ? 0 : level);
        bytes += texels * depth * element_bytes(array);
        if (texels == 1 && (layers || depth == 1))
            break;
    }
    if (call->succeeded && array != NULL)
        pointers_set_handle(result_of(call), element_bytes(array));
    record_memory(call, result_of(call), bytes, MEMORY_ARRAY);
}

void on_create_array(DriverCall *call)
{
    const CUDA_ARRAY_DESCRIPTOR *flat =
        ((const cuArrayCreate_v2_params *)call->parameters)->pAllocateArray;
    if (flat == NULL)
        add_array(call, NULL, 1);
    else
        add_array(call,
                  &(CUDA_ARRAY3D_DESCRIPTOR){flat->Width, flat->Height, 0, flat->Format,
                                             flat->NumChannels, 0},
                  1);
}

void on_create_3d_array(DriverCall *call)
{
    add_array(call, ((const cuArray3DCreate_v2_params *)call->parameters)->pAllocateArray, 1);
}

void on_create_mipmapped_array(DriverCall *call)
{
    const cuMipmappedArrayCreate_params *request = call->parameters;
    add_array(call, request->pMipmappedArrayDesc,
              request->numMipmapLevels == 0 ? 1 : request->numMipmapLevels);
}

void on_destroy_array(DriverCall *call)
{
    const uint64_t handle = argument_value(call, call->function->target);
    if (call->succeeded)
        pointers_set_handle(handle, 0);
    record_memory(call, handle, 0, MEMORY_ARRAY);
}
