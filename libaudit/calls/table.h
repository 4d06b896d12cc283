/* The columns of calls.def, and the macros that turn a row's parameters into C. */
#ifndef AUDIT_CALLS_TABLE_H
#define AUDIT_CALLS_TABLE_H

#include "request.h"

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

typedef enum {
    FORM_PLAIN,
    FORM_ASYNC
} CallForm;

enum {
    MAX_FUNCTION_NAME_BYTES = 64
};

/* What a driver symbol's name says. */
typedef struct {
    char row[MAX_FUNCTION_NAME_BYTES];     /* cuMemcpyHtoD_v2 */
    char written[MAX_FUNCTION_NAME_BYTES]; /* cuMemcpyHtoD */
    bool per_thread_stream;
} FunctionName;

FunctionName table_parse_name(const char *symbol);

/* The list ends with NULL. */
bool table_starts_with_any(const char *name, const char *const *starts);

/* Says whether a driver function's name is that of a copy, memset or launch, with a row or not. */
bool table_names_work(const char *name);

/* Returns the kind of the record that a call of this function makes if it succeeds. */
CallKind table_kind(Action action, const char *name);

/* PARAMETERS((int, a), (char *, b)) is `int a, char *b`, and ARGUMENTS of the same is `a, b`. */
#define PARAMETERS(...) EACH(PARAMETER_OF, __VA_ARGS__)
#define ARGUMENTS(...) EACH(ARGUMENT_OF, __VA_ARGS__)
#define FIELDS(...) __VA_ARGS__

#define PARAMETER_OF(type, name) type name /* NOLINT(bugprone-macro-parentheses) */
#define ARGUMENT_OF(type, name) name
#define EACH(f, ...)                                                                               \
    EACH_PICK(__VA_ARGS__, EACH11, EACH10, EACH9, EACH8, EACH7, EACH6, EACH5, EACH4, EACH3, EACH2, \
              EACH1, 0)                                                                            \
    (f, __VA_ARGS__)
#define EACH_PICK(a, b, c, d, e, f, g, h, i, j, k, chosen, ...) chosen
#define EACH1(f, pair) f pair
#define EACH2(f, pair, ...) f pair, EACH1(f, __VA_ARGS__)
#define EACH3(f, pair, ...) f pair, EACH2(f, __VA_ARGS__)
#define EACH4(f, pair, ...) f pair, EACH3(f, __VA_ARGS__)
#define EACH5(f, pair, ...) f pair, EACH4(f, __VA_ARGS__)
#define EACH6(f, pair, ...) f pair, EACH5(f, __VA_ARGS__)
#define EACH7(f, pair, ...) f pair, EACH6(f, __VA_ARGS__)
#define EACH8(f, pair, ...) f pair, EACH7(f, __VA_ARGS__)
#define EACH9(f, pair, ...) f pair, EACH8(f, __VA_ARGS__)
#define EACH10(f, pair, ...) f pair, EACH9(f, __VA_ARGS__)
#define EACH11(f, pair, ...) f pair, EACH10(f, __VA_ARGS__)

#endif
