/* Looks a file up in libraries.def, to say what it has to do with the GPU. */
#ifndef AUDIT_LIBRARIES_H
#define AUDIT_LIBRARIES_H

#include <fnmatch.h>
#include <stddef.h>

typedef enum {
    GPU_USE_NONE,
    GPU_USE_PROBED,
    GPU_USE_USED,
    GPU_USE_REFUSED
} GpuUse;

typedef struct {
    const char *files;
    GpuUse gpu_use;
    const char *product, *symbol;
} KnownLibrary;

static const KnownLibrary known_libraries[] = {
#define LIBRARY(files, role, framework, gpu_use, product, symbol) \
    {"@(" files ")", GPU_USE_##gpu_use, product, symbol},
#include "libraries.def"
#undef LIBRARY
    {0},
};

/* Takes a file's name without its folder. Returns NULL for a library that is not listed. */
static inline const KnownLibrary *known_library(const char *file_name)
{
    for (const KnownLibrary *library = known_libraries; library->files != NULL; library++) {
        if (fnmatch(library->files, file_name, FNM_EXTMATCH) == 0)
            return library;
    }
    return NULL;
}

#endif
