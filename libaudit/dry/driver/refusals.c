#include "refusals.h"

#include "libraries.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <string.h>

enum {
    DRIVER_ERROR_NO_DEVICE = 100,
    FRAMES_SEARCHED = 64,
};

_Atomic(const char *) runtime_obstacle;

static const char *file_name(const Dl_info *module)
{
    const char *slash = strrchr(module->dli_fname, '/');
    return slash ? slash + 1 : module->dli_fname;
}

static const KnownLibrary *library_at(const void *address, Dl_info *module)
{
    if (!dladdr(address, module) || !module->dli_fname) {
        *module = (Dl_info){.dli_fname = "the program"};
        return NULL;
    }
    const KnownLibrary *library = known_library(file_name(module));
    return library && library->gpu_use != GPU_USE_NONE ? library : NULL;
}

/* Names the function by which the program entered a library, or else the library's file. */
static const char *way_into(const KnownLibrary *library, const Dl_info *innermost)
{
    void *frames[FRAMES_SEARCHED];
    for (int i = backtrace(frames, FRAMES_SEARCHED) - 1; i >= 0; i--) {
        Dl_info frame;
        const KnownLibrary *outer = library_at(frames[i], &frame);
        if (outer && outer->product && strcmp(outer->product, library->product) == 0)
            return frame.dli_sname ? frame.dli_sname : file_name(&frame);
    }
    return file_name(innermost);
}

/* This is how a runtime makes first contact; a program that uses the driver starts at cuInit. */
static bool is_runtime_greeting(const char *function)
{
    return strncmp(function, "cuGetProcAddress", strlen("cuGetProcAddress")) == 0;
}

static void explain(const char *function, const KnownLibrary *library, const Dl_info *module)
{
    uint32_t stack = recorder_stack(0);
    if (library)
        recorder_caveat(CAVEAT_UNSUPPORTED_CALL, stack,
                        "a dry run cannot stand in for %s (%s); run this program on a GPU",
                        library->product, way_into(library, module));
    else if (!is_runtime_greeting(function))
        recorder_caveat(CAVEAT_UNSUPPORTED_CALL, stack,
                        "a dry run cannot stand in for the driver API (%s); use the runtime API, "
                        "or run this program on a GPU",
                        function);
    else if (runtime_obstacle)
        recorder_caveat(CAVEAT_UNSUPPORTED_CALL, stack,
                        "a dry run cannot stand in for the CUDA runtime in %s: %s; run this "
                        "program on a GPU",
                        file_name(module), runtime_obstacle);
    else
        recorder_caveat(CAVEAT_UNSUPPORTED_CALL, stack,
                        "%s asked for the driver (%s), as a stripped static CUDA runtime does; "
                        "leave it unstripped or link it with -cudart shared, or run it on a GPU",
                        file_name(module), function);
}

/* Records the caveat that fits the caller, and returns CUDA_ERROR_NO_DEVICE. */
static int driver_refuse(const char *function, const void *caller)
{
    /* A runtime asks for hundreds of functions in a row. */
    static _Thread_local const void *last_caller;
    static _Thread_local const char *last_function;
    if (caller == last_caller && function == last_function)
        return DRIVER_ERROR_NO_DEVICE;
    last_caller = caller;
    last_function = function;

    int saved_errno = errno;
    Dl_info module;
    const KnownLibrary *library = library_at(caller, &module);
    if ((!library || library->gpu_use != GPU_USE_PROBED) && start_recording())
        explain(function, library, &module);
    errno = saved_errno;
    return DRIVER_ERROR_NO_DEVICE;
}

#define REFUSE(function)                                              \
    AUDIT_EXPORT int function(void);                                  \
    int function(void)                                                \
    {                                                                 \
        return driver_refuse(#function, __builtin_return_address(0)); \
    }
#include "driver_functions.inc"

/* Programs print these without checking that they were set. */
AUDIT_EXPORT int cuGetErrorName(int error, const char **text);
int cuGetErrorName(int error, const char **text)
{
    *text = error ? "CUDA_ERROR_NO_DEVICE" : "CUDA_SUCCESS";
    return 0;
}

AUDIT_EXPORT int cuGetErrorString(int error, const char **text);
int cuGetErrorString(int error, const char **text)
{
    *text = error ? "the driver API is not available in a dry run" : "no error";
    return 0;
}

static int refuse_driver_call(void)
{
    return driver_refuse(this_call.name, this_caller);
}

const CallRow driver_row = {.name = "",
                            .stand_in = (void (*)(void))refuse_driver_call,
                            .kind = KIND_OTHER,
                            .flags = ROW_PASSIVE | ROW_PLAIN | ROW_UNLOCKED};
