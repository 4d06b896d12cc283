/* Handlers for copies and memsets. */
#include "calls.h"
#include "flat_copy.h"
#include "pointers.h"
#include "recorder/recorder.h"

typedef struct {
    uint64_t address;
    MemoryKind declared;
} Side;

/* A refused copy may have any addresses at all, so only the signature is believed. */
static CopySide locate(const DriverCall *call, Side side)
{
    if (call->succeeded || side.declared == MEMORY_UNKNOWN)
        return pointers_locate(side.address, side.declared);
    return (CopySide){.memory = side.declared, .device = UNKNOWN_DEVICE};
}

/* `rows` is 0 unless the copy is strided. */
static void describe(DriverCall *call, Side target, Side source, uint64_t bytes, uint64_t rows)
{
    const CopySide to = locate(call, target);
    const CopySide from = locate(call, source);
    const CopySide host = is_host_side(from) ? from : to;
    CallRecord *record = &call->record;
    record->kind = (uint16_t)calls_copy_direction(to, from);
    record->flags =
        (record->flags & CALL_ASYNC) | CALL_AWAITS_ACTIVITY | (rows > 0 ? CALL_STRIDED : 0);
    record->bytes = bytes;
    /* Any context may copy any device's memory. */
    const CopySide on_device = is_host_side(from) ? to : from;
    if (call->succeeded && !is_host_side(on_device) && on_device.device != UNKNOWN_DEVICE)
        record->device = on_device.device;
    record->copy = (CopyDetail){.destination = target.address,
                                .source = source.address,
                                .host_memory = is_host_side(host) ? host.memory : MEMORY_UNKNOWN,
                                .rows = rows};
    call->host_readable = (record->kind == KIND_H2D || record->kind == KIND_D2H) && host.readable;
}

void on_linear_copy(DriverCall *call)
{
    const DriverFunction *function = call->function;
    describe(call, (Side){argument_value(call, function->target), function->target_memory},
             (Side){argument_value(call, function->source), function->source_memory},
             argument_value(call, function->size), 0);
    call_record(call);
}

static Side block_side(CUmemorytype type, const void *host, CUdeviceptr device, CUarray array,
                       size_t offset)
{
    if (type == CU_MEMORYTYPE_ARRAY)
        return (Side){(uintptr_t)array, MEMORY_ARRAY};
    if (type == CU_MEMORYTYPE_HOST)
        return (Side){(uintptr_t)host + offset, MEMORY_PAGEABLE};
    return (Side){device + offset, type == CU_MEMORYTYPE_DEVICE ? MEMORY_DEVICE : MEMORY_UNKNOWN};
}

