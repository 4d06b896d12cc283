/* What is done before and after the driver for each action of the table. calls.c lists them. */
#ifndef AUDIT_GPU_HANDLERS_H
#define AUDIT_GPU_HANDLERS_H

#include "call.h"

/* work.c */
Handler before_launch, on_launch, on_copy, on_work, on_prefetch, on_get_kernel, on_unload;

/* allocations.c */
Handler on_allocate, on_allocate_array, on_create_physical, on_get_pool, on_release, before_free,
    on_free, on_free_array, on_unmap;

/* waits.c */
Handler on_wait_for_context, on_wait_for_stream, on_wait_for_event, on_query, before_host_work,
    on_host_work, before_destroy_stream, on_switch_profiler;

/* resets.c */
Handler on_retain_device, before_context_end, on_context_end;

/* graphs/graph_calls.c */
Handler before_begin_capture, on_begin_capture, on_end_capture, on_add_node, on_set_node,
    on_enable_node, before_destroy_node, on_clone_graph, before_destroy_graph, before_instantiate,
    on_instantiate, on_update_executable, before_destroy_executable, before_launch_graph,
    on_launch_graph;

/* From now on, what a context leaves behind has leaked, so its end is not recorded. */
void resets_note_exit(bool is_exiting);

#endif
