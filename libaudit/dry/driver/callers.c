/* Decides who may use the driver, and names its errors. */
#include "libraries.h"
#include "stand_ins.h"

#include <dlfcn.h>
#include <string.h>

_Atomic(const char *) runtime_obstacle;

static const char *file_name(const Dl_info *module)
{
    const char *slash = strrchr(module->dli_fname, '/');
    return slash ? slash + 1 : module->dli_fname;
}

static const KnownLibrary *calling_library(Dl_info *module)
{
    if (!dladdr(this_caller, module) || !module->dli_fname) {
        *module = (Dl_info){.dli_fname = "the program"};
        return NULL;
    }
    return known_library(file_name(module));
}

static Status refuse_library(const KnownLibrary *library, const Dl_info *module)
{
    if (start_recording())
        recorder_caveat(
            CAVEAT_UNSUPPORTED_CALL, recorder_stack(0),
            "a dry run cannot stand in for this use of %s (%s); run this program on a GPU",
            library->product, file_name(module));
    return CUDA_ERROR_NO_DEVICE;
}

Status initialize(void)
{
    Dl_info module;
    const KnownLibrary *library = calling_library(&module);
    if (library && library->gpu_use == GPU_USE_PROBED)
        return CUDA_ERROR_NO_DEVICE;
    if (library && library->gpu_use == GPU_USE_REFUSED)
        return refuse_library(library, &module);
    (void)start_recording();
    return STATUS_OK;
}

/* Only a copy of the runtime that was not redirected asks for these undocumented functions. */
Status refuse_export_table(void)
{
    Dl_info module;
    const KnownLibrary *library = calling_library(&module);
    if ((library && library->gpu_use == GPU_USE_PROBED) || !start_recording())
        return CUDA_ERROR_NO_DEVICE;
    if (runtime_obstacle)
        recorder_caveat(
            CAVEAT_UNSUPPORTED_CALL, recorder_stack(0),
            "a dry run cannot stand in for the CUDA runtime in %s: %s; run this program on a GPU",
            file_name(&module), runtime_obstacle);
    else if (library && library->product)
        return refuse_library(library, &module);
    else
        recorder_caveat(
            CAVEAT_UNSUPPORTED_CALL, recorder_stack(0),
            "%s asked for the driver's private functions, as a stripped static CUDA runtime does; "
            "leave it unstripped or link it with -cudart shared, or run it on a GPU",
            file_name(&module));
    return CUDA_ERROR_NO_DEVICE;
}

static const char *error_name(Status status)
{
    switch (status) {
#define X(name, value) \
    case value:        \
        return #name;
#include "driver_errors.inc"
#undef X
    default:
        return status == STATUS_OK ? "CUDA_SUCCESS" : NULL;
    }
}

Status get_error_name(Status error, const char **name)
{
    return GIVE(name, error_name(error)) == STATUS_OK && *name ? STATUS_OK : STATUS_INVALID_VALUE;
}

const char *driver_note_failure(Status *status)
{
    if (*status >= STATUS_INVALID_LAUNCH_SHAPE && *status <= STATUS_INVALID_DIRECTION)
        *status = STATUS_INVALID_VALUE;
    return error_name(*status) ? error_name(*status) : "CUDA_ERROR_UNKNOWN";
}