#define BLOCK_SIDE(copy, end)                                                                 \
    block_side((copy)->end##MemoryType, (copy)->end##Host, (copy)->end##Device,               \
               (copy)->end##Array,                                                            \
               ((copy)->end##Z * (copy)->end##Height + (copy)->end##Y) * (copy)->end##Pitch + \
                   (copy)->end##XInBytes)

static bool has_gaps(const CUDA_MEMCPY3D *copy, Side side, size_t pitch, size_t layer_height)
{
    return side.declared != MEMORY_ARRAY &&
           ((copy->Height * copy->Depth > 1 && pitch != copy->WidthInBytes) ||
            (copy->Depth > 1 && layer_height != copy->Height));
}

void describe_3d_copy(DriverCall *call, const CUDA_MEMCPY3D *copy)
{
    if (copy == NULL)
        return;
    const Side target = BLOCK_SIDE(copy, dst);
    const Side source = BLOCK_SIDE(copy, src);
    const uint64_t rows = copy->Height * copy->Depth;
    const bool strided = has_gaps(copy, target, copy->dstPitch, copy->dstHeight) ||
                         has_gaps(copy, source, copy->srcPitch, copy->srcHeight);
    describe(call, target, source, copy->WidthInBytes * rows, strided ? rows : 0);
    if (has_gaps(copy, target, copy->dstPitch, copy->dstHeight))
        call->target_rows = (RowLayout){copy->WidthInBytes, copy->dstPitch, copy->Height,
                                        copy->dstPitch * copy->dstHeight};
}

/* The peer form differs only in having contexts where the plain one has reserved fields. */
_Static_assert(offsetof(CUDA_MEMCPY3D, Depth) == offsetof(CUDA_MEMCPY3D_PEER, Depth), "layout");

void on_3d_copy(DriverCall *call)
{
    describe_3d_copy(call, argument_pointer(call, call->function->source));
    call_record(call);
}

void on_2d_copy(DriverCall *call)
{
    const CUDA_MEMCPY2D *flat = argument_pointer(call, call->function->source);
    if (flat != NULL) {
        const CUDA_MEMCPY3D block = block_of_flat_copy(flat);
        describe_3d_copy(call, &block);
    }
    call_record(call);
}

void on_memset(DriverCall *call)
{
    const DriverFunction *function = call->function;
    const uint64_t rows = function->height == 0 ? 1 : argument_value(call, function->height);
    call->record.flags |= CALL_AWAITS_ACTIVITY | (rows > 1 ? CALL_STRIDED : 0);
    call->record.bytes = argument_value(call, function->size) * function->element_bytes * rows;
    call->record.copy.destination = argument_value(call, function->target);
    call->record.copy.rows = rows;
    call_record(call);
}

void on_unknown_copy(DriverCall *call)
{
    call_take_stack(call);
    if (call->succeeded && recorder_window_is_open())
        recorder_caveat(CAVEAT_UNSUPPORTED_CALL, call->record.stack,
                        "this release does not know %s, so its work is in no total; record without "
                        "--counts-only",
                        call->data->functionName);
    on_failure_only(call);
}

#if CUDA_VERSION >= 12080

/* Both versions of each batch function begin with the same arguments. A refused batch is one
 * failure, and its lists are not read. */
void on_copy_batch(DriverCall *call)
{
    const cuMemcpyBatchAsync_params *batch = call->parameters;
    if (!call->succeeded) {
        call_record(call);
        return;
    }
    call->parts_left = batch->count;
    for (size_t i = 0; i < batch->count; i++) {
        describe(call, (Side){batch->dsts[i], MEMORY_UNKNOWN},
                 (Side){batch->srcs[i], MEMORY_UNKNOWN}, batch->sizes[i], 0);
        /* A batch may fill even pageable memory after it has returned. */
        call->host_readable &= call->record.kind == KIND_H2D;
        call_record(call);
    }
}

static Side operand_side(const CUmemcpy3DOperand *operand)
{
    if (operand->type == CU_MEMCPY_OPERAND_TYPE_ARRAY)
        return (Side){(uintptr_t)operand->op.array.array, MEMORY_ARRAY};
    return (Side){operand->op.ptr.ptr, MEMORY_UNKNOWN};
}

static void record_3d_operation(DriverCall *call, const CUDA_MEMCPY3D_BATCH_OP *copy)
{
    const Side target = operand_side(&copy->dst);
    const Side source = operand_side(&copy->src);
    const Side array = target.declared == MEMORY_ARRAY ? target : source;
    const uint64_t element = array.declared == MEMORY_ARRAY ? pointers_handle(array.address) : 0;
    const uint64_t rows = copy->extent.height * copy->extent.depth;
    describe(call, target, source, copy->extent.width * rows * (element == 0 ? 1 : element),
             rows > 1 ? rows : 0);
    const size_t pitch =
        copy->dst.op.ptr.rowLength != 0 ? copy->dst.op.ptr.rowLength : copy->extent.width;
    const size_t layer =
        copy->dst.op.ptr.layerHeight != 0 ? copy->dst.op.ptr.layerHeight : copy->extent.height;
    const size_t unit = element == 0 ? 1 : element;
    call->target_rows = (RowLayout){copy->extent.width * unit, pitch * unit, copy->extent.height,
                                    pitch * layer * unit};
    call->host_readable = false;
    call_record(call);
}

void on_3d_copy_batch(DriverCall *call)
{
    const cuMemcpy3DBatchAsync_params *batch = call->parameters;
    on_failure_only(call);
    call->parts_left = batch->numOps;
    for (size_t i = 0; call->succeeded && i < batch->numOps; i++)
        record_3d_operation(call, &batch->opList[i]);
}

void on_3d_copy_with_attributes(DriverCall *call)
{
    on_failure_only(call);
    if (call->succeeded)
        record_3d_operation(call,
                            ((const cuMemcpy3DWithAttributesAsync_params *)call->parameters)->op);
}

void on_copy_with_attributes(DriverCall *call)
{
    const cuMemcpyWithAttributesAsync_params *copy = call->parameters;
    describe(call, (Side){copy->dst, MEMORY_UNKNOWN}, (Side){copy->src, MEMORY_UNKNOWN}, copy->size,
             0);
    call->host_readable &= call->record.kind == KIND_H2D; /* This is as in a batch. */
    call_record(call);
}

#endif
