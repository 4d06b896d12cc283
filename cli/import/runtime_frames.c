#include "import/runtime_frames.h"

#include <glib.h>
#include <string.h>

enum {
    LARGEST_RUNTIME_BYTES = 1 << 20 /* Its code takes about half of this. */
};

static bool is_in_library(const NativeFrame *frame, const char *prefix)
{
    const char *slash = strrchr(frame->module, '/');
    return slash != NULL && g_str_has_prefix(slash + 1, prefix);
}

static bool is_entry_point(const char *symbol)
{
    symbol += g_str_has_prefix(symbol, "__") ? 2 : 0;
    return g_str_has_prefix(symbol, "cuda") && g_ascii_isupper(symbol[strlen("cuda")]);
}

static bool is_inner_function(const char *symbol)
{
    return g_str_has_prefix(symbol, "libcudart_static_") || g_str_has_prefix(symbol, "__cudart") ||
           g_str_has_prefix(symbol, "_ZN6cudart");
}

/* A program is linked before its runtime, and the runtime's entry points after its inner functions.
 * So in a stripped file, what lies just above the driver's caller is the runtime's. */
static bool is_above_caller(const NativeFrame *frame, const NativeFrame *caller)
{
    return frame->address >= caller->address &&
           frame->address - caller->address < LARGEST_RUNTIME_BYTES;
}

bool runtime_find_entry(const NativeFrame *frames, size_t count, size_t *depth)
{
    bool found = false;
    for (size_t i = 0; i < count; i++) {
        const NativeFrame *frame = &frames[i];
        if (frame->module != frames[0].module) {
            /* The runtime initialises itself through pthread_once. */
            if (is_in_library(frame, "libc.so") || is_in_library(frame, "libpthread"))
                continue;
            break;
        }
        bool is_entry = frame->symbol != NULL && is_entry_point(frame->symbol);
        if (frame->symbol != NULL && !is_entry && !is_inner_function(frame->symbol))
            break;
        if (frame->symbol != NULL || is_in_library(frame, "libcudart") ||
            is_above_caller(frame, frames)) {
            *depth = i;
            found = true;
        }
        if (is_entry)
            break;
    }
    return found;
}

char *runtime_written_name(const char *symbol)
{
    if (symbol == NULL || !is_entry_point(symbol))
        return NULL;
    /* The compiler writes the calls that start with underscores. Only one stands for the user's. */
    if (*symbol == '_' && !g_str_has_prefix(symbol, "__cudaLaunchKernel"))
        return NULL;
    symbol += strspn(symbol, "_");
    return g_strndup(symbol, strcspn(symbol, "_.@"));
}

const char *runtime_name_for(const char *driver_function)
{
    static const struct {
        const char *driver, *runtime;
    } rows[] = {
#define CALL(name, runtime, ...) {#name, #runtime},
#include "calls/calls.def"
#undef CALL
    };
    const size_t length = strlen(driver_function);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        if (strcspn(rows[i].driver, "_") == length &&
            strncmp(rows[i].driver, driver_function, length) == 0)
            return rows[i].runtime;
    }
    return driver_function;
}

bool runtime_calls_unasked(const char *driver_function, const char *written_name)
{
    return (g_str_has_prefix(driver_function, "cuLibrary") ||
            g_str_has_prefix(driver_function, "cuModule") ||
            g_str_has_prefix(driver_function, "cuCtx")) &&
           !g_str_has_prefix(written_name, "cudaLibrary");
}
