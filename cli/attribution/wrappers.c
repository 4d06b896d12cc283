#include "attribution/wrappers.h"

#include "attribution/site.h"
#include "base/names.h"

#include <string.h>

enum {
    MOST_WRAPPER_LINES = 4, /* A function that reaches CUDA from more lines has its own work. */
    MOST_NESTED_WRAPPERS = 4
};

/* A template is one Function, whatever its arguments. */
typedef struct {
    const Frame *lines[MOST_WRAPPER_LINES + 1];
    unsigned line_count;
    const Frame *caller; /* This is the first line that was seen to call it. */
    bool has_other_callers;
    bool launches; /* It launches a kernel itself. */
    bool is_plumbing;
} Function;

struct Wrappers {
    GHashTable *by_name;
    GHashTable *by_frame;
};

Wrappers *wrappers_new(void)
{
    Wrappers *wrappers = g_new(Wrappers, 1);
    wrappers->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    wrappers->by_frame = g_hash_table_new(NULL, NULL);
    return wrappers;
}

void wrappers_free(Wrappers *wrappers)
{
    g_hash_table_unref(wrappers->by_frame);
    g_hash_table_unref(wrappers->by_name);
    g_free(wrappers);
}

/* A container's members are wrappers even if this run called each from one line. */
static bool is_container_member(const Frame *frame, const char *name)
{
    return frame->module != NULL && strstr(name, "{lambda") == NULL &&
           (strstr(frame->function, ">::") != NULL || strstr(name, "operator=") != NULL ||
            strstr(name, "operator[]") != NULL);
}

static Function *function_of(Wrappers *wrappers, const Frame *frame)
{
    Function *function = g_hash_table_lookup(wrappers->by_frame, frame);
    if (function != NULL)
        return function;
    /* With no name, only the frame's own place is known to be in its function. */
    g_autofree char *name =
        frame->function != NULL ? name_without_arguments(frame->function) : g_strdup(frame->place);
    g_autofree char *key =
        g_strconcat(name, " ", frame->file != NULL ? frame->file : frame->module, NULL);
    function = g_hash_table_lookup(wrappers->by_name, key);
    if (function == NULL) {
        function = g_new0(Function, 1);
        function->is_plumbing = frame->function != NULL && is_container_member(frame, name);
        g_hash_table_insert(wrappers->by_name, g_steal_pointer(&key), function);
    }
    g_hash_table_insert(wrappers->by_frame, (void *)frame, function);
    return function;
}

static bool is_same_line(const Frame *a, const Frame *b)
{
    return a->file != NULL ? a->line == b->line && g_strcmp0(a->file, b->file) == 0
                           : frame_equal(a, b);
}

static void add_line(Function *function, const Frame *frame)
{
    for (unsigned i = 0; i < function->line_count; i++) {
        if (is_same_line(function->lines[i], frame))
            return;
    }
    if (function->line_count < G_N_ELEMENTS(function->lines))
        function->lines[function->line_count++] = frame;
}

void wrappers_add(Wrappers *wrappers, const Stack *stack, guint site_depth, bool is_launch)
{
    guint depth = site_depth;
    const Frame *frame = stack->frames->pdata[depth];
    function_of(wrappers, frame)->launches |= is_launch;
    for (const Frame *caller; frame != NULL; frame = caller) {
        Function *function = function_of(wrappers, frame);
        add_line(function, frame);
        caller = stack_next_caller(stack, &depth);
        if (caller == NULL || is_same_line(caller, frame))
            continue;
        if (function->caller == NULL)
            function->caller = caller;
        function->has_other_callers |= !is_same_line(function->caller, caller);
    }
}

/* A wrapper is short, and either serves several lines or is a helper of one that does. */
bool wrappers_include(Wrappers *wrappers, const Frame *frame)
{
    for (unsigned nesting = 0; frame != NULL && nesting < MOST_NESTED_WRAPPERS; nesting++) {
        const Function *function = function_of(wrappers, frame);
        if (function->line_count > MOST_WRAPPER_LINES)
            return false;
        if (function->has_other_callers || (function->is_plumbing && !function->launches))
            return true;
        frame = function->caller;
    }
    return false;
}

const Frame *wrappers_asker(Wrappers *wrappers, const Stack *stack, guint site_depth,
                            bool is_launch)
{
    const Frame *site = stack->frames->pdata[site_depth];
    if (!function_of(wrappers, site)->has_other_callers && !wrappers_include(wrappers, site))
        return NULL;
    guint depth = site_depth;
    const Frame *asker = stack_next_caller(stack, &depth);
    /* A function that launches a kernel and then copies is where that copy was decided. */
    while (asker != NULL && wrappers_include(wrappers, asker) &&
           (is_launch || !function_of(wrappers, asker)->launches)) {
        const Frame *outer = stack_next_caller(stack, &depth);
        if (outer == NULL)
            break;
        asker = outer;
    }
    return asker;
}
