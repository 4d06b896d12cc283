#include "request.h"

#define NOTHING ((Work){.type = WORK_NONE})

static Operand block_operand(CUmemorytype type, const void *host, CUdeviceptr device, CUarray array,
                             Extent origin, size_t pitch, size_t slice_rows)
{
    if (type == CU_MEMORYTYPE_ARRAY)
        return array_operand(array, origin);
    const uintptr_t start = (type == CU_MEMORYTYPE_HOST ? (uintptr_t)host : device) +
                            (origin.depth * slice_rows + origin.height) * pitch + origin.width;
    const MemoryKind declared = type == CU_MEMORYTYPE_HOST     ? MEMORY_PAGEABLE
                                : type == CU_MEMORYTYPE_DEVICE ? MEMORY_DEVICE
                                                               : MEMORY_UNKNOWN;
    return (Operand){{(char *)start, pitch, pitch * slice_rows}, .declared = declared};
}

#define BLOCK_END(copy, end, z, slice_rows)                                               \
    block_operand((copy)->end##MemoryType, (copy)->end##Host, (copy)->end##Device,        \
                  (copy)->end##Array, (Extent){(copy)->end##XInBytes, (copy)->end##Y, z}, \
                  (copy)->end##Pitch, slice_rows)

#define COPY_3D(block)                                                \
    (Work)                                                            \
    {                                                                 \
        WORK_COPY, .copy = {                                          \
            BLOCK_END(block, dst, (block)->dstZ, (block)->dstHeight), \
            BLOCK_END(block, src, (block)->srcZ, (block)->srcHeight), \
            {(block)->WidthInBytes, (block)->Height, (block)->Depth}  \
        }                                                             \
    }

Work decode_2d_copy(const CUDA_MEMCPY2D *copy)
{
    if (copy == NULL)
        return NOTHING;
    return (Work){WORK_COPY, .copy = {BLOCK_END(copy, dst, 0, 0),
                                      BLOCK_END(copy, src, 0, 0),
                                      {copy->WidthInBytes, copy->Height, 1}}};
}

Work decode_3d_copy(const CUDA_MEMCPY3D *copy)
{
    return copy != NULL ? COPY_3D(copy) : NOTHING;
}

Work decode_3d_peer_copy(const CUDA_MEMCPY3D_PEER *copy)
{
    return copy != NULL ? COPY_3D(copy) : NOTHING;
}

Work decode_late_copy(CUdeviceptr to, CUdeviceptr from, size_t bytes)
{
    Work work = LINEAR_COPY(OPERAND(to, MEMORY_UNKNOWN), OPERAND(from, MEMORY_UNKNOWN), bytes);
    work.copy.may_be_late = true;
    return work;
}

/* The driver's descriptions of a launch all give these fields the same names. */
#define LAUNCH(function, sizes, arguments, extra)                         \
    (Work)                                                                \
    {                                                                     \
        WORK_LAUNCH, .launch = {                                          \
            function,                                                     \
            {(sizes)->gridDimX, (sizes)->gridDimY, (sizes)->gridDimZ},    \
            {(sizes)->blockDimX, (sizes)->blockDimY, (sizes)->blockDimZ}, \
            (sizes)->sharedMemBytes,                                      \
            arguments,                                                    \
            extra                                                         \
        }                                                                 \
    }

#define KERNEL_NODE(node)                                                        \
    LAUNCH((node)->func != NULL ? (node)->func : (CUfunction)(node)->kern, node, \
           (node)->kernelParams, (node)->extra)

Work decode_configured_launch(const CUlaunchConfig *config, CUfunction kernel, void **arguments,
                              void **extra)
{
    if (config == NULL)
        return NOTHING;
    Work work = LAUNCH(kernel, config, arguments, extra);
    for (unsigned i = 0; config->attrs != NULL && i < config->numAttrs; i++)
        if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
            work.launch.is_cooperative = config->attrs[i].value.cooperative != 0;
    return work;
}

Work decode_kernel_node_v1(const CUDA_KERNEL_NODE_PARAMS_v1 *kernel)
{
    return kernel != NULL ? LAUNCH(kernel->func, kernel, kernel->kernelParams, kernel->extra)
                          : NOTHING;
}

Work decode_kernel_node(const CUDA_KERNEL_NODE_PARAMS *kernel)
{
    return kernel != NULL ? KERNEL_NODE(kernel) : NOTHING;
}

#define MEMSET_NODE(node)                                                                    \
    fill_rows((node)->dst, (node)->pitch, (node)->value, (node)->elementSize, (node)->width, \
              (node)->height > 1 ? (node)->height : 1)

Work decode_memset_node(const CUDA_MEMSET_NODE_PARAMS *fill)
{
    return fill != NULL ? MEMSET_NODE(fill) : NOTHING;
}

Work decode_location(CUmemAllocationType type, const CUmemLocation *location, size_t bytes)
{
    if (location == NULL)
        return NOTHING;
    const MemoryKind memory = type > CU_MEM_ALLOCATION_TYPE_PINNED            ? MEMORY_MANAGED
                              : location->type != CU_MEM_LOCATION_TYPE_DEVICE ? MEMORY_PINNED
                                                                              : MEMORY_DEVICE;
    return (Work){WORK_ALLOCATE,
                  .memory = {.bytes = bytes, .memory = memory, .location = *location}};
}

#define ALLOCATION_NODE(node)                       \
    (Work)                                          \
    {                                               \
        WORK_ALLOCATE, .memory = {                  \
            (node)->dptr,                           \
            (node)->bytesize,                       \
            MEMORY_POOLED,                          \
            .location = (node)->poolProps.location, \
            .chosen = (CUdeviceptr *)&(node)->dptr  \
        }                                           \
    }

Work decode_allocation_node(const Batch *description, size_t unused)
{
    (void)unused;
    const CUDA_MEM_ALLOC_NODE_PARAMS *node = description->lists[0];
    return node != NULL ? ALLOCATION_NODE(node) : NOTHING;
}

#if CUDA_VERSION >= 12020
Work decode_any_node(const Batch *description, size_t unused)
{
    (void)unused;
    const CUgraphNodeParams *node = description->lists[0];
    switch (node != NULL ? (int)node->type : -1) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return KERNEL_NODE(&node->kernel);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        return decode_3d_copy(&node->memcpy.copyParams);
    case CU_GRAPH_NODE_TYPE_MEMSET:
        return MEMSET_NODE(&node->memset);
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
        return ALLOCATION_NODE(&node->alloc);
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
        return memory_work(WORK_FREE, node->free.dptr, 0, MEMORY_UNKNOWN);
    case CU_GRAPH_NODE_TYPE_GRAPH:
        return (Work){WORK_CHILD_GRAPH, .bodies = {&node->graph.graph, 1}};
    case NODE_TYPE_CONDITIONAL:
#if CUDA_VERSION >= 12030
        return (Work){WORK_CONDITION,
                      .bodies = {node->conditional.phGraph_out, node->conditional.size}};
#else
        return (Work){.type = WORK_CONDITION};
#endif
    default:
        return NOTHING;
    }
}
#endif

