/* Handlers for the calls that build, change and launch graphs. */
#include "activity.h"
#include "calls.h"
#include "counters.h"
#include "executables.h"
#include "graphs.h"
#include "recorder/recorder.h"
#include "saving/saving.h"

#define NODE_TYPE_CONDITIONAL 13 /* The oldest headers that we build with lack it. */

void on_begin_stream_capture(DriverCall *call)
{
    if (call->succeeded)
        counters_note_stream_capture(true);
    on_failure_only(call);
}

void on_end_stream_capture(DriverCall *call)
{
    const CUresult result = *(const CUresult *)call->data->functionReturnValue;
    if (call->succeeded || result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
        result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED)
        counters_note_stream_capture(false);
    on_failure_only(call);
}

/* NULL if the call failed, which is then recorded. */
static const void *node_description(DriverCall *call)
{
    on_failure_only(call);
    return call->succeeded ? argument_pointer(call, call->function->source) : NULL;
}

static void define_node(DriverCall *call)
{
    CUgraphNode changed = (CUgraphNode)(uintptr_t)argument_value(call, call->function->target);
    if (changed != NULL) {
        graphs_redefine_node(
            changed, (CUgraphExec)(uintptr_t)argument_value(call, call->function->executable),
            &call->record);
    } else if (graphs_call_made_node()) {
        call_take_stack(call);
        graphs_define_new_node(&call->record);
    }
    if (saving_is_on && (call->record.flags & CALL_DEFINES_NODE))
        saving_note_definition(call, &call->record);
}

static void define_kernel(DriverCall *call, const void *dimensions)
{
    call->record.kind = KIND_LAUNCH;
    call->record.launch.shape = launch_shape(NULL, dimensions); /* Each replay names the kernel. */
    define_node(call);
}

static void define_copy(DriverCall *call, const CUDA_MEMCPY3D *copy)
{
    describe_3d_copy(call, copy);
    define_node(call);
}

static void define_memset(DriverCall *call, CUdeviceptr target, size_t row_bytes, size_t rows)
{
    call->record.kind = KIND_MEMSET;
    call->record.flags |= rows > 1 ? CALL_STRIDED : 0;
    call->record.bytes = row_bytes * (rows > 1 ? rows : 1);
    call->record.copy.destination = target;
    call->record.copy.rows = rows;
    define_node(call);
}

void on_add_kernel_node(DriverCall *call)
{
    const CUDA_KERNEL_NODE_PARAMS_v1 *kernel = node_description(call);
    if (kernel != NULL)
        define_kernel(call, &kernel->gridDimX);
}

void on_copy_node(DriverCall *call)
{
    const CUDA_MEMCPY3D *copy = node_description(call);
    if (copy != NULL)
        define_copy(call, copy);
}

void on_memset_node(DriverCall *call)
{
    const CUDA_MEMSET_NODE_PARAMS *fill = node_description(call);
    if (fill != NULL)
        define_memset(call, fill->dst, fill->width * fill->elementSize, fill->height);
}

void on_allocation_node(DriverCall *call)
{
    const CUDA_MEM_ALLOC_NODE_PARAMS *node = node_description(call);
    if (node != NULL)
        record_allocation_node(call, &node->poolProps, node->dptr, node->bytesize);
}

void on_free_node(DriverCall *call)
{
    const void *address = node_description(call);
    if (address != NULL)
        record_free_node(call, (uintptr_t)address);
}

#if CUDA_VERSION >= 12020
void on_any_node(DriverCall *call)
{
    const CUgraphNodeParams *node = node_description(call);
    if (node == NULL)
        return;
    if (node->type == CU_GRAPH_NODE_TYPE_KERNEL && call->function->target == 0)
        define_kernel(call, &node->kernel.gridDimX);
    else if (node->type == CU_GRAPH_NODE_TYPE_MEMCPY)
        define_copy(call, &node->memcpy.copyParams);
    else if (node->type == CU_GRAPH_NODE_TYPE_MEMSET)
        define_memset(call, node->memset.dst, node->memset.width * node->memset.elementSize,
                      node->memset.height);
    else if (node->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
        record_allocation_node(call, &node->alloc.poolProps, node->alloc.dptr,
                               node->alloc.bytesize);
    else if (node->type == CU_GRAPH_NODE_TYPE_MEM_FREE)
        record_free_node(call, node->free.dptr);
    else if ((int)node->type == NODE_TYPE_CONDITIONAL)
        graphs_note_condition();
}
#endif

void before_instantiate(DriverCall *call)
{
    (void)call;
    graphs_begin_instantiating();
}

/* Every form stores the executable graph through its first argument. */
void on_instantiate(DriverCall *call)
{
    graphs_end_instantiating(call->succeeded ? **(CUgraphExec *const *)call->parameters : NULL);
    on_failure_only(call);
}

static CUgraphExec executable_of(const DriverCall *call)
{
    return (CUgraphExec)(uintptr_t)argument_value(call, call->function->target);
}

void on_enable_node(DriverCall *call)
{
    const cuGraphNodeSetEnabled_params *change = call->parameters;
    if (call->succeeded)
        executables_enable_node(change->hGraphExec, graphs_node_id(change->hNode),
                                change->isEnabled != 0);
    on_failure_only(call);
}

/* An older CUPTI does not say which nodes changed, so what the graph holds is no longer known. */
void on_update_executable(DriverCall *call)
{
    if (call->succeeded && !graphs_call_updated_node() && !activity_is_on)
        executables_remove(executable_of(call));
    else
        executables_note_change(executable_of(call));
    on_failure_only(call);
}

void on_forget_executable(DriverCall *call)
{
    executables_remove(executable_of(call));
    on_failure_only(call);
}

void on_graph_launch(DriverCall *call)
{
    if (executables_always_work(executable_of(call)))
        call->record.flags |= CALL_AWAITS_ACTIVITY;
    call_record(call);
    if (!activity_is_on && call->succeeded && !graphs_call_made_node() && recorder_window_is_open())
        executables_count_replay(executable_of(call), &call->record);
}
