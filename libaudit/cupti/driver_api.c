#include "driver_api.h"

#include "activity.h"

/* cuda.h defines these older names as their newer forms, which have rows of their own. */
#undef cuMemHostRegister
#undef cuMemcpyBatchAsync
#undef cuMemcpy3DBatchAsync
#undef cuGraphAddKernelNode
#undef cuGraphAddNode
#undef cuCtxDestroy
#undef cuDevicePrimaryCtxReset

#define ROW(function, ...)             \
    {                                  \
        .name = #function, __VA_ARGS__ \
    }
#define ASYNC(function) .stream = ARGUMENT(function, hStream), .async = true

#define LINEAR(function, to, to_memory, from, from_memory)                     \
    .name = #function, .after = on_linear_copy, .kind = KIND_COPY,             \
    .target = ARGUMENT(function, to), .target_memory = MEMORY_##to_memory,     \
    .source = ARGUMENT(function, from), .source_memory = MEMORY_##from_memory, \
    .size = ARGUMENT(function, ByteCount)
#define COPY(function, ...)           \
    {                                 \
        LINEAR(function, __VA_ARGS__) \
    }
#define ASYNC_COPY(function, ...)                      \
    {                                                  \
        LINEAR(function, __VA_ARGS__), ASYNC(function) \
    }

#define BLOCK(function, handler) \
    .name = #function, .after = (handler), .kind = KIND_COPY, .source = ARGUMENT(function, pCopy)

#define FILL(function, bytes, count)                                                      \
    .name = #function, .after = on_memset, .kind = KIND_MEMSET, .element_bytes = (bytes), \
    .target = ARGUMENT(function, dstDevice), .size = ARGUMENT(function, count)
