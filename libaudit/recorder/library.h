/* The library that the recorder is linked into: the shim, or the dry run's. */
#ifndef AUDIT_LIBRARY_H
#define AUDIT_LIBRARY_H

#include <stdbool.h>
#include <stddef.h>

#define AUDIT_EXPORT __attribute__((visibility("default")))

/* The dry run's library defines this as true; the shim leaves it undefined. */
extern const bool recorder_library_is_dry __attribute__((weak, visibility("hidden")));

/* This needs no recorder_start, since a program may ask before its first CUDA call. */
static inline bool recorder_is_dry(void)
{
    return &recorder_library_is_dry != NULL && recorder_library_is_dry;
}

#endif
