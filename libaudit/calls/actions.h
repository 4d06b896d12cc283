/* What a call of calls.def does. The command reads this too, and has no cuda.h. */
#ifndef AUDIT_CALLS_ACTIONS_H
#define AUDIT_CALLS_ACTIONS_H

/* X(action, kind of its record) */
#define ACTIONS(X)                \
    X(COPY, COPY)                 \
    X(FILL, MEMSET)               \
    X(LAUNCH, LAUNCH)             \
    X(LAUNCH_GRAPH, GRAPH_LAUNCH) \
    X(PREFETCH, PREFETCH)         \
    X(ALLOCATE, ALLOC)            \
    X(ALLOCATE_ARRAY, ALLOC)      \
    X(FREE, FREE)                 \
    X(FREE_ARRAY, FREE)           \
    X(UNREGISTER, FREE)           \
    X(UNMAP, FREE)                \
    X(WAIT_FOR_CONTEXT, SYNC)     \
    X(WAIT_FOR_STREAM, SYNC)      \
    X(WAIT_FOR_EVENT, SYNC)       \
    X(CREATE_PHYSICAL, OTHER)     \
    X(GET_POOL, OTHER)            \
    X(RELEASE, OTHER)             \
    X(GET_KERNEL, OTHER)          \
    X(UNLOAD, OTHER)              \
    X(QUERY_STREAM, OTHER)        \
    X(QUERY_EVENT, OTHER)         \
    X(HOST_FUNCTION, OTHER)       \
    X(STREAM_CALLBACK, OTHER)     \
    X(DESTROY_STREAM, OTHER)      \
    X(BEGIN_CAPTURE, OTHER)       \
    X(END_CAPTURE, OTHER)         \
    X(ADD_NODE, OTHER)            \
    X(SET_NODE, OTHER)            \
    X(ENABLE_NODE, OTHER)         \
    X(DESTROY_NODE, OTHER)        \
    X(CLONE_GRAPH, OTHER)         \
    X(DESTROY_GRAPH, OTHER)       \
    X(INSTANTIATE, OTHER)         \
    X(UPDATE_EXECUTABLE, OTHER)   \
    X(DESTROY_EXECUTABLE, OTHER)  \
    X(INITIALIZE, OTHER)          \
    X(LOOK_UP, OTHER)             \
    X(GET_LOADING_MODE, OTHER)    \
    X(DESTROY_CONTEXT, OTHER)     \
    X(RESET_DEVICE, OTHER)        \
    X(RETAIN_DEVICE, OTHER)       \
    X(RELEASE_DEVICE, OTHER)      \
    X(SWITCH_PROFILER, OTHER)     \
    X(UNLISTED, OTHER) /* The function has no row. */

#define ACTION_CONSTANT(action, kind) ACTION_##action,
typedef enum {
    ACTIONS(ACTION_CONSTANT) ACTION_END
} Action;
#undef ACTION_CONSTANT

#endif