Work decode_array(const CUDA_ARRAY_DESCRIPTOR *array)
{
    if (array == NULL)
        return NOTHING;
    return decode_3d_array(&(CUDA_ARRAY3D_DESCRIPTOR){array->Width, array->Height, 0, array->Format,
                                                      array->NumChannels, 0},
                           1, false);
}

Work decode_3d_array(const CUDA_ARRAY3D_DESCRIPTOR *array, unsigned levels, bool is_mipmap)
{
    return array != NULL
               ? (Work){WORK_ARRAY, .array = {*array, levels == 0 ? 1 : levels, is_mipmap}}
               : NOTHING;
}

Work decode_prefetch(CUdeviceptr address, size_t bytes, CUmemLocation to)
{
    const MemoryKind memory =
        to.type == CU_MEM_LOCATION_TYPE_DEVICE && to.id >= 0 ? MEMORY_DEVICE : MEMORY_PAGEABLE;
    return (Work){WORK_PREFETCH, .memory = {address, bytes, memory, .location = to}};
}

Work item_of_copies(const Batch *batch, size_t index)
{
    const CUdeviceptr *targets = batch->lists[0], *sources = batch->lists[1];
    const size_t *sizes = batch->lists[2];
    return decode_late_copy(targets[index], sources[index], sizes[index]);
}

