/* Checks, performs and records copies and memsets. */
#include "operation.h"
#include "pages.h"
#include "results.h"

static bool is_empty(struct cudaExtent extent)
{
    return extent.width == 0 || extent.height == 0 || extent.depth == 0;
}

static size_t volume(struct cudaExtent extent)
{
    return extent.width * extent.height * extent.depth;
}

/* A place, as the memory that it covers. */
typedef struct {
    Allocation *allocation; /* NULL for pageable memory */
    size_t reach_bytes;      /* from its first byte to its last */
    bool is_contiguous;
} Region;

static cudaError_t locate(Place place, struct cudaExtent extent, bool needs_allocation,
                          Region *region)
{
    size_t rows_bytes;
    size_t slices_bytes;
    if (extent.height > 1 && place.row_pitch < extent.width)
        return cudaErrorInvalidPitchValue;
    if (__builtin_mul_overflow(extent.height - 1, place.row_pitch, &rows_bytes) ||
        __builtin_mul_overflow(extent.depth - 1, place.slice_pitch, &slices_bytes) ||
        __builtin_add_overflow(rows_bytes, extent.width, &rows_bytes) ||
        __builtin_add_overflow(rows_bytes, slices_bytes, &region->reach_bytes) ||
        (extent.depth > 1 && place.slice_pitch < rows_bytes))
        return cudaErrorInvalidValue;
    region->is_contiguous = region->reach_bytes == volume(extent);
    region->allocation = memory_overlapping(place.start, 1);
    bool is_valid = region->allocation
                        ? memory_holds(region->allocation, place.start, region->reach_bytes)
                        : place.start && !needs_allocation;
    return is_valid ? cudaSuccess : cudaErrorInvalidValue;
}

static char *row_at(Place place, struct cudaExtent extent, size_t row)
{
    return place.start + row / extent.height * place.slice_pitch +
           row % extent.height * place.row_pitch;
}

static void note_write(const Region *region, const char *start, bool is_known)
{
    /* The gaps between rows stay as they were. */
    if (memory_is_on_device(region->allocation) && (region->is_contiguous || !is_known))
        results_note_write(region->allocation, start, region->reach_bytes, is_known);
}

/* As on a device, a side that is said to be device memory must be memory that CUDA knows. Beyond
 * that the addresses decide the direction, whatever the program says. */
static cudaError_t locate_both(const Copy *copy, Region *to, Region *from)
{
    bool on_device = copy->direction == cudaMemcpyDeviceToDevice;
    cudaError_t error =
        locate(copy->to, copy->extent, on_device || copy->direction == cudaMemcpyHostToDevice, to);
    if (error != cudaSuccess)
        return error;
    return locate(copy->from, copy->extent, on_device || copy->direction == cudaMemcpyDeviceToHost,
                  from);
}

Operation copy_describe(Copy copy)
{
    Operation operation = {.type = cudaGraphNodeTypeMemcpy, .copy = copy};
    Region to;
    Region from;
    if ((unsigned)copy.direction > cudaMemcpyDefault)
        operation.error = cudaErrorInvalidMemcpyDirection;
    else if (!is_empty(copy.extent))
        operation.error = locate_both(&copy, &to, &from);
    /* A refused copy's addresses mean nothing, so its record has what the program asked for. */
    if (operation.error != cudaSuccess && this_call.record.kind == KIND_COPY) {
        static const uint16_t kinds[] = {KIND_H2H, KIND_H2D, KIND_D2H, KIND_D2D};
        if ((unsigned)copy.direction < COUNT_OF(kinds))
            this_call.record.kind = kinds[copy.direction];
        this_call.record.bytes = volume(copy.extent);
    }
    return operation;
}