#define MEMSETS(bits)                                                                             \
    {FILL(cuMemsetD##bits##_v2, (bits) / 8, N)},                                                  \
        {FILL(cuMemsetD##bits##Async, (bits) / 8, N), ASYNC(cuMemsetD##bits##Async)},             \
        {FILL(cuMemsetD2D##bits##_v2, (bits) / 8, Width),                                         \
         .height = ARGUMENT(cuMemsetD2D##bits##_v2, Height)},                                     \
    {                                                                                             \
        FILL(cuMemsetD2D##bits##Async, (bits) / 8, Width),                                        \
            .height = ARGUMENT(cuMemsetD2D##bits##Async, Height), ASYNC(cuMemsetD2D##bits##Async) \
    }

#define ALLOCATE(function, handler, memory, address, bytes)                                      \
    .name = #function, .after = (handler), .kind = KIND_ALLOC, .target_memory = MEMORY_##memory, \
    .target = ARGUMENT(function, address), .size = ARGUMENT(function, bytes)
#define FREE(function, address)                                                    \
    .name = #function, .before = before_free, .after = on_free, .kind = KIND_FREE, \
    .target = ARGUMENT(function, address)

#define LAUNCH(function) \
    .name = #function, .before = before_launch, .after = on_launch, .kind = KIND_LAUNCH
#define LAUNCH_OF(function)                                                              \
    .name = #function, .before = before_launch, .after = on_launch, .kind = KIND_LAUNCH, \
    .kernel = ARGUMENT(function, f), .kernel_arguments = ARGUMENT(function, kernelParams)
#define WAIT(function) .name = #function, .after = on_wait, .kind = KIND_SYNC
#define OTHER(function, handler) .name = #function, .after = (handler), .kind = KIND_OTHER
#define INSTANTIATE(function)                                         \
    {                                                                 \
        OTHER(function, on_instantiate), .before = before_instantiate \
    }
#define CONTEXT_END(function)                                          \
    {                                                                  \
        OTHER(function, on_failure_only), .before = before_context_end \
    }
#define HOST_WORK(function)                                                     \
    {                                                                           \
        OTHER(function, on_failure_only), .before = before_host_work,           \
                                          .stream = ARGUMENT(function, hStream) \
    }

/* `target` is the node that a call changes; one that adds a node has none. */
#define ADD_NODE(function, handler, description)                            \
    {                                                                       \
        OTHER(function, handler), .source = ARGUMENT(function, description) \
    }
#define SET_NODE(function, handler, description)                             \
    {                                                                        \
        OTHER(function, handler), .source = ARGUMENT(function, description), \
                                  .target = ARGUMENT(function, hNode)        \
    }

static const DriverFunction functions[] = {
    COPY(cuMemcpy, dst, UNKNOWN, src, UNKNOWN),
    COPY(cuMemcpyPeer, dstDevice, DEVICE, srcDevice, DEVICE),
    COPY(cuMemcpyHtoD_v2, dstDevice, DEVICE, srcHost, PAGEABLE),
    COPY(cuMemcpyDtoH_v2, dstHost, PAGEABLE, srcDevice, DEVICE),
    COPY(cuMemcpyDtoD_v2, dstDevice, DEVICE, srcDevice, DEVICE),
    COPY(cuMemcpyHtoA_v2, dstArray, ARRAY, srcHost, PAGEABLE),
    COPY(cuMemcpyAtoH_v2, dstHost, PAGEABLE, srcArray, ARRAY),
    COPY(cuMemcpyDtoA_v2, dstArray, ARRAY, srcDevice, DEVICE),
    COPY(cuMemcpyAtoD_v2, dstDevice, DEVICE, srcArray, ARRAY),
    COPY(cuMemcpyAtoA_v2, dstArray, ARRAY, srcArray, ARRAY),
    ASYNC_COPY(cuMemcpyAsync, dst, UNKNOWN, src, UNKNOWN),
    ASYNC_COPY(cuMemcpyPeerAsync, dstDevice, DEVICE, srcDevice, DEVICE),
    ASYNC_COPY(cuMemcpyHtoDAsync_v2, dstDevice, DEVICE, srcHost, PAGEABLE),
    ASYNC_COPY(cuMemcpyDtoHAsync_v2, dstHost, PAGEABLE, srcDevice, DEVICE),
    ASYNC_COPY(cuMemcpyDtoDAsync_v2, dstDevice, DEVICE, srcDevice, DEVICE),
    ASYNC_COPY(cuMemcpyHtoAAsync_v2, dstArray, ARRAY, srcHost, PAGEABLE),
    ASYNC_COPY(cuMemcpyAtoHAsync_v2, dstHost, PAGEABLE, srcArray, ARRAY),
    {BLOCK(cuMemcpy2D_v2, on_2d_copy)},
    {BLOCK(cuMemcpy2DUnaligned_v2, on_2d_copy)},
    {BLOCK(cuMemcpy2DAsync_v2, on_2d_copy), ASYNC(cuMemcpy2DAsync_v2)},
    {BLOCK(cuMemcpy3D_v2, on_3d_copy)},
    {BLOCK(cuMemcpy3DAsync_v2, on_3d_copy), ASYNC(cuMemcpy3DAsync_v2)},
    {BLOCK(cuMemcpy3DPeer, on_3d_copy)},
    {BLOCK(cuMemcpy3DPeerAsync, on_3d_copy), ASYNC(cuMemcpy3DPeerAsync)},

    MEMSETS(8),
    MEMSETS(16),
    MEMSETS(32),

    {ALLOCATE(cuMemAlloc_v2, on_allocate, DEVICE, dptr, bytesize)},
    {ALLOCATE(cuMemAllocPitch_v2, on_allocate_pitched, DEVICE, dptr, WidthInBytes)},
    {ALLOCATE(cuMemAllocManaged, on_allocate, MANAGED, dptr, bytesize)},
    {ALLOCATE(cuMemAllocHost_v2, on_allocate, PINNED, pp, bytesize)},
    {ALLOCATE(cuMemHostAlloc, on_allocate_host, PINNED, pp, bytesize)},
    {ALLOCATE(cuMemHostRegister, on_register, PINNED, p, bytesize)},
    {ALLOCATE(cuMemHostRegister_v2, on_register, PINNED, p, bytesize)},
    {ALLOCATE(cuMemAllocAsync, on_allocate, POOLED, dptr, bytesize), ASYNC(cuMemAllocAsync)},
    {ALLOCATE(cuMemAllocFromPoolAsync, on_allocate_from_pool, POOLED, dptr, bytesize),
     ASYNC(cuMemAllocFromPoolAsync)},
    {ALLOCATE(cuMemCreate, on_create_physical, MAPPED, handle, size)},
    {ALLOCATE(cuMemMap, on_map, MAPPED, ptr, size)},
    ROW(cuArrayCreate_v2, .after = on_create_array, .kind = KIND_ALLOC),
    ROW(cuArray3DCreate_v2, .after = on_create_3d_array, .kind = KIND_ALLOC),
    ROW(cuMipmappedArrayCreate, .after = on_create_mipmapped_array, .kind = KIND_ALLOC),
    {OTHER(cuMemPoolCreate, on_create_pool)},

    {FREE(cuMemFree_v2, dptr)},
    {FREE(cuMemFreeHost, p)},
    {FREE(cuMemHostUnregister, p)},
    {FREE(cuMemFreeAsync, dptr), ASYNC(cuMemFreeAsync)},
    ROW(cuMemUnmap, .after = on_unmap, .kind = KIND_FREE),
    ROW(cuArrayDestroy, .after = on_destroy_array, .kind = KIND_FREE,
        .target = ARGUMENT(cuArrayDestroy, hArray)),
    ROW(cuMipmappedArrayDestroy, .after = on_destroy_array, .kind = KIND_FREE,
        .target = ARGUMENT(cuMipmappedArrayDestroy, hMipmappedArray)),
    {OTHER(cuMemRelease, on_release_handle), .target = ARGUMENT(cuMemRelease, handle)},
    {OTHER(cuMemPoolDestroy, on_release_handle), .target = ARGUMENT(cuMemPoolDestroy, pool)},

    /* `size` is where the grid, the block and the shared memory begin; `source` points to them. */
    {LAUNCH_OF(cuLaunchKernel), .size = ARGUMENT(cuLaunchKernel, gridDimX), ASYNC(cuLaunchKernel)},
    {LAUNCH_OF(cuLaunchCooperativeKernel), .size = ARGUMENT(cuLaunchCooperativeKernel, gridDimX),
     ASYNC(cuLaunchCooperativeKernel)},
    {LAUNCH_OF(cuLaunchKernelEx), .source = ARGUMENT(cuLaunchKernelEx, config)},
    {LAUNCH(cuLaunchCooperativeKernelMultiDevice)},
    {LAUNCH(cuLaunch)},
    {LAUNCH(cuLaunchGrid)},
    {LAUNCH(cuLaunchGridAsync), ASYNC(cuLaunchGridAsync)},

    {WAIT(cuCtxSynchronize)},
    {WAIT(cuCtxSynchronize_v2), .source = 1}, /* Its one argument is the context, or NULL. */
    {WAIT(cuStreamSynchronize), .stream = ARGUMENT(cuStreamSynchronize, hStream)},
    {WAIT(cuEventSynchronize), .target = ARGUMENT(cuEventSynchronize, hEvent)},
    {OTHER(cuStreamQuery, on_query)},
    {OTHER(cuEventQuery, on_query)},
    HOST_WORK(cuLaunchHostFunc),
    HOST_WORK(cuLaunchHostFunc_v2),
    HOST_WORK(cuStreamAddCallback),
    {OTHER(cuStreamCreate, on_create_stream)},
    {OTHER(cuStreamCreateWithPriority, on_create_stream)},
    {OTHER(cuStreamDestroy_v2, on_failure_only), .before = before_destroy_stream,
     .target = ARGUMENT(cuStreamDestroy_v2, hStream)},

    {OTHER(cuStreamBeginCapture, on_begin_stream_capture)},
    {OTHER(cuStreamBeginCapture_v2, on_begin_stream_capture)},
    {OTHER(cuStreamBeginCaptureToGraph, on_begin_stream_capture)},
    {OTHER(cuStreamEndCapture, on_end_stream_capture)},
    ADD_NODE(cuGraphAddKernelNode, on_add_kernel_node, nodeParams),
    ADD_NODE(cuGraphAddKernelNode_v2, on_add_kernel_node, nodeParams),
    ADD_NODE(cuGraphAddMemcpyNode, on_copy_node, copyParams),
    ADD_NODE(cuGraphAddMemsetNode, on_memset_node, memsetParams),
    ADD_NODE(cuGraphAddMemAllocNode, on_allocation_node, nodeParams),
    ADD_NODE(cuGraphAddMemFreeNode, on_free_node, dptr),
    SET_NODE(cuGraphMemcpyNodeSetParams, on_copy_node, nodeParams),
    SET_NODE(cuGraphMemsetNodeSetParams, on_memset_node, nodeParams),
    {OTHER(cuGraphExecMemcpyNodeSetParams, on_copy_node),
     .executable = ARGUMENT(cuGraphExecMemcpyNodeSetParams, hGraphExec),
     .source = ARGUMENT(cuGraphExecMemcpyNodeSetParams, copyParams),
     .target = ARGUMENT(cuGraphExecMemcpyNodeSetParams, hNode)},
    {OTHER(cuGraphExecMemsetNodeSetParams, on_memset_node),
     .executable = ARGUMENT(cuGraphExecMemsetNodeSetParams, hGraphExec),
     .source = ARGUMENT(cuGraphExecMemsetNodeSetParams, memsetParams),
     .target = ARGUMENT(cuGraphExecMemsetNodeSetParams, hNode)},
    INSTANTIATE(cuGraphInstantiate),
    INSTANTIATE(cuGraphInstantiate_v2),
    INSTANTIATE(cuGraphInstantiateWithFlags),
    INSTANTIATE(cuGraphInstantiateWithParams),
    {OTHER(cuGraphExecUpdate, on_update_executable),
     .target = ARGUMENT(cuGraphExecUpdate, hGraphExec)},
    {OTHER(cuGraphExecUpdate_v2, on_update_executable),
     .target = ARGUMENT(cuGraphExecUpdate_v2, hGraphExec)},
    {OTHER(cuGraphExecChildGraphNodeSetParams, on_update_executable),
     .target = ARGUMENT(cuGraphExecChildGraphNodeSetParams, hGraphExec)},
    {OTHER(cuGraphNodeSetEnabled, on_enable_node)},
    {OTHER(cuGraphExecDestroy, on_forget_executable),
     .target = ARGUMENT(cuGraphExecDestroy, hGraphExec)},
    ROW(cuGraphLaunch, .after = on_graph_launch, .kind = KIND_GRAPH_LAUNCH, ASYNC(cuGraphLaunch),
        .target = ARGUMENT(cuGraphLaunch, hGraph)),

    CONTEXT_END(cuCtxDestroy),
    CONTEXT_END(cuCtxDestroy_v2),
    CONTEXT_END(cuDevicePrimaryCtxReset),
    CONTEXT_END(cuDevicePrimaryCtxReset_v2),
    {OTHER(cuProfilerStart, on_profiler_start)},
    {OTHER(cuProfilerStop, on_profiler_stop)},

#if CUDA_VERSION >= 12020
    ADD_NODE(cuGraphAddNode, on_any_node, nodeParams),
    SET_NODE(cuGraphNodeSetParams, on_any_node, nodeParams),
    {OTHER(cuGraphExecNodeSetParams, on_any_node),
     .executable = ARGUMENT(cuGraphExecNodeSetParams, hGraphExec),
     .source = ARGUMENT(cuGraphExecNodeSetParams, nodeParams),
     .target = ARGUMENT(cuGraphExecNodeSetParams, hNode)},
#endif
#if CUDA_VERSION >= 12030
    ADD_NODE(cuGraphAddNode_v2, on_any_node, nodeParams),
#endif
#if CUDA_VERSION >= 12080
    ROW(cuMemcpyBatchAsync, .after = on_copy_batch, .kind = KIND_COPY, ASYNC(cuMemcpyBatchAsync)),
    ROW(cuMemcpy3DBatchAsync, .after = on_3d_copy_batch, .kind = KIND_COPY,
        ASYNC(cuMemcpy3DBatchAsync)),
    ROW(cuMemcpyWithAttributesAsync, .after = on_copy_with_attributes, .kind = KIND_COPY,
        ASYNC(cuMemcpyWithAttributesAsync)),
    ROW(cuMemcpy3DWithAttributesAsync, .after = on_3d_copy_with_attributes, .kind = KIND_COPY,
        ASYNC(cuMemcpy3DWithAttributesAsync)),
#endif
#if CUDA_VERSION >= 13000
    ROW(cuMemcpyBatchAsync_v2, .after = on_copy_batch, .kind = KIND_COPY,
        ASYNC(cuMemcpyBatchAsync_v2)),
    ROW(cuMemcpy3DBatchAsync_v2, .after = on_3d_copy_batch, .kind = KIND_COPY,
        ASYNC(cuMemcpy3DBatchAsync_v2)),
    {OTHER(cuMemGetDefaultMemPool, on_get_pool)},
    {OTHER(cuMemGetMemPool, on_get_pool)},
#endif
};

const DriverFunction *driver_function_named(const char *name)
{
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
        if (strcmp(functions[i].name, name) == 0)
            return &functions[i];
    /* With no device records to hold the calls against, only its name can show up a new function.
     */
    static const DriverFunction unknown = {.after = on_unknown_copy, .kind = KIND_OTHER};
    const bool is_work = strncmp(name, "cuMemcpy", 8) == 0 || strncmp(name, "cuMemset", 8) == 0 ||
                         strncmp(name, "cuLaunchKernel", 14) == 0;
    return is_work && !activity_is_on ? &unknown : NULL;
}
