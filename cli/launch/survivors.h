/* Finds the processes of a run that are still alive on this machine. */
#ifndef AUDIT_SURVIVORS_H
#define AUDIT_SURVIVORS_H

#include "launch/manifest.h"

typedef enum {
    SURVIVORS_ALL,
    SURVIVORS_UNRECORDED /* those that have not started CUDA, but could */
} SurvivorKind;

/* Returns a text such as "process 4711 (sccache) and 2 more", which the caller frees, or NULL if
 * there are none. It first gives them a moment to end, as a worker does once its parent has. */
char *survivors_describe(const char *spool, const Manifest *manifest, SurvivorKind kind);

#endif
