/* The driver functions that are intercepted, and the handlers that turn their arguments into
 * records. A row also stands for its function's _ptds or _ptsz form. */
#ifndef AUDIT_CUPTI_DRIVER_API_H
#define AUDIT_CUPTI_DRIVER_API_H

#include "library.h"
#include "record.h"

#include <string.h>

/* CUDA 13.2 added these. A build with older headers must still record them. */
#if CUDA_VERSION < 13020
typedef struct {
    CUdeviceptr dst, src;
    size_t size;
    void *attr;
    CUstream hStream;
} cuMemcpyWithAttributesAsync_params;

typedef struct {
    void *op;
    unsigned long long flags;
    CUstream hStream;
} cuMemcpy3DWithAttributesAsync_params;

typedef cuLaunchHostFunc_params cuLaunchHostFunc_v2_params;
#endif

typedef struct DriverCall DriverCall;
typedef void Handler(DriverCall *call);

/* Where an argument is in a call's parameters. 0 is "it has none". */
typedef uint8_t Argument;
#define ARGUMENT(function, field) (offsetof(function##_params, field) + 1)

typedef struct {
    const char *name;
    Handler *before; /* This one may be NULL. */
    Handler *after;  /* This is called whether or not the function succeeded. */
    CallKind kind;
    MemoryKind target_memory; /* These two are as the signature declares them. */
    MemoryKind source_memory;
    Argument target;
    Argument source;
    Argument size;
    Argument height;
    Argument stream;
    Argument executable; /* The call changes this instantiated graph. */
    Argument kernel, kernel_arguments;
    uint8_t element_bytes;
    bool async;
} DriverFunction;

/* Where a copy's rows lie. It is all zeros if they have no gaps. */
typedef struct {
    uint64_t row_bytes, row_pitch, rows_in_slice, slice_pitch;
} RowLayout;

struct DriverCall {
    const DriverFunction *function;
    const CUpti_CallbackData *data;
    const void *parameters;
    bool succeeded;
    bool per_thread_stream;
    bool host_readable; /* A copy's host side may be hashed. */
    size_t parts_left;  /* The parts of a batch share its host time. */
    RowLayout target_rows;
    CallRecord record; /* A handler adds what the arguments say. */
};

/* NULL if the function is not intercepted. */
const DriverFunction *driver_function_named(const char *name);

/* Any argument of pointer size. */
static inline uint64_t argument_value(const DriverCall *call, Argument argument)
{
    uint64_t value = 0;
    if (argument != 0)
        memcpy(&value, (const char *)call->parameters + argument - 1, sizeof value);
    return value;
}

static inline const void *argument_pointer(const DriverCall *call, Argument argument)
{
    return (const void *)(uintptr_t)argument_value(call, argument);
}

/* copies.c */
Handler on_linear_copy, on_2d_copy, on_3d_copy, on_copy_batch, on_3d_copy_batch,
    on_copy_with_attributes, on_3d_copy_with_attributes, on_memset, on_unknown_copy;
void describe_3d_copy(DriverCall *call, const CUDA_MEMCPY3D *copy);

/* allocations.c */
Handler on_allocate, on_allocate_pitched, on_allocate_host, on_register, on_allocate_from_pool,
    on_create_pool, on_get_pool, on_create_physical, on_release_handle, on_map, on_unmap,
    on_create_array, on_create_3d_array, on_create_mipmapped_array, on_destroy_array, before_free,
    on_free;
void record_allocation_node(DriverCall *call, const CUmemPoolProps *pool, uint64_t address,
                            uint64_t bytes);
void record_free_node(DriverCall *call, uint64_t address);

/* launches.c */
Handler before_launch, on_launch, on_wait, on_query, before_host_work, before_context_end,
    on_failure_only, on_profiler_start, on_profiler_stop;
/* `dimensions` is the driver's run of seven numbers: grid, block and shared memory. */
LaunchShape launch_shape(const char *symbol, const void *dimensions);

/* streams.c */
Handler on_create_stream, before_destroy_stream;
/* Returns one of CALL_STREAM_FLAGS, for a stream that call_stream gave. */
uint16_t stream_flag(CUstream stream);

/* graph_calls.c */
Handler on_begin_stream_capture, on_end_stream_capture, on_add_kernel_node, on_copy_node,
    on_memset_node, on_allocation_node, on_free_node, on_any_node, before_instantiate,
    on_instantiate, on_graph_launch, on_enable_node, on_update_executable, on_forget_executable;

#endif