#if CUDA_VERSION >= 12080
static Operand batch_operand(const CUmemcpy3DOperand *end, CUextent3D extent)
{
    if (end->type == CU_MEMCPY_OPERAND_TYPE_ARRAY) {
        const CUoffset3D at = end->op.array.offset;
        return array_operand(end->op.array.array, (Extent){at.x, at.y, at.z});
    }
    const size_t pitch = end->op.ptr.rowLength != 0 ? end->op.ptr.rowLength : extent.width;
    const size_t rows = end->op.ptr.layerHeight != 0 ? end->op.ptr.layerHeight : extent.height;
    return (Operand){{(char *)(uintptr_t)end->op.ptr.ptr, pitch, pitch * rows},
                     .declared = MEMORY_UNKNOWN};
}

Work item_of_3d_copies(const Batch *batch, size_t index)
{
    const CUDA_MEMCPY3D_BATCH_OP *copy = (const CUDA_MEMCPY3D_BATCH_OP *)batch->lists[0] + index;
    const Operand to = batch_operand(&copy->dst, copy->extent);
    const Operand from = batch_operand(&copy->src, copy->extent);
    return (Work){WORK_COPY, .copy = {to,
                                      from,
                                      {copy->extent.width, copy->extent.height, copy->extent.depth},
                                      .is_in_elements = to.declared == MEMORY_ARRAY ||
                                                        from.declared == MEMORY_ARRAY,
                                      .may_be_late = true}};
}
#endif

Work item_of_launches(const Batch *batch, size_t index)
{
    const CUDA_LAUNCH_PARAMS *launch = (const CUDA_LAUNCH_PARAMS *)batch->lists[0] + index;
    Work work = LAUNCH(launch->function, launch, launch->kernelParams, NULL);
    work.launch.is_cooperative = true;
    return work;
}

/* Each location holds from its first index to the next one's. */
Work item_of_prefetches(const Batch *batch, size_t index)
{
    const CUdeviceptr *addresses = batch->lists[0];
    const size_t *sizes = batch->lists[1], *first_indexes = batch->lists[3];
    const CUmemLocation *locations = batch->lists[2];
    size_t low = 0, high = batch->location_count;
    while (high - low > 1) {
        const size_t middle = (low + high) / 2;
        *(first_indexes[middle] <= index ? &low : &high) = middle;
    }
    return decode_prefetch(addresses[index], sizes[index], locations[low]);
}

/* Compressed and video formats are counted at one byte for each channel. */
uint32_t element_bytes_of(const CUDA_ARRAY3D_DESCRIPTOR *shape)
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
        if (shape->Format >= wide_formats[i].first && shape->Format <= wide_formats[i].last)
            return wide_formats[i].bytes * shape->NumChannels;
    return shape->NumChannels;
}

static uint64_t at_level(size_t extent, unsigned level)
{
    return extent >> level > 1 ? extent >> level : 1;
}

uint64_t array_bytes(const ArrayRequest *array)
{
    const CUDA_ARRAY3D_DESCRIPTOR *shape = &array->shape;
    const bool has_layers = (shape->Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP)) != 0;
    uint64_t bytes = 0;
    for (unsigned level = 0; level < array->levels && level < 32; level++) {
        const uint64_t texels = at_level(shape->Width, level) * at_level(shape->Height, level);
        const uint64_t depth = at_level(shape->Depth, has_layers ? 0 : level);
        bytes += texels * depth * element_bytes_of(shape);
        if (texels == 1 && (has_layers || depth == 1))
            break;
    }
    return bytes;
}