static CallKind direction_of(const Allocation *to, const Allocation *from)
{
    if (!memory_is_on_device(from))
        return memory_is_on_device(to) ? KIND_H2D : KIND_H2H;
    if (!memory_is_on_device(to))
        return KIND_D2H;
    bool is_managed = to->kind == MEMORY_MANAGED || from->kind == MEMORY_MANAGED;
    return to->device == from->device || is_managed ? KIND_D2D : KIND_PEER;
}

static uint64_t recorded_address(const Allocation *allocation, const char *start)
{
    return (uintptr_t)(allocation && allocation->kind == MEMORY_ARRAY ? allocation->start : start);
}

static void record_copy(const Copy *copy, const Region *to, const Region *from, bool is_known,
                        CallRecord *record)
{
    CallKind kind = direction_of(to->allocation, from->allocation);
    record->kind = (uint16_t)kind;
    record->bytes = volume(copy->extent);
    record->copy = (CopyDetail){
        .destination = recorded_address(to->allocation, copy->to.start),
        .source = recorded_address(from->allocation, copy->from.start),
        .content = kind == KIND_D2H && !is_known ? CONTENT_STAND_IN : 0,
    };
    if (!to->is_contiguous || !from->is_contiguous)
        record->flags |= CALL_STRIDED;
    if (kind == KIND_H2D || kind == KIND_D2H) {
        const Region *host = kind == KIND_H2D ? from : to;
        const Region *device = kind == KIND_H2D ? to : from;
        record->copy.host_memory = host->allocation ? MEMORY_PINNED : MEMORY_PAGEABLE;
        record->device = (uint32_t)device->allocation->device;
    }
    call_write(record);
}

cudaError_t copy_run(const Copy *copy, CallRecord *record)
{
    struct cudaExtent extent = copy->extent;
    if (is_empty(extent))
        return cudaSuccess;
    Region to;
    Region from;
    cudaError_t error = locate_both(copy, &to, &from); /* a graph's memory may have been freed */
    if (error != cudaSuccess)
        return error;

    bool is_known = !memory_is_on_device(from.allocation) ||
                    results_are_known(from.allocation, copy->from.start, from.reach_bytes);
    if (to.is_contiguous && from.is_contiguous)
        extent = (struct cudaExtent){volume(extent), 1, 1};
    for (size_t row = 0; row < extent.height * extent.depth; row++)
        pages_copy(to.allocation, row_at(copy->to, extent, row), from.allocation,
                   row_at(copy->from, extent, row), extent.width);
    note_write(&to, copy->to.start, is_known);

    record_copy(copy, &to, &from, is_known, record);
    if (!is_known && (record->kind == KIND_D2H || to.allocation->kind == MEMORY_MANAGED))
        results_note_read(record->stack, record->bytes);
    return cudaSuccess;
}

Operation fill_describe(Fill fill)
{
    Operation operation = {.type = cudaGraphNodeTypeMemset, .fill = fill};
    Region to;
    if (!is_empty(fill.extent) && locate(fill.to, fill.extent, true, &to) != cudaSuccess)
        operation.error = cudaErrorInvalidValue;
    return operation;
}

cudaError_t fill_run(const Fill *fill, CallRecord *record)
{
    struct cudaExtent extent = fill->extent;
    if (is_empty(extent))
        return cudaSuccess;
    Region to;
    cudaError_t error = locate(fill->to, extent, true, &to);
    if (error != cudaSuccess)
        return error;

    if (to.is_contiguous)
        extent = (struct cudaExtent){volume(extent), 1, 1};
    else
        record->flags |= CALL_STRIDED;
    for (size_t row = 0; row < extent.height * extent.depth; row++)
        pages_fill(to.allocation, row_at(fill->to, extent, row), fill->value, fill->value_bytes,
                   extent.width);
    note_write(&to, fill->to.start, true);

    record->kind = KIND_MEMSET;
    record->bytes = volume(extent);
    record->copy = (CopyDetail){.destination = (uintptr_t)fill->to.start};
    call_write(record);
    return cudaSuccess;
}
